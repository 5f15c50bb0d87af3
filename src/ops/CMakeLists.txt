jumar_room(USES graph)

jumar_room(USES base)

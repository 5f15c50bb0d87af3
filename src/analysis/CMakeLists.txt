jumar_room(USES plan)

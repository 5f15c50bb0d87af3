jumar_room(USES import om passes)

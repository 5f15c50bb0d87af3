jumar_room(HOT USES passes backends)

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
jumar_room(HOT USES base PRIVATE JPEG::JPEG PNG::PNG)

find_package(JPEG REQUIRED)
jumar_test(jumar_media JPEG::JPEG)

find_package(nlohmann_json REQUIRED)
jumar_room(UNIT compiler USES import om passes PRIVATE nlohmann_json::nlohmann_json)

target_compile_definitions(jumar_compiler PRIVATE JUMAR_VERSION="${PROJECT_VERSION}")
jumar_unoptimised(singleop/op_list.cpp)

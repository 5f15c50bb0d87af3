find_package(nlohmann_json REQUIRED)
jumar_room(USES import om passes PRIVATE nlohmann_json::nlohmann_json)

set_source_files_properties(atc/job.cpp PROPERTIES COMPILE_DEFINITIONS JUMAR_VERSION="${PROJECT_VERSION}")
jumar_unoptimised(singleop/op_list.cpp)

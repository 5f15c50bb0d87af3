find_package(nlohmann_json REQUIRED)
jumar_room(USES import om passes PRIVATE nlohmann_json::nlohmann_json)

set_source_files_properties(atc/job.cpp PROPERTIES COMPILE_DEFINITIONS JUMAR_VERSION="${PROJECT_VERSION}")
# Reading and writing JSON need no speed, and the library takes three times as long to optimise as to compile.
set_source_files_properties(atc/json.cpp singleop/op_list.cpp PROPERTIES COMPILE_OPTIONS -O0)

include(${PROJECT_SOURCE_DIR}/cmake/Schemas.cmake)
include(CheckSymbolExists)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

jumar_room(USES graph PRIVATE protobuf::libprotobuf ${XXHASH_LIBRARY})
jumar_schemas(jumar_om)
target_include_directories(jumar_om SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# Some builds of xxHash choose AVX2 or AVX-512 at run time, under other names.
set(CMAKE_REQUIRED_INCLUDES ${XXHASH_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${XXHASH_LIBRARY})
check_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h JUMAR_XXHASH_DISPATCH)
if(JUMAR_XXHASH_DISPATCH)
  target_compile_definitions(jumar_om PRIVATE JUMAR_XXHASH_DISPATCH)
endif()

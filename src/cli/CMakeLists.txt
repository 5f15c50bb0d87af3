find_package(CLI11 REQUIRED)

# Each folder here is one command. Its files include each other by their plain names.
function(jumar_command name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name} ${sources})
  target_compile_definitions(${name} PRIVATE JUMAR_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PRIVATE ${ARGN})
  jumar_use_precompiled(${name} cold)
  jumar_unite(${name})
endfunction()

jumar_command(atc jumar_core)
jumar_command(jumar jumar_core CLI11::CLI11)

jumar_unoptimised(jumar/main.cpp)

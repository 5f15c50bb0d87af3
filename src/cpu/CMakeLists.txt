jumar_room(HOT USES passes device kernels EXCLUDE "/cpu/[a-z_]+/module/")
if(JUMAR_COMMANDS_ONLY)
  return()
endif()

# jumar_library_module(name library...) makes libjumar_<name>.so from <name>/module/*.cpp: see library.h.
function(jumar_library_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/${name}/module/*.cpp)
  set(target jumar_${name})
  add_library(${target} MODULE ${sources} ${PROJECT_SOURCE_DIR}/src/base/error.cpp)
  # The rooms' headers, without their objects.
  target_include_directories(${target} PRIVATE $<TARGET_PROPERTY:jumar_cpu,INTERFACE_INCLUDE_DIRECTORIES>)
  find_package(fmt REQUIRED)
  target_link_libraries(${target} PRIVATE ${ARGN} fmt::fmt)
  # A library outside the system's folders is found where it was at build time.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON CXX_VISIBILITY_PRESET hidden)
  if(NOT JUMAR_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  # Whatever holds the rows finds the module built.
  add_dependencies(jumar_core ${target})
  install(TARGETS ${target} LIBRARY DESTINATION lib64)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

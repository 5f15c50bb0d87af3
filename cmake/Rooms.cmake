# jumar_room([HOT] [USES room...] [PUBLIC library...] [PRIVATE library...] [EXCLUDE regex])
#
# Makes the target jumar_<folder> from every .cpp file below the current folder. Its include path holds only its own
# folder and the rooms that it USES (through one link per room), so an include that goes the wrong way does not compile.
# Rooms are object libraries, because operators and kernels register themselves and an archive would drop them.
function(jumar_room)
  cmake_parse_arguments(arg "HOT" "EXCLUDE" "USES;PUBLIC;PRIVATE" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set(target jumar_${name})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(${target} OBJECT ${sources})

  set(door ${PROJECT_BINARY_DIR}/rooms/${name})
  file(MAKE_DIRECTORY ${door})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${door}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${door})

  list(TRANSFORM arg_USES PREPEND jumar_)
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  # CMake links the objects of a direct dependency only. As sources they reach indirect users too, and each just once.
  target_sources(${target} INTERFACE $<TARGET_OBJECTS:${target}>)
  if(arg_HOT)
    target_compile_options(${target} PRIVATE ${hot_options})
    jumar_use_precompiled(${target} hot)
  else()
    jumar_use_precompiled(${target} cold)
  endif()
endfunction()

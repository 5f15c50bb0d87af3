find_package(GTest REQUIRED)

# The tests' own code needs no speed, and GoogleTest's macros are slow to optimise.
add_compile_options(-O0)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_compile_definitions(JUMAR_EMULATED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
jumar_precompile(tests HEADERS <gtest/gtest.h> LIBRARIES GTest::gtest_main)

add_library(no_tuning_bank OBJECT support/no_tuning_bank.cpp)

add_custom_target(tests)

# jumar_test(library...) makes one test program from the *_test.cpp files below the current folder.
function(jumar_test)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARGN} no_tuning_bank GTest::gtest_main)
  jumar_use_precompiled(${name}_test tests)
  add_dependencies(tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

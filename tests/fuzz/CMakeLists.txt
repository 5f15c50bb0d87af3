# With the readers that are no part of the core.
set(command ${PROJECT_SOURCE_DIR}/src/cli/jumar)
add_library(fuzz_targets OBJECT targets.cpp wire.cpp ${command}/labels.cpp ${command}/label_lines.cpp
                                ${PROJECT_SOURCE_DIR}/src/media/video/ffmpeg/units.cpp)
target_include_directories(fuzz_targets PRIVATE ${command})
target_link_libraries(fuzz_targets PUBLIC jumar_core)

jumar_test(fuzz_targets jumar_core)
target_compile_definitions(fuzz_test PRIVATE JUMAR_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

# Compiled in every build, so that it stays in step, but linked only with libFuzzer.
add_library(fuzz_hooks OBJECT fuzzer.cpp)
target_link_libraries(fuzz_hooks PRIVATE fmt::fmt)
if(JUMAR_FUZZ)
  # Their own branches would only mislead the search.
  set_source_files_properties(fuzzer.cpp wire.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_hooks fuzz_targets jumar_core)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

jumar_test(jumar_core)
target_sources(cpu_test PRIVATE kernel_check.cpp)
target_sources(cpu_test PRIVATE ../support/amx_emulator.cpp)
set_source_files_properties(../support/amx_emulator.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

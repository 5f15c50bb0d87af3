jumar_test(jumar_plan)
target_sources(backends_test PRIVATE kernel_check.cpp)

jumar_test(jumar_backends)
target_sources(backends_test PRIVATE kernel_check.cpp)

jumar_test(jumar_kernels)

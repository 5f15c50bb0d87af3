jumar_test(jumar_base)

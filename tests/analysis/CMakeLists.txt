jumar_test(jumar_analysis)

jumar_test(jumar_plan)

jumar_test(jumar_base jumar_graph jumar_om)

# Against the shared library, as a program sees it. The rooms are linked only to write the models.
jumar_test(ascendcl jumar_om)

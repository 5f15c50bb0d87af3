"""Scripts that write the models of the demo, the tests and the benchmarks, without PyTorch."""

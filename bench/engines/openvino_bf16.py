"""OpenVINO in bfloat16, which is its default on a CPU that has it."""

from bench.engines import openvino


class Runner(openvino.Runner):
    precision = "bf16"

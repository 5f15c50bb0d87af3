"""ONNX's own operator tests, through `jumar run`: those of the default domain whose inputs and outputs NumPy can hold.

The suite feeds everything at run time. Real models hold their weights and shapes as constants, which leads to other
kernels and to folding, so each case with several inputs also runs with all but the first as constants.
"""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

SUITE = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
PLAIN_TYPES = set(range(TensorProto.FLOAT, TensorProto.UINT64 + 1)) - {TensorProto.STRING}

FRACTIONAL_CORNERS = (
    "expects align_corners to use the output's length before rounding; the specification's formula, ONNX Runtime and "
    "PyTorch use the real length"
)
KNOWN_FAILURES = {
    "maxunpool_export_with_output_shape": "refused: its indices count in another shape than the output's",
    **{f"not_{rank}d": "refused: opset 1 is older than the oldest supported" for rank in (2, 3, 4)},
    **{
        f"qlinearmatmul_{rank}D_int8_float{bits}": "expects -236 to wrap around to 20; the specification saturates"
        for rank in (2, 3)
        for bits in (16, 32)
    },
    "resize_downsample_scales_cubic_align_corners": FRACTIONAL_CORNERS,
    "resize_downsample_scales_linear_align_corners": FRACTIONAL_CORNERS,
}


def is_plain(graph):
    in_default_domain = all(node.domain in ("", "ai.onnx") for node in graph.node)
    ports = [*graph.input, *graph.output]
    return in_default_domain and all(port.type.tensor_type.elem_type in PLAIN_TYPES for port in ports)


def cases():
    for folder in sorted(SUITE.iterdir()):
        graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
        if not is_plain(graph):
            continue
        name = folder.name.removeprefix("test_")
        marks = [pytest.mark.xfail(reason=KNOWN_FAILURES[name], strict=True)] if name in KNOWN_FAILURES else []
        yield pytest.param(folder, False, id=f"{name}-fed", marks=marks)
        if len(graph.input) > 1:
            yield pytest.param(folder, True, id=f"{name}-constants", marks=marks)


def load_arrays(folder, kind, ports):
    files = [folder / "test_data_set_0" / f"{kind}_{index}.pb" for index in range(len(ports))]
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def run_or_skip(toolkit, path, inputs):
    try:
        return toolkit.run(path, inputs)
    except AssertionError as failure:
        missing = sorted(set(re.findall(r"^\s+(\S+): this operator is not supported", str(failure), re.MULTILINE)))
        if not missing:
            raise
    pytest.skip(f"unsupported: {', '.join(missing)}")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """One folder for all cases: making thousands of numbered ones would take longer than running them."""
    return tmp_path_factory.mktemp("node_suite")


@pytest.mark.parametrize(("folder", "constants"), list(cases()))
def test_node(toolkit, scratch, folder, constants):
    path = folder / "model.onnx"
    model = onnx.load(path)
    graph = model.graph
    inputs = dict(zip((port.name for port in graph.input), load_arrays(folder, "input", graph.input), strict=True))
    if constants:
        graph.initializer.extend(numpy_helper.from_array(inputs.pop(port.name), port.name) for port in graph.input[1:])
        del graph.input[1:]
        path = scratch / f"{folder.name}.onnx"
        onnx.save(model, path)

    outputs = run_or_skip(toolkit, path, inputs)

    for actual, expected in zip(outputs, load_arrays(folder, "output", graph.output), strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if np.issubdtype(expected.dtype, np.floating):
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5)
        else:
            np.testing.assert_array_equal(actual, expected)

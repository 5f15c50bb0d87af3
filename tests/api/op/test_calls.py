"""What calls do about shapes that are not given, about mistakes, and with the cache."""

import ctypes

import numpy as np
import pytest

from support import assert_close
from support.single_op import AclError, Operand, Pointer, array_of, in_new_process

X = np.arange(24, dtype="f4").reshape(2, 3, 4)
IMAGE, FILTER = np.zeros((1, 2, 5, 5), "f4"), np.zeros((2, 2, 1, 1), "f4")
WINDOW = {"strides": [1, 1, 1, 1], "pads": [0, 0, 0, 0], "data_format": "NCHW"}
INVALID, UNSUPPORTED, NOT_FOUND = 100000, 200006, 100024


@pytest.mark.parametrize("dims", [[-2], [-1, -1]])
@pytest.mark.parametrize("place", ["device", "host", "constant"])
def test_an_open_description_gets_the_shape(device, dims, place):
    (y,) = device.run("ReduceSum", [X, Operand(np.array([1]), place=place)], [Operand(X, dims=dims)])
    assert_close(y, X.sum(1))


def test_a_shape_that_depends_on_the_data_replaces_the_bound(device):
    assert_close(device.run("NonZero", [X > 20], [np.zeros((24, 3), "i8")])[0], np.argwhere(X > 20))
    assert device.run("NonZero", [X < 0], [np.zeros((24, 3), "i8")])[0].shape == (0, 3)


def test_empty_tensors(device):
    assert device.run("Square", [X[:0]], [X[:0]])[0].shape == (0, 3, 4)
    assert_close(device.run("ConcatD", [X[:0], X], [X], concat_dim=0)[0], X)


def test_an_output_that_is_left_out(device):
    assert_close(device.run("ArgMaxWithValue", [X], [None, X.max(0)], dimension=0)[0], X.max(0))


@pytest.mark.parametrize(
    ("op", "inputs", "outputs", "attributes", "status", "cause"),
    [
        ("Frobnicate", [X], [X], {}, NOT_FOUND, "Frobnicate.* not supported.*JUMAR_PLUGINS"),
        ("nhwc.Conv", [X], [X], {}, NOT_FOUND, "not supported"),
        ("Relu", [X], [], {}, INVALID, "no outputs"),
        ("Relu", [X, X], [X], {}, INVALID, "takes at most 1 inputs, but has 2$"),
        ("Relu", [X], [X], {"gain": 1}, INVALID, "attribute 'gain' is not supported$"),
        ("Relu", [X], [X[0]], {}, INVALID, r"output 0 is float32\[2,3,4\], not as described"),
        ("Relu", [X], [X.astype("i4")], {}, INVALID, r"output 0 is float32\[2,3,4\], not as described"),
        ("Relu", [Operand(X, dims=[2, -1, 4])], [X], {}, INVALID, "every dimension of every input must be known"),
        ("Relu", [Operand(X[0], dims=X.shape)], [X], {}, INVALID, "input 0 of Relu .* 96 bytes, but its buffer has 48"),
        ("Relu", [X], [Operand(X[0], dims=[-2])], {}, INVALID, "output 0 of Relu .* 96 bytes, but its buffer has 48"),
        ("Relu", [Operand(X, "NC1HWC0")], [X], {}, UNSUPPORTED, "NC1HWC0 is a layout of the chip's"),
        ("Square", [X], [X, X], {}, INVALID, "gives 1 outputs, but the call has 2"),
        ("AddV2", [X, X[:, :2]], [X], {}, INVALID, "cannot be broadcast"),
        ("AddV2", [None, X], [X], {}, INVALID, r"input 0 \('x1'\) is missing"),
        (
            "Transpose",
            [X],
            [X],
            {"order": [0]},
            INVALID,
            "as Ascend's operator, input 1 .* as ONNX's, attribute 'order'",
        ),
        ("Transpose", [X, np.array([0, 1, 1])], [X], {}, INVALID, "Transpose"),
        ("ArgMaxV2", [X, np.float32(0)], [X], {}, INVALID, "must hold integers"),
        ("Cast", [X], [X], {"dst_type": 1}, INVALID, "says float16, but the output is described as float32"),
        ("Conv2D", [IMAGE, FILTER], [IMAGE], {"pads": [0] * 4}, INVALID, "attribute 'strides' is missing"),
        (
            "Conv2D",
            [IMAGE, FILTER],
            [IMAGE],
            WINDOW | {"strides": [1, 2, 2, 1]},
            INVALID,
            "1 for the batch and the channels",
        ),
        ("Conv2D", [IMAGE, FILTER], [IMAGE], WINDOW | {"offset_x": 3}, INVALID, "'offset_x' is '3', but must be 0"),
        ("Conv2D", [Operand(IMAGE, "NHWC"), FILTER], [IMAGE], WINDOW, INVALID, "NHWC, but data_format is NCHW"),
        ("BatchNorm", [IMAGE, *[X[:, 0, 0]] * 4], [IMAGE], {}, UNSUPPORTED, "is_training"),
        ("PadD", [X[0]], [X], {"paddings": [[1], [1, 1, 1]]}, INVALID, "'paddings' must be a list of integers"),
        ("Slice", [X, np.array([0, 0, 3]), np.array([1, 1, 2])], [X], {}, INVALID, "reach outside"),
        ("Tile", [X, np.array([2, 1, 1])], [X], {}, INVALID, "needs 192 bytes, but its buffer has 96"),
        ("GatherV2D", [X, np.array([2])], [X[:1]], {"axis": 0}, INVALID, "index 2 is out of range"),
        ("If", [X], [X], {}, INVALID, "subgraphs"),
        ("SplitToSequence", [X], [X], {}, INVALID, "not a tensor"),
    ],
)
def test_mistakes(device, op, inputs, outputs, attributes, status, cause):
    with pytest.raises(AclError, match=cause) as failure:
        device.run(op, inputs, outputs, **attributes)
    assert failure.value.status == status
    assert_close(device.run("Neg", [X], [X])[0], -X)


def infer(device, op, inputs, count, **attributes):
    with device.scope():
        descs = [device.describe(None) for _ in range(count)]
        sources = array_of(Pointer, [device.describe(operand) for operand in inputs])
        buffers = array_of(Pointer, [device.feed(operand) for operand in inputs])
        device.call(
            "aclopInferShape",
            op.encode(),
            len(inputs),
            sources,
            buffers,
            count,
            array_of(Pointer, descs),
            device.attributes(attributes),
        )
        return [
            (
                device.library.aclGetTensorDescType(desc),
                device.library.aclGetTensorDescDim(desc, 0) == -2 or device.shape_of(desc),
            )
            for desc in descs
        ]


def test_infer_shape(device):
    halves, k, unknown = Operand(X.astype("f2")), np.array([2], "i4"), True
    assert infer(device, "TopKV2", [halves, Operand(k, place="host")], 2) == [(1, [2, 3, 2]), (3, [2, 3, 2])]
    assert infer(device, "ArgMax", [halves], 1, axis=1) == [(9, [2, 1, 4])]
    assert infer(device, "TopKV2", [halves, Operand(k)], 1) == [(-1, unknown)]
    assert infer(device, "Relu", [Operand(X, dims=[-1, 3, 4])], 1) == [(-1, unknown)]


def test_cast_and_its_handle(device):
    x = np.array([0.1, -2.75, 65519, 1e-8], "f4")
    with device.scope():
        source, target = device.describe(Operand(x)), device.describe(Operand(x.astype("f2")))
        first, second = device.upload(np.zeros(4, "f2")), device.upload(np.zeros(4, "f2"))
        buffers = [array_of(Pointer, [buffer]) for buffer in (device.feed(Operand(x)), device.buffer(second, 8))]
        device.call("aclopCast", source, Pointer(buffers[0][0]), target, device.buffer(first, 8), 0, device.stream)
        handle = Pointer()
        device.call("aclopCreateHandleForCast", source, target, 0, ctypes.byref(handle))
        device.call("aclopExecWithHandle", handle, 1, buffers[0], 1, buffers[1], device.stream)
        device.library.aclopDestroyHandle(handle)
        for address in first, second:
            np.testing.assert_array_equal(device.download(address, np.dtype("f2"), [4]), x.astype("f2"))


def test_options_for_a_chips_compiler_are_checked_and_accepted(device):
    device.call("aclSetCompileopt", 0, b"allow_fp32_to_fp16")
    device.call("aclopSetCompileFlag", 1)
    x = np.array([1 + 2**-20], "f4")
    np.testing.assert_array_equal(device.run("Neg", [x], [x])[0], -x)
    with pytest.raises(AclError, match="99 is not a value of aclCompileOpt"):
        device.call("aclSetCompileopt", 99, b"")
    with pytest.raises(AclError, match="2 is not a value of aclOpCompileFlag"):
        device.call("aclopSetCompileFlag", 2)


def compilations(toolkit, script):
    lines = in_new_process(toolkit.prefix, script, {"JUMAR_LOG": "info"}).stderr.splitlines()
    return [line.partition("compiled ")[2].partition(" ->")[0] for line in lines if "compiled " in line]


def test_the_cache_drops_the_least_recently_used(toolkit):
    script = """
        for size in [1, 2, *range(3, 1025), 1, 1025, 1, 2]:
            x = np.ones(size, "f4")
            assert (device.run("Neg", [x], [x])[0] == -1).all()
    """
    assert compilations(toolkit, script) == [f"Neg(float32[{size}])" for size in [*range(1, 1026), 2]]


def test_the_cache_counts_working_memory(toolkit):
    """Each of these would need 160 MB between its two steps."""
    script = """
        for rows in 10000, 10000, 10001, 10000:
            shapes = [rows, 1], [1, 4000], [4000], [rows, 4000]
            descs = [device.describe(Operand(np.zeros(0, "f2"), dims=shape)) for shape in shapes]
            operands = 3, array_of(Pointer, descs), 1, array_of(Pointer, descs[3:])
            device.call("aclopCompile", b"MatMul", *operands, None, 0, 0, None)
    """
    assert [name[15:20] for name in compilations(toolkit, script)] == ["10000", "10001", "10000"]

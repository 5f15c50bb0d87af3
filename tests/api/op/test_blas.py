"""GEMM and GEMV against NumPy."""

import ctypes

import numpy as np
import pytest

from support import assert_close
from support.single_op import AclError, Pointer, array_of, type_code

# Of the operands and of the result, the letter in the name of the call for just those, and the tolerance.
TYPES = [
    ("f2", "f2", "H", 5e-4),
    ("f2", "f4", None, 1e-6),
    ("f4", "f4", None, 1e-6),
    ("i1", "i4", "S8", 0),
    ("i1", "f4", None, 1e-7),
]
M, K = 19, 600


def problem(operand, result, columns):
    """A, B, C, alpha and beta, and the result."""
    generator = np.random.default_rng(1)
    draw = (
        (lambda *shape: generator.integers(-128, 128, shape))
        if operand == "i1"
        else lambda *shape: generator.normal(size=shape)
    )
    a, b, c = draw(M, K).astype(operand), draw(K, columns).astype(operand), draw(M, columns).astype(result)
    expected = 3 * a.astype("f8") @ b.astype("f8") - 2 * c.astype("f8")
    return a, b, c, np.array(3, result), np.array(-2, result), expected.astype(result)


def stored(matrix, transposed):
    return matrix.T if transposed else matrix


def run_handle(device, create, arguments, arrays):
    handle = Pointer()
    device.call(create, *arguments, ctypes.byref(handle))
    addresses = [device.upload(array) for array in arrays]
    buffers = [device.buffer(address, array.nbytes) for address, array in zip(addresses, arrays, strict=True)]
    device.call(
        "aclopExecWithHandle", handle, 5, array_of(Pointer, buffers), 1, array_of(Pointer, buffers[2:3]), device.stream
    )
    device.library.aclopDestroyHandle(handle)
    return device.download(addresses[2], arrays[2].dtype, arrays[2].shape)


@pytest.mark.parametrize("turn_b", [0, 1])
@pytest.mark.parametrize("turn_a", [0, 1])
@pytest.mark.parametrize(("operand", "result", "letter", "tolerance"), TYPES)
def test_gemm(device, operand, result, letter, tolerance, turn_a, turn_b):
    a, b, c, alpha, beta, expected = problem(operand, result, 33)
    arrays = [stored(a, turn_a), stored(b, turn_b), c, alpha, beta]
    sizes = turn_a, turn_b, 0, M, 33, K
    ours, theirs = type_code(a.dtype), type_code(c.dtype)
    with device.scope():
        a, b, c, alpha, beta = map(device.upload, arrays)
        device.call("aclblasGemmEx", *sizes, alpha, a, -1, ours, b, -1, ours, beta, c, -1, theirs, 0, device.stream)
        results = [device.download(c, expected.dtype, expected.shape)]
        results.append(run_handle(device, "aclblasCreateHandleForGemmEx", [*sizes, ours, ours, theirs, 1], arrays))
        if letter:
            c, lda, ldb = device.upload(arrays[2]), arrays[0].shape[1], arrays[1].shape[1]
            device.call(f"aclblas{letter}gemm", *sizes, alpha, a, lda, b, ldb, beta, c, 33, 0, device.stream)
            results.append(device.download(c, expected.dtype, expected.shape))
            results.append(run_handle(device, f"aclblasCreateHandleFor{letter}gemm", [*sizes, 0], arrays))
    for actual in results:
        assert_close(actual, expected, tolerance)


@pytest.mark.parametrize("turn", [0, 1])
@pytest.mark.parametrize(("operand", "result", "letter", "tolerance"), TYPES)
def test_gemv(device, operand, result, letter, tolerance, turn):
    a, x, y, alpha, beta, expected = problem(operand, result, 1)
    arrays = [stored(a, turn), x, y, alpha, beta]
    ours, theirs = type_code(a.dtype), type_code(y.dtype)
    with device.scope():
        a, x, y, alpha, beta = map(device.upload, arrays)
        device.call("aclblasGemvEx", turn, M, K, alpha, a, -1, ours, x, -1, ours, beta, y, -1, theirs, 0, device.stream)
        results = [device.download(y, expected.dtype, expected.shape)]
        results.append(run_handle(device, "aclblasCreateHandleForGemvEx", [turn, M, K, ours, ours, theirs, 0], arrays))
        if letter:
            y = device.upload(arrays[2])
            device.call(f"aclblas{letter}gemv", turn, M, K, alpha, a, -1, x, 1, beta, y, 1, 0, device.stream)
            results.append(device.download(y, expected.dtype, expected.shape))
            results.append(run_handle(device, f"aclblasCreateHandleFor{letter}gemv", [turn, M, K, 0], arrays))
    for actual in results:
        assert_close(actual, expected, tolerance)


def test_c_may_hold_anything_when_beta_is_zero(device):
    a, b, c, alpha, beta, _ = problem("f2", "f2", 8)
    with device.scope():
        actual = run_handle(
            device, "aclblasCreateHandleForHgemm", [0, 0, 0, M, 8, K, 0], [a, b, c * np.nan, alpha, beta * 0]
        )
    assert_close(actual, (3 * a.astype("f8") @ b.astype("f8")).astype("f2"), 5e-4)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (0, 2, "transA is 2"),
        (2, 1, "transC must be ACL_TRANS_N"),
        (3, 0, "the sizes must be positive"),
        (6, None, "alpha is null"),
        (8, 8, "must be -1 or 4, not 8"),
        (12, 2, "GEMM.*int8"),
        (16, 3, "products of float32 cannot be added to int32"),
        (16, -1, "a matrix needs a data type"),
    ],
)
def test_mistakes(device, place, value, cause):
    with device.scope(), pytest.raises(AclError, match=f"aclblasGemmEx: .*{cause}"):
        x = device.upload(np.zeros(16, "f4"))
        arguments = [0, 0, 0, 4, 4, 4, x, x, -1, 0, x, -1, 0, x, x, -1, 0, 0, device.stream]
        arguments[place] = value
        device.call("aclblasGemmEx", *arguments)

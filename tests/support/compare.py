"""Comparison of results with an oracle's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def relative_l2(actual: Array, expected: Array) -> float:
    """|actual - expected| / |expected|, or the absolute distance where all of `expected` is zero."""
    assert actual.shape == expected.shape
    distance = float(np.linalg.norm(actual.astype(np.float64) - expected.astype(np.float64)))
    return distance / (float(np.linalg.norm(expected.astype(np.float64))) or 1.0)


def assert_close(actual: Array, expected: Array, tolerance: float = 1e-4) -> None:
    """Same type and shape; integers, NaNs and infinities equal; the rest within `tolerance`, as relative L2."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if not np.issubdtype(expected.dtype, np.floating):
        np.testing.assert_array_equal(actual, expected)
        return
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    error = relative_l2(actual[finite], expected[finite])
    assert error <= tolerance


def assert_outputs_close(actual: Sequence[Array], expected: Sequence[Array], tolerance: float = 1e-4) -> None:
    """`assert_close` for each output of a model."""
    assert len(actual) == len(expected) > 0
    for ours, theirs in zip(actual, expected, strict=True):
        assert_close(ours, theirs, tolerance)

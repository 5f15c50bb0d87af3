"""Knowing that weights are still those that were packed."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jumar._arrays import Array

_SAMPLES = 4


def _bits(array: Array) -> Array:
    """So that NaN equals itself."""
    return array.view(f"u{array.itemsize}")


class Snapshot:
    """The state of some tensors. `on_death` is called when one of them is freed.

    PyTorch counts the changes to a tensor, such as load_state_dict's, but not those made through `.data`. A few
    elements of each are therefore compared too, which finds a change to a whole tensor. A tensor that was made in
    inference mode has no count, so all of it is compared.
    """

    def __init__(self, tensors: Sequence[Any], on_death: Callable[[], object]) -> None:
        self._watches = [weakref.ref(tensor, lambda _: on_death()) for tensor in tensors]
        self._counted = [index for index, tensor in enumerate(tensors) if not tensor.is_inference()]
        self._marks = self._read_marks(tensors)
        arrays = [_bits(tensor.detach().numpy()) for tensor in tensors]
        self._uncounted = [
            (array, array.copy("K")) for array, tensor in zip(arrays, tensors, strict=True) if tensor.is_inference()
        ]
        self._samples = [array.ravel("K")[:: max(1, array.size // _SAMPLES - 1)] for array in arrays]
        self._sampled = self._read_samples()

    def _read_marks(self, tensors: Sequence[Any]) -> list[int]:
        return [tensor.data_ptr() for tensor in tensors] + [tensors[index]._version for index in self._counted]

    def _read_samples(self) -> bytes:
        return b"".join([sample.tobytes() for sample in self._samples])

    def holds_for(self, tensors: Sequence[Any]) -> bool:
        return (
            self._read_marks(tensors) == self._marks
            and self._read_samples() == self._sampled
            and all(np.array_equal(now, before) for now, before in self._uncounted)
        )

"""What the package takes for an array, and the form in which the engine reads it."""

import os
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Array = NDArray[Any]
Tensor = ArrayLike | SupportsDLPack
FilePath = str | os.PathLike[str]


def is_on_gpu(value: Any) -> bool:
    cuda = 2  # in DLPack
    return (
        not isinstance(value, np.ndarray)
        and hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] == cuda
    )


def dense(value: Any) -> Array:
    """Row-major, aligned and in the machine's byte order. It shares the memory of a value that is all three."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        value = np.from_dlpack(value)
    array: Array = np.asarray(value)
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")

"""Between addresses and Python's objects, and the threads on which callbacks run.

An address is valid only while its object lives: keep the object in a variable.
"""

import ctypes
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INVALID_PARAM = 100000
# Longer than programs wait in one process_report.
_STOP_SECONDS = 5

_threads: dict[int, threading.Thread] = {}
_stopped: set[threading.Thread] = set()


def bytes_to_ptr(data: bytes) -> int:
    if not isinstance(data, bytes):
        raise TypeError(f"bytes_to_ptr takes bytes, not {type(data).__name__}")
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def ptr_to_bytes(address: int, size: int) -> bytes:
    """A copy of the memory."""
    if size < 0 or (size and not address):
        raise ValueError(f"cannot read {size} bytes at the address {address}")
    return ctypes.string_at(address, size) if size else b""


def numpy_to_ptr(array: "NDArray[Any]") -> int:
    if not array.flags.c_contiguous:
        raise ValueError("the array is not contiguous: use numpy_contiguous_to_ptr, or numpy.ascontiguousarray")
    return int(array.ctypes.data)


def numpy_contiguous_to_ptr(array: "NDArray[Any]") -> tuple[int, "NDArray[Any]"]:
    """The address, and the array that owns it: a copy, unless the given one is contiguous."""
    dense = array if array.flags.c_contiguous else array.copy()
    return numpy_to_ptr(dense), dense


def ptr_to_numpy(address: int, shape: Sequence[int], type_number: int) -> "NDArray[Any]":
    """A view of the memory. `type_number` is a dtype's `num`: 11 for float32."""
    import numpy as np

    dtype = {int(np.dtype(code).num): np.dtype(code) for code in "?bBhHiIlLqQefdFD"}.get(type_number)
    if dtype is None:
        raise ValueError(f"{type_number} is not the number of one of NumPy's numeric types")
    size = int(np.prod(shape)) * dtype.itemsize
    if size and not address:
        raise ValueError("the address is null")
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), dtype).reshape(shape)


def start_thread(function: Callable[[Any], object], arguments: object) -> tuple[int, int]:
    """Runs `function(arguments)` on a new thread, and gives the id that acl.rt.subscribe_report takes."""
    thread = threading.Thread(target=function, args=(arguments,), daemon=True)
    thread.start()
    _threads[thread.ident or 0] = thread
    return thread.ident or 0, 0


def stop_thread(thread_id: int) -> int:
    """Ends the thread at its next acl.rt.process_report, and waits a few seconds for that."""
    thread = _threads.pop(thread_id, None)
    if thread is None:
        return _INVALID_PARAM
    _stopped.add(thread)
    if thread is not threading.current_thread():
        thread.join(_STOP_SECONDS)
    _stopped.intersection_update(threading.enumerate())
    return 0


def _end_if_stopped() -> None:
    if _stopped and threading.current_thread() in _stopped:
        raise SystemExit

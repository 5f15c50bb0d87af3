"""pyACL: AscendCL from Python, on Jumar.

Each function mirrors a C function, which its docstring names: `acl.rt.malloc` is `aclrtMalloc`. Handles and addresses
are integers. Results come in a tuple, with the status last. Every call releases the GIL.
"""

import ctypes as _ctypes
import os as _os
import sys as _sys
from collections.abc import Sequence as _Sequence
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from acl import _binding, _table
from acl import blas as blas
from acl import mdl as mdl
from acl import media as media
from acl import op as op
from acl import rt as rt
from acl import util as util

_init = _table.bound("acl.init")
_app_log = _table.bound("acl.app_log")


def init(config_path: str | _os.PathLike[str] | None = None) -> int:
    """Calls aclInit."""
    return int(_init(config_path or None))


def app_log(level: int, message: str) -> None:
    """Calls aclAppLog, with the caller's place in its source."""
    frame = _sys._getframe(1)
    _app_log(level, frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno, message.replace("%", "%%"))


def set_tensor_shape_range(desc: int, ranges: _Sequence[_Sequence[int]]) -> int:
    """Calls aclSetTensorShapeRange, with [lowest, highest] for each axis."""
    bounds = _binding.to_c_array(_ctypes.c_int64, [bound for lowest, highest in ranges for bound in (lowest, highest)])
    return int(_binding.LIBRARY.aclSetTensorShapeRange(_ctypes.c_void_p(desc), _ctypes.c_size_t(len(ranges)), bounds))


def get_tensor_desc_dim_range(desc: int, index: int, count: int = 2) -> tuple[list[int], int]:
    """Calls aclGetTensorDescDimRange."""
    bounds = (_ctypes.c_int64 * count)()
    arguments = _ctypes.c_void_p(desc), _ctypes.c_size_t(index), _ctypes.c_size_t(count), bounds
    status = _binding.LIBRARY.aclGetTensorDescDimRange(*arguments)
    return list(bounds), status


_table.fill(globals())

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...

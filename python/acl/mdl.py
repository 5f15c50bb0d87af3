"""Models and datasets: the aclmdl functions."""

import ctypes
from typing import TYPE_CHECKING, Any

from acl import _binding, _headers, _table


def get_input_dynamic_dims(desc: int, index: int, gear_count: int) -> tuple[list[dict[str, Any]], int]:
    """Calls aclmdlGetInputDynamicDims."""
    gears = (_headers.STRUCTURES["aclmdlIODims"] * gear_count)()
    arguments = ctypes.c_void_p(desc), ctypes.c_size_t(index), gears, ctypes.c_size_t(gear_count)
    status = _binding.LIBRARY.aclmdlGetInputDynamicDims(*arguments)
    return _binding.to_python(gears), status


_table.fill(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

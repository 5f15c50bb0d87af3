"""Single operators: the aclop functions."""

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from acl import _binding, _table


def set_attr_list_list_int(attr: int, name: str, lists: Sequence[Sequence[int]]) -> int:
    """Calls aclopSetAttrListListInt."""
    rows = [_binding.to_c_array(ctypes.c_int64, row) for row in lists]
    lengths = _binding.to_c_array(ctypes.c_int, [len(row) for row in rows])
    addresses = _binding.to_c_array(ctypes.c_void_p, [ctypes.addressof(row) for row in rows])
    arguments = ctypes.c_void_p(attr), name.encode(), len(rows), lengths, addresses
    return int(_binding.LIBRARY.aclopSetAttrListListInt(*arguments))


_table.fill(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

"""Matrix products: the aclblas functions."""

from typing import TYPE_CHECKING, Any

from acl import _table

_table.fill(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

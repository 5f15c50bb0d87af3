"""Devices, contexts, memory, streams and events: the aclrt functions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from acl import _callbacks, _table, util

_launch_callback = _table.bound("acl.rt.launch_callback")
_process_report = _table.bound("acl.rt.process_report")
_set_exception_info_callback = _table.bound("acl.rt.set_exception_info_callback")


def launch_callback(function: Callable[[Any], object], data: object, block_type: int, stream: int) -> int:
    """Calls aclrtLaunchCallback. `function(data)` runs inside process_report, on the subscribed thread."""
    return _callbacks.with_ticket(
        lambda ticket: _launch_callback(_callbacks.FOR_STREAMS, ticket, block_type, stream), function, data
    )


def process_report(timeout: int) -> int:
    """Calls aclrtProcessReport. A thread that acl.util.stop_thread has named ends here."""
    util._end_if_stopped()
    return int(_process_report(timeout))


def set_exception_info_callback(function: Callable[[int], object] | None) -> int:
    """Calls aclrtSetExceptionInfoCallback."""
    address = 0 if function is None else _callbacks.address_of(_callbacks.checked(function), 1)
    return int(_set_exception_info_callback(address))


_table.fill(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

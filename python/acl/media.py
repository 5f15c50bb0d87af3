"""Pictures and video: the acldvpp, aclvdec and aclvenc functions, as dvpp_*, vdec_* and venc_*."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from acl import _callbacks, _table

# By channel description. Each is called with the input's and the output's descriptions, and the frame's object.
_functions: dict[int, Callable[..., object]] = {}


def _set_callback(plain: Callable[..., int], channel: int, function: Callable[[int, int, Any], object]) -> int:
    _functions[channel] = _callbacks.checked(function)
    return plain(channel, _callbacks.FOR_VIDEO)


def _send(plain: Callable[..., int], channel: int, *arguments: Any) -> int:
    *handles, data = arguments
    if channel not in _functions:
        return plain(channel, *handles, 0)  # the library says what is missing
    return _callbacks.with_ticket(lambda ticket: plain(channel, *handles, ticket), _functions[channel], data, channel)


def _destroy_desc(plain: Callable[..., int], channel: int) -> int:
    status = plain(channel)
    if status == 0:
        _functions.pop(channel, None)
        _callbacks.forget(channel)
    return status


def _wrap(wrapper: Callable[..., int], *names: str) -> None:
    for name in names:
        plain = _table.bound(f"acl.media.{name}")
        globals()[name] = functools.wraps(plain)(functools.partial(wrapper, plain))


_wrap(_set_callback, "vdec_set_channel_desc_callback", "venc_set_channel_desc_callback")
_wrap(_send, "vdec_send_frame", "vdec_send_skipped_frame", "venc_send_frame")
_wrap(_destroy_desc, "vdec_destroy_channel_desc", "venc_destroy_channel_desc")
_table.fill(globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

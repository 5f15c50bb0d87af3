"""Runs a pyACL client in a process of its own, with a context, a stream and a few helpers."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support.toolkit import HANG_SECONDS, Result

PRELUDE = """
import acl, numpy as np, threading
def ok(result):
    *values, status = result if isinstance(result, tuple) else [result]
    assert status == 0, acl.get_recent_err_msg()
    return values[0] if len(values) == 1 else values
def upload(content, allocate=lambda size: acl.rt.malloc(size, 0)):
    address = ok(allocate(len(content)))
    ok(acl.rt.memcpy(address, len(content), acl.util.bytes_to_ptr(content), len(content), 1))
    return address
def download(address, size):
    host = np.empty(size, np.uint8)
    ok(acl.rt.memcpy(acl.util.numpy_to_ptr(host), size, address, size, 2))
    return acl.util.ptr_to_numpy(acl.util.numpy_to_ptr(host), (size,), 2).copy()
def dataset(*contents):
    made = acl.mdl.create_dataset()
    for content in contents:
        buffer = acl.create_data_buffer(upload(content), len(content))
        assert ok(acl.mdl.add_dataset_buffer(made, buffer)) == made
    return made
def serve(arguments):
    ok(acl.rt.set_context(arguments[0]))
    while True:
        acl.rt.process_report(20)
def fill(desc, width, height):
    size = width * height * 3 // 2
    fields = dict(data=ok(acl.media.dvpp_malloc(size)), size=size, format=1, width=width, height=height)
    for field, value in dict(fields, width_stride=width, height_stride=height).items():
        ok(getattr(acl.media, "dvpp_set_pic_desc_" + field)(desc, value))
    return desc
ok(acl.init())
context = ok(acl.rt.create_context(0))
stream = ok(acl.rt.create_stream())
"""


def run_client(folder: Path, *scripts: str, strict: bool = False, **env: str) -> Result:
    words = [sys.executable, "-c", PRELUDE + "\n".join(map(textwrap.dedent, scripts))]
    env = {**os.environ, "JUMAR_STRICT": str(int(strict)), **env}
    result = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    return result

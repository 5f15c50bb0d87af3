"""The C interface may only grow. tests/api/test_toolkit.py compiles each header alone, as C99 and as C++11."""

import subprocess

from tools import abi


def test_every_released_symbol_constant_and_layout_holds(toolkit):
    current = abi.facts(toolkit.prefix / "lib64" / "libascendcl.so")
    assert not abi.recorded() - current, "released programs depend on these"
    assert not current - abi.recorded(), "record what is new with: python -m tools.abi"


def test_the_soname_stays(toolkit):
    assert "[libascendcl.so.1]" in subprocess.check_output(
        ["readelf", "-d", toolkit.prefix / "lib64/libascendcl.so"], text=True
    )

"""The commands that pip installs. They are outside the package, so that they start without importing NumPy."""

import os
import signal
import sys
from pathlib import Path


def _become(name: str) -> None:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(__file__).parents[1] / "jumar" / "toolkit" / "bin" / name, [name, *sys.argv[1:]])


def atc() -> None:
    _become("atc")


def jumar() -> None:
    _become("jumar")

"""Files that the tools make once and keep under build/."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "build" / "models"


class ToolError(Exception):
    """A failure whose message says all that the user needs, so no traceback is shown."""


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a name to write to, which becomes `path` only if the writing succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content)


def is_current(path: Path, *sources: Path) -> bool:
    """Whether a written model exists and is newer than the scripts that write models, and than `sources`."""
    scripts = [*(ROOT / "tools" / "models").glob("*.py"), *sources]
    return path.exists() and path.stat().st_mtime >= max(script.stat().st_mtime for script in scripts)

"""Installs the pinned Python packages that are missing, saying which first. Needs the standard library alone."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from tools.files import ToolError


def pins(requirements: Path) -> Iterator[str]:
    """The `name==version` lines of a file and of those that it includes with -r."""
    for line in map(str.strip, requirements.read_text().splitlines()):
        if line.startswith("-r "):
            yield from pins(requirements.parent / line.removeprefix("-r "))
        elif line and not line.startswith("#"):
            yield line


def is_installed(pin: str) -> bool:
    name, version = pin.split("==")
    try:
        # A local version, as in 2.0+cpu, is another build of the same release.
        return metadata.version(name.partition("[")[0]).partition("+")[0] == version
    except metadata.PackageNotFoundError:
        return False


def install(wanted: Iterable[str]) -> None:
    missing = [pin for pin in wanted if not is_installed(pin)]
    if not missing:
        return
    print(f"==> Installing with pip into {sys.prefix}: {' '.join(missing)}", file=sys.stderr)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *missing]
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise ToolError(f"pip could not install: {' '.join(missing)}")


if __name__ == "__main__":
    try:
        install(pins(Path(sys.argv[1])))
    except ToolError as error:
        sys.exit(f"error: {error}")

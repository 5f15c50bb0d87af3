"""Builds and runs programs against a toolkit, in a shell that has sourced set_env.sh."""

import shutil
from pathlib import Path

import pytest

from support.toolkit import Environment, Result, Toolkit


def in_toolkit_shell(
    toolkit: Toolkit, *command: object, shell: str = "bash", status: int = 0, env: Environment = None
) -> Result:
    script = toolkit.prefix / "set_env.sh"
    if not script.exists():
        pytest.skip("needs an installed toolkit, but JUMAR_TOOLKIT is a build folder")
    if not (program := shutil.which(shell)):
        pytest.skip(f"needs {shell}")
    words = ["-euc", 'source "$1"; shift; exec "$@"', shell, script, *command]
    return toolkit.command(Path(program), *words, status=status, env=env)

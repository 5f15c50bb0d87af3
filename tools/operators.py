"""Rewrites the table that ends docs/operators.md from `jumar ops`: python3 -m tools.operators [TOOLKIT]"""

import os
import re
import subprocess
import sys
from pathlib import Path

from tools.files import ROOT, write_atomically

PAGE = ROOT / "docs" / "operators.md"
MARK = "<!-- What follows is written by: python3 -m tools.operators -->\n"


def current_page(toolkit: Path) -> str:
    environment = os.environ | {"JUMAR_PLUGINS": ""}
    header, *lines, total = subprocess.check_output(
        [toolkit / "bin/jumar", "ops"], env=environment, text=True
    ).splitlines()
    starts = [match.start() for match in re.finditer(r"(?<=  )\S", header)]

    def row(line: str) -> str:
        cells = [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
        return f"| {' | '.join(cells)} |\n"

    table = row(header) + "|---" * len(starts) + "|\n" + "".join(map(row, lines))
    return f"{PAGE.read_text('utf-8').partition(MARK)[0]}{MARK}\nThere are {total}.\n\n{table}"


if __name__ == "__main__":
    prefix = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build" / "toolkit"
    if not (prefix / "bin/jumar").exists():
        sys.exit(f"error: no toolkit in {prefix}: run ./dev build")
    write_atomically(PAGE, current_page(prefix).encode())

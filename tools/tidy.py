"""Runs clang-tidy on every core, once per source file that we wrote."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

CLANG_TIDY = Path(sys.executable).parent / "clang-tidy"
# The commands are GCC's: its warning options mean nothing here, and warnings are the compiler's job.
FLAGS = ["--quiet", "--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments"]
# Clang cannot read GCC's precompiled headers.
PRECOMPILED = re.compile(r' -include (\S*cmake_pch\.hxx|"[^"]*cmake_pch\.hxx")')


def entries_to_check(database: list[Entry], build: Path) -> dict[Path, Entry]:
    """One compile command per file outside the build and pip's packages. Of a kernel's commands, AVX2's is taken."""

    def preference(entry: Entry) -> int:
        command = entry["command"].lower()
        return 1 if "avx512" in command else 0 if "avx2" in command or "neon" in command else 2

    chosen: dict[Path, Entry] = {}
    for entry in sorted(database, key=preference):
        source = Path(entry["directory"], entry["file"]).resolve()
        if not source.is_relative_to(build) and not source.is_relative_to(Path(sys.prefix).resolve()):
            chosen.setdefault(source, {**entry, "command": PRECOMPILED.sub("", entry["command"])})
    return chosen


def generate_headers(build: Path) -> None:
    listing = subprocess.run(["ninja", "-C", build, "-t", "targets", "all"], capture_output=True, text=True, check=True)
    targets = (line.rpartition(": ")[0] for line in listing.stdout.splitlines())
    if headers := [target for target in targets if target.endswith(".pb.h")]:
        subprocess.run(["ninja", "-C", build, *headers], stdout=subprocess.DEVNULL, check=True)


def check(source: Path, database_folder: str) -> bool:
    result = subprocess.run([CLANG_TIDY, "-p", database_folder, *FLAGS, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or f"{source}: {result.stderr}", end="", flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.tidy", description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", help="check only these files and folders")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    entries = entries_to_check(json.loads((build / "compile_commands.json").read_bytes()), build)
    wanted = [path.resolve() for path in arguments.paths]
    sources = [source for source in entries if not wanted or any(map(source.is_relative_to, wanted))]
    if not sources:
        sys.exit("error: the build compiles none of these files; for a header, name a source that includes it")
    generate_headers(build)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(entries.values())))
        passed = list(pool.map(lambda source: check(source, folder), sources))
    if not all(passed):
        sys.exit(f"clang-tidy has findings in {passed.count(False)} of {len(passed)} files")


if __name__ == "__main__":
    main()

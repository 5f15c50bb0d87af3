"""Times Jumar's picture code beside OpenCV's, on one thread, after checking the outputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.machine import usable_cpus
from bench.report import Record, milliseconds
from tools.files import ROOT, ToolError
from tools.install import install, pins

BUILD = ROOT / "build" / "release"
LIBRARY = BUILD / "bench" / "media" / "libmedia_bench.so"


def measure(photo: Path, rounds: int) -> Record:
    """In a process of its own, bound to one core."""
    install(pin for pin in pins(ROOT / "tools" / "requirements" / "test.txt") if pin.startswith("opencv"))
    if subprocess.run(["cmake", "--build", BUILD, "--target", "media_bench"], stdout=sys.stderr).returncode != 0:
        raise ToolError(f"cannot build the media benchmark in {BUILD}: run it through ./dev bench")
    return time_tasks(photo, rounds)


def time_tasks(photo: Path, rounds: int) -> Record:
    command = [sys.executable, "-m", "bench.media", str(LIBRARY), str(photo), str(rounds), str(usable_cpus()[0])]
    worker = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | {"JUMAR_THREADS": "1"}, cwd=ROOT)
    if worker.returncode != 0:
        raise ToolError("the media benchmark failed")
    figures: Record = json.loads(worker.stdout)
    return figures


def has_failed(figures: Record) -> bool:
    return any("failure" in task["ways"]["Jumar"] for task in figures["tasks"])


def table(figures: Record) -> str:
    lines = [
        f"Pictures, 1 thread, OpenCV {figures['opencv']}",
        "",
        "| Task | Way | Median ms | Jumar is | Mean error |",
        "|---|---|--:|--:|--:|",
    ]
    for task in figures["tasks"]:
        for index, (name, way) in enumerate(task["ways"].items()):
            if "failure" in way:
                cells = f"{way['failure']} | |"
            else:
                speedup = f"{way['jumar_speedup']:.2f}x" if index > 0 and way["jumar_speedup"] else ""
                cells = f"{milliseconds(way['median_ms'])} | {speedup} | {way['mean_error']:.2f}"
            lines.append(f"| {'' if index else task['title']} | {name} | {cells} |")
    return "\n".join(lines)

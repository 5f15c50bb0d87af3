"""The process that times the media tasks, and prints the figures as JSON: LIBRARY PHOTO ROUNDS CPU."""

import json
import os
import statistics
import sys
import time
from ctypes import CDLL
from pathlib import Path

import cv2
import numpy as np

from bench.media import tasks
from bench.report import Record

TURN_SECONDS = 0.05
# The others may be twice as far off as Jumar, so that a short cut does not take a rival out of the race.
PEER_ALLOWANCE = 2


def check(task: tasks.Task, name: str) -> Record:
    tolerance = task.tolerance * (1 if name == "Jumar" else PEER_ALLOWANCE)
    error = float(np.abs(task.ways[name]().astype(np.float64) - task.expected).mean() / task.level)
    if error <= tolerance:
        return {"mean_error": error}
    return {"failure": f"wrong output: {error:.2g} levels from the reference, where {tolerance} are allowed"}


def turn(way: tasks.Way) -> list[float]:
    """The times of some runs, after one that brings the data back into the cache."""
    way()
    times = [time.perf_counter()]
    while len(times) < 3 or times[-1] - times[0] < TURN_SECONDS:
        way()
        times.append(time.perf_counter())
    return list(np.diff(times))


def measure(task: tasks.Task, rounds: int) -> Record:
    records = {name: check(task, name) for name in task.ways}
    seconds: dict[str, list[float]] = {name: [] for name, record in records.items() if "failure" not in record}
    names = list(seconds)
    for first in range(rounds):
        for index in range(first, first + len(names)):
            name = names[index % len(names)]
            seconds[name] += turn(task.ways[name])
    medians = {name: 1e3 * statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        records[name] = check(task, name)
        if "failure" not in records[name]:
            speedup = median / medians["Jumar"] if "Jumar" in medians else None
            records[name] |= {"median_ms": median, "runs": len(seconds[name]), "jumar_speedup": speedup}
    return {"title": task.title, "ways": records}


def main(library: str, photo: str, rounds: str, cpu: str) -> None:
    os.sched_setaffinity(0, [int(cpu)])
    cv2.setNumThreads(1)
    cv2.ocl.setUseOpenCL(False)
    picture = tasks.full_hd(Path(photo))
    makers = (tasks.sobel, tasks.nv12_to_tensor, tasks.jpeg_to_tensor)
    results = [measure(make(CDLL(library), picture), int(rounds)) for make in makers]
    print(json.dumps({"opencv": cv2.__version__, "tasks": results}))


if __name__ == "__main__":
    main(*sys.argv[1:])

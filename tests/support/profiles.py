"""Reads the files of a profile, and makes a model with many steps."""

import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx

from support.onnx_models import parse_model

Event = dict[str, Any]


def softmax_chain(steps: int) -> onnx.ModelProto:
    model = parse_model(f"(float[2,8] v0) => (float[2,8] v{steps}) {{ v{steps} = Relu(v0) }}")
    model.graph.ClearField("node")
    model.graph.node.extend(onnx.helper.make_node("Softmax", [f"v{n}"], [f"v{n + 1}"], f"n{n}") for n in range(steps))
    return model


def nanoseconds(event: Event) -> tuple[int, int]:
    start = round(event["ts"] * 1000)
    return start, start + round(event.get("dur", 0) * 1000)


def holds(outer: Event, inner: Event) -> bool:
    return nanoseconds(outer)[0] <= nanoseconds(inner)[0] and nanoseconds(inner)[1] <= nanoseconds(outer)[1]


class Profile:
    """Reading one checks that its files are UTF-8, and that the slices of each track nest, as trace viewers demand."""

    def __init__(self, folder: Path) -> None:
        self.text = (folder / "summary.txt").read_text("utf-8")
        self.summary = json.loads((folder / "summary.json").read_text("utf-8"))
        with (folder / "op_summary.csv").open(encoding="utf-8", newline="") as file:
            self.steps = list(csv.DictReader(file))
        self.trace = json.loads((folder / "trace.json").read_text("utf-8"))
        self.groups = {e["pid"]: e["args"]["name"] for e in self.events(name="process_name")}
        stacks: dict[int, list[Event]] = defaultdict(list)
        for event in self.events(ph="X"):
            stack = stacks[event["tid"]]
            while stack and not holds(stack[-1], event):
                assert nanoseconds(stack.pop())[1] <= nanoseconds(event)[0], event
            stack.append(event)

    def events(self, **fields: object) -> list[Event]:
        return [e for e in self.trace["traceEvents"] if all(e.get(key) == value for key, value in fields.items())]

    def total(self, kind: str, name: str) -> Event:
        (total,) = (total for total in self.summary["totals"] if (total["kind"], total["name"]) == (kind, name))
        return dict(total)

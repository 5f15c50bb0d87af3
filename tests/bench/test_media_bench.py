"""The media benchmark's own logic. Nothing here asserts a time."""

import numpy as np
import pytest
from PIL import Image

from bench import media
from bench.media.__main__ import measure
from bench.media.tasks import Task


def test_a_wrong_output_is_not_timed():
    right = np.arange(6.0)
    ways = {"Jumar": lambda: right + 1.5, "near": lambda: right + 1.5, "far": lambda: right + 3}
    figures = {"opencv": "4", "tasks": [measure(Task("task", right, 1, 1, ways), rounds=1)]}
    records = figures["tasks"][0]["ways"]
    assert [name for name, record in records.items() if "median_ms" in record] == ["near"]
    assert media.has_failed(figures)
    assert "wrong output: 3 levels" in media.table(figures)


def test_every_way_gives_the_right_output(tmp_path):
    if not media.LIBRARY.exists():
        pytest.skip("needs the target media_bench, which ./dev test builds")
    noise = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "u1")
    Image.fromarray(noise).resize((400, 300), Image.Resampling.BICUBIC).save(tmp_path / "photo.png")
    figures = media.time_tasks(tmp_path / "photo.png", rounds=1)
    ways = [way for task in figures["tasks"] for way in task["ways"].values()]
    assert len(figures["tasks"]) == 3
    assert all(way.get("runs") for way in ways), media.table(figures)

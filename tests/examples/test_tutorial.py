"""Runs the commands of docs/tutorial.md as they stand there."""

import os
import re
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.programs import in_toolkit_shell


def blocks(root, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (root / "docs/tutorial.md").read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def outcome(toolkit, tmp_path_factory, pytestconfig):
    """The folder in which the commands end, and what they printed."""
    root = tmp_path_factory.mktemp("tutorial")
    (root / "build").mkdir()
    (root / "build/toolkit").symlink_to(toolkit.prefix)
    (root / "examples").symlink_to(pytestconfig.rootpath / "examples")
    script = 'cd "$1"\n' + "".join(blocks(pytestconfig.rootpath, "sh"))
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "CXXFLAGS": "-Wall -Wextra -Werror"}
    return root / "build/tutorial", in_toolkit_shell(toolkit, "bash", "-ec", script, "bash", root, env=env).stdout


def test_each_step_is_checked_and_timed(outcome):
    printed = outcome[1]
    assert printed.count("1 tensor compared, 0 beyond") == 4
    assert printed.count("NumPy: median") == printed.count("Medians on 1 thread") == 3
    assert "ms before" in printed and "AscendCL: median" in printed


def test_the_programs_edges_are_opencvs(outcome):
    folder = outcome[0]
    picture = np.load(folder / "sobel/x.npy")
    gx, gy = (cv2.Sobel(picture, cv2.CV_16S, *order, borderType=cv2.BORDER_REPLICATE) for order in [(1, 0), (0, 1)])
    edges = np.fromfile(folder / "edges.bin", np.uint8).reshape(picture.shape)
    np.testing.assert_array_equal(edges, np.minimum(abs(gx) + abs(gy), 255))
    assert len(np.unique(edges)) > 100 and edges.max() == 255


def test_a_plugin_is_timed_as_a_tier(toolkit, outcome):
    flags = ["--op", "tutorial.Sobel", "--shapes", "u8[9,35]", "--plugin", outcome[0] / "libsobel_simd.so"]
    assert "plugin" in toolkit.jumar("bench", *flags, "--runs", 1).stdout


def test_the_quoted_code_is_in_the_example(pytestconfig):
    root = pytestconfig.rootpath
    files = [file for file in (root / "examples/tutorial").iterdir() if file.suffix in (".py", ".cpp")]
    code = {line.strip() for file in files for line in file.read_text().splitlines()}
    quoted = {line.strip() for block in blocks(root, "python") + blocks(root, "cpp") for line in block.splitlines()}
    assert quoted and quoted <= code

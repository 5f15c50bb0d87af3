"""`jumar ops` against what plans really do, and the pages that are made from it or show how to add to it."""

import json
import re
import subprocess

import numpy as np
import pytest

from support import assert_close
from support.node_case import NodeCase, floats, integers
from support.plans import planned_steps
from tools.files import ROOT
from tools.operators import PAGE, current_page


@pytest.fixture(scope="module")
def listed(toolkit):
    return {row["name"]: row for row in json.loads(toolkit.jumar("ops", "--json").stdout)["operators"]}


def test_the_page_is_current(toolkit):
    assert PAGE.read_text("utf-8") == current_page(toolkit.prefix), "run: python3 -m tools.operators"


def test_operators_of_plans_are_hidden(listed):
    assert {"Conv", "Gemm"} < set(listed)
    assert not [name for name in listed if name.startswith(("jumar.", "nhwc."))]


def test_types(toolkit, listed):
    assert set(listed["Sigmoid"]["types"]) == {"float16", "bfloat16", "float32", "float64"}
    assert listed["Not"]["types"] == ["bool"]
    assert listed["Constant"]["types"] == []
    assert re.search(r"^  Relu +floats, signed +vector, reference +\S", toolkit.jumar("ops").stdout, re.MULTILINE)


@pytest.mark.parametrize(
    "case",
    [
        NodeCase("Conv", (1, 8, 6, 6), (16, 8, 1, 1)),
        NodeCase("ConvInteger", (1, 8, 6, 6), (16, 8, 1, 1), dtype="i1"),
        NodeCase("ConvTranspose", (1, 8, 6, 6), (8, 16, 2, 2), strides=[2, 2]),
        NodeCase("MatMulInteger", (3, 8), (8, 16), dtype="i1"),
        NodeCase("Gemm", (3, 8), (8, 16)),
        NodeCase("MatMul", (3, 8), (8, 16)),
        NodeCase("MatMul", (2, 3, 8), (2, 8, 16)),
        NodeCase("MaxPool", (1, 8, 6, 6), kernel_shape=[2, 2]),
        NodeCase("BatchNormalization", (1, 2, 6), (2,), (2,), (2,), floats(1, 2)),
        NodeCase("Softmax", (3, 8)),
        NodeCase("Hardmax", (3, 8)),
    ],
    ids=str,
)
def test_the_first_tier_is_what_a_plan_takes(toolkit, listed, tmp_path, case):
    row = listed[case.node.op_type]
    steps = [step for step in planned_steps(toolkit, *case.save(tmp_path)) if step["op"] != "Transpose"]
    assert {step["tier"] for step in steps} == {row["tiers"][0]}
    assert {step["kernel"] for step in steps} <= {*row["kernels"], "reference"}


@pytest.mark.parametrize(
    ("case", "tier"),
    [
        (NodeCase("SpaceToDepth", (1, 2, 4, 4), blocksize=2), "expanded"),
        (NodeCase("Reshape", (2, 3), integers(6)), "view"),
        (NodeCase("Shape", (2, 3)), "folded"),
    ],
    ids=str,
)
def test_operators_without_a_step_of_their_own(toolkit, listed, tmp_path, case, tier):
    assert listed[case.node.op_type]["tiers"] == [tier]
    assert case.node.op_type not in [step["op"] for step in planned_steps(toolkit, *case.save(tmp_path))]


def test_the_plugin_in_the_guide_works(toolkit, tmp_path):
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/adding-an-operator.md").read_text("utf-8"), re.DOTALL)
    command = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{ROOT}/include", "-xc", "-", "-o", tmp_path / "a.so"]
    subprocess.run(command, input=source, text=True, check=True)
    model, inputs = NodeCase("com.example.Amplify", floats(1, -2), gain=3.0).save(tmp_path)
    [y] = toolkit.run(model, inputs, {"JUMAR_PLUGINS": str(tmp_path / "a.so")})
    assert_close(y, np.array([3, -6], np.float32), 0)

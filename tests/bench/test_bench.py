"""The benchmark's own logic. Nothing here asserts a time."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from bench.chart import chart
from bench.engines import Task
from bench.measure import Result, Trial
from bench.models import seeded_inputs
from bench.reference import Reference, reference
from bench.report import engine_records
from support import relative_l2, run_onnxruntime
from tools.files import ROOT
from tools.models.detector import detector
from tools.models.mobile import efficientnet_b0, mobilenet_v2
from tools.models.seeded import SeededBuilder


@pytest.fixture
def small_model(tmp_path):
    net = SeededBuilder([1, 3, 16, 16])
    net.classifier(net.node("Relu", net.convolution(net.input, 8, 3)))
    path = tmp_path / "小 model.onnx"
    onnx.save(net.finish("logits", [1, 1000]), path)
    return path


@pytest.fixture
def bench(toolkit):
    def run(*arguments, status=0):
        env = {"JUMAR_TOOLKIT": str(toolkit.prefix)}
        once = ["--rounds", 1, "--starts", 1, "--threads", 1]
        return toolkit.command(sys.executable, "-m", "bench", *once, *arguments, status=status, env=env, cwd=ROOT)

    return run


def test_times_the_usual_engines_on_a_file_with_an_open_shape(bench, small_model, tmp_path):
    model = onnx.load(small_model)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    onnx.save(model, small_model)
    assert "--shape input:" in bench("--models", small_model, status=1).stderr

    printed = bench("--models", small_model, "--shape", "input:1,3,10,16", "--json", "--chart", tmp_path / "chart.svg")
    (run,) = json.loads(printed.stdout)["runs"]
    assert run["gflop"] == pytest.approx(2e-9 * (10 * 16 * 8 * 27 + 8 * 1000))
    assert list(run["engines"]) == ["jumar", "onednn", "onnxruntime"]
    if json.loads(printed.stdout)["versions"]["onednn"] == "absent":
        assert "./dev build" in run["engines"].pop("onednn")["failure"]
    assert all(record["runs"] > 0 and record["relative_error"] < 1e-4 for record in run["engines"].values())
    assert small_model.name in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_a_wrong_output_is_not_timed(small_model):
    model = onnx.load(small_model)
    inputs = seeded_inputs(model, {})
    other = Reference({"logits": reference(model, inputs).outputs["logits"] * 1.1}, 0)
    (result,) = Trial({"onnxruntime": small_model}, Task(inputs, ["logits"], 1), other, 1e-4).measure(1, 1)
    assert "wrong output" in result.failure
    assert not result.seconds


@pytest.mark.parametrize("outputs", [[np.array([1, np.nan])], [np.ones(3)], []])
def test_nans_and_wrong_sizes_are_infinitely_far(outputs):
    assert Reference({"y": np.ones(2)}, 0).distance(outputs) == np.inf


def test_figures_and_bars_follow_from_the_times():
    results = [
        Result("jumar", seconds=[0.009, 0.010, 0.050], first_result_seconds=[0.1]),
        Result("onnxruntime", seconds=[0.020], first_result_seconds=[0.2]),
        Result("ncnn", failure="crashed"),
    ]
    records = engine_records(results, ideal_ms=5)
    assert records["onnxruntime"]["jumar_speedup"] == pytest.approx(2)
    assert records["jumar"]["share_of_peak"] == pytest.approx(0.5)
    assert records["ncnn"] == {"failure": "crashed"}

    run = {"title": "<a & b>", "threads": 1, "engines": records}
    svg = ElementTree.fromstring(chart({"cpu": "", "versions": dict.fromkeys(records, "1"), "runs": [run]}))
    ours, theirs = (int(bar.get("width")) for bar in svg.findall("{*}rect")[-2:])
    assert ours == 2 * theirs


@pytest.mark.parametrize(("make", "millions"), [(mobilenet_v2, 3.5), (efficientnet_b0, 5.3), (detector, 3.2)])
def test_seeded_networks_have_the_published_size_and_respond_to_their_input(make, millions, tmp_path):
    model = make()
    assert round(sum(np.prod(tensor.dims) for tensor in model.graph.initializer) / 1e6, 1) == millions
    onnx.save(model, tmp_path / "model.onnx")
    inputs = seeded_inputs(model, {})
    (output,) = run_onnxruntime(tmp_path / "model.onnx", inputs)
    (mirrored,) = run_onnxruntime(tmp_path / "model.onnx", {"input": inputs["input"][..., ::-1].copy()})
    assert relative_l2(mirrored, output) > 1e-2

"""jumar bench --op, --save and --baseline. Verdicts are tested on files whose times were edited, never on the clock."""

import json
from pathlib import Path

import pytest

from support.layer_tensors import NETWORK, save_named

CPU = {"JUMAR_BACKEND": "cpu"}


def bench(toolkit, *flags, runs=2):
    return json.loads(toolkit.jumar("bench", *flags, "--runs", runs, "--threads", 1, "--json", env=CPU).stdout)


def test_each_tier_is_checked_and_has_one_median(toolkit):
    report = bench(toolkit, "--op", "Conv", "--shapes", "1x32x20x20 const:f32[32,32,3,3] pads=[1,1,1,1]", runs=7)
    assert report["shapes"] == "f32[1,32,20,20] const:f32[32,32,3,3] pads=[1,1,1,1]"
    tiers = [tier["tier"] for tier in report["tiers"]]
    assert len(set(tiers)) == len(tiers) == json.dumps(report).count("median_ms") > 1 and tiers[-1] == "reference"
    for tier in report["tiers"]:
        assert tier["runs"] == 7 and 0 < tier["p10_ms"] <= tier["median_ms"] <= tier["p90_ms"]
        assert tier["gflop_per_s"] * tier["median_ms"] == pytest.approx(2 * 32 * 32 * 9 * 400e-6, 0.01)
        assert (tier["relative_error"] == 0) == (tier["tier"] == "reference")
    assert any("depthwise" in reason for reason in report["declined"])


def test_a_kernel_that_is_off_the_reference_is_not_timed(toolkit):
    # In float32, and so in every fast kernel, this sum overflows on its way.
    shapes = "f32[8,256]~1e30,1e30 const:f32[256,32]~-1e8,1e8"
    result = toolkit.jumar("bench", "--op", "MatMul", "--shapes", shapes, status=1)
    assert "off the reference" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    ("name", "op", "has_kernel"),
    [
        ("sobelmagnitude", "ai.jumar.SobelMagnitude", True),
        ("Softmax", "Softmax", True),
        ("DepthwiseConv", "Conv", True),
        ("MaxPool", "MaxPool", True),
        ("BatchNormalization", "BatchNormalization", True),
        ("NonMaxSuppression", "NonMaxSuppression", False),
        ("Bernoulli", "Bernoulli", False),
    ],
)
def test_default_shapes(toolkit, name, op, has_kernel):
    report = bench(toolkit, "--op", name, runs=1)
    assert report["op"] == op and (len(report["tiers"]) > 1) == has_kernel


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--op", "Convolve"], 1, "no operator 'Convolve'"),
        (["--op", "Conv", "--shapes", "1,3,8,8 4,5,3,3"], 1, "--shapes"),
        (["--op", "Relu", "--shapes", "f32[-3]"], 1, "--shapes"),
        (["--op", "Relu", "--shapes", "f32[2"], 1, "is not a tensor"),
        (["--op", "Relu", "--shapes", "4 colour=red"], 1, "colour"),
        (["--op", "Concat", "--shapes", "_ axis=0"], 1, "--shapes"),
        (["--op", "Flatten"], 1, "nothing to time"),
        (["--op", "If"], 1, "give --shapes"),
        (["--op", "ConcatFromSequence"], 1, "give --shapes"),
        (["--op", "Relu", "model.onnx"], 2, "excludes"),
        (["--op", "Relu", "--save", "file"], 2, "excludes"),
        (["model.onnx", "--shapes", "4"], 2, "requires --op"),
    ],
)
def test_mistakes(toolkit, flags, status, message):
    assert message in toolkit.jumar("bench", *flags, status=status).stderr


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_named(tmp_path_factory.mktemp("baseline") / "model.onnx")


@pytest.fixture
def saved(toolkit, model, tmp_path):
    report = bench(toolkit, model, "--save", tmp_path / "saved.json", runs=20)
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert saved["quantiles_ms"][10] == pytest.approx(report["median_ms"], abs=1e-6) and "steps" not in report
    return saved


def against(toolkit, model, saved, *flags):
    file = model.with_name("edited.json")
    file.write_text(json.dumps(saved))
    return bench(toolkit, model, "--baseline", file, *flags, runs=20)["baseline"]


def step_of(saved, node):
    return next(step for step in saved["steps"] if f"node {node}" in step["nodes"] and step["op"] != "Transpose")


def test_only_what_is_beyond_the_noise_is_a_change(toolkit, model, saved):
    saved["threads"] = 2  # so that no common shift is looked for
    for step in saved["steps"]:
        step["quantiles_ms"] = [0] * 2 + [1e3] * 19  # a far higher median, but some quick runs
    step_of(saved, "stem")["quantiles_ms"] = [0] * 5 + [1e9] * 16  # runs that were disturbed are no excuse
    step_of(saved, "dense")["quantiles_ms"] = [1e6] * 21
    change = against(toolkit, model, saved)
    verdicts = {step["nodes"][0]: step["verdict"] for step in change["steps"] if step["verdict"] != "same"}
    assert verdicts == {"node stem": "slower", "node dense": "faster"} and change["verdict"] == "faster"


def test_a_shift_of_all_steps_is_the_machines(toolkit, model, saved):
    for step in [saved, *saved["steps"]]:
        step["quantiles_ms"] = [1e6 * time for time in step["quantiles_ms"]]
    stem = step_of(saved, "stem")
    stem["quantiles_ms"] = [1e6 * time for time in stem["quantiles_ms"]]
    change = against(toolkit, model, saved)
    assert change["shift"] < 1e-3
    assert step_of(change, "stem")["verdict"] == "faster"
    # Without the shift, each would be faster.
    assert sum(step["verdict"] == "faster" for step in change["steps"]) <= len(change["steps"]) // 2


def test_steps_are_paired_by_their_nodes(toolkit, model, saved, tmp_path):
    other = save_named(tmp_path / "other.onnx", NETWORK.replace("y = Softmax(dense)", "z = Erf(dense) y = Abs(z)"))
    step_of(saved, "dense")["kernel"] = "older"
    saved["steps"].reverse()
    steps = against(toolkit, other, saved)["steps"]
    assert [(step["op"], step["verdict"]) for step in steps if None in (step["before_ms"], step["now_ms"])] == [
        ("jumar.Elementwise", "added"),
        ("Softmax", "removed"),
    ]
    text = toolkit.jumar("bench", other, "--baseline", tmp_path / "edited.json", "--runs", 3, env=CPU).stdout
    assert "(was older)" in text and "1 added, 1 removed" in text and "raise --seconds" in text


def test_the_first_releases_file_is_read_and_may_be_replaced(toolkit, model, tmp_path):
    file = tmp_path / "baseline.json"
    file.write_bytes(Path(__file__).with_name("baseline_version_1.json").read_bytes())
    change = bench(toolkit, model, "--baseline", file, "--save", file)["baseline"]
    assert [change["before_ms"], step_of(change, "y")["before_ms"]] == pytest.approx([0.0012, 0.0012])
    assert json.loads(file.read_text())["runs"] == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"version": 2, "steps": None}, "is of version 2"),
        ({"format": "other"}, "not a file from jumar bench --save"),
        ({"quantiles_ms": []}, "must be ascending"),
        ({"quantiles_ms": [2, 1]}, "must be ascending"),
        ({"steps": [{}]}, "'op' is missing"),
        ({"threads": "2"}, "a number is expected"),
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_baseline_is_refused_and_kept(toolkit, model, saved, tmp_path, edit, message):
    file = tmp_path / "bad.json"
    file.write_text(text := edit if isinstance(edit, str) else json.dumps({**saved, **edit}))
    assert message in toolkit.jumar("bench", model, "--baseline", file, "--save", file, status=1).stderr
    assert file.read_text() == text

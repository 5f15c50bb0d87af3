"""Custom operators: what a plug-in sees of a node, how its faults are reported, and libraries that are refused."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import assert_close, assert_outputs_close, run_onnxruntime
from support.onnx_models import parse_model, random, save_model
from tools.files import ROOT

X = np.array([1, -2, 3, -4], np.float32)


def build(source, library, *flags):
    strict = ["-pedantic", "-Wall", "-Werror", "-fvisibility=hidden"]
    subprocess.run([*flags, *strict, "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", library], check=True)
    return library


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    library = tmp_path_factory.mktemp("my plugins") / "probes.so"
    return build(Path(__file__).with_name("probes.cpp"), library, "c++", "-std=c++11")


@pytest.fixture
def run(toolkit, probes, tmp_path):
    def run(text, weights=None, **inputs):
        return toolkit.run(save_model(parse_model(text, weights), tmp_path), inputs, {"JUMAR_PLUGINS": str(probes)})

    return run


@pytest.mark.parametrize("x", [X, -abs(X)], ids=["some", "none"])
def test_the_kernel_decides_the_shape(run, x):
    text = "(float[4] x) => (float[n] y, int64 count) { p, count = local.Positives(x) y = Neg(p) }"
    assert_outputs_close(run(text, x=x), [-x[x > 0], np.array((x > 0).sum())], 0)


def test_a_shape_rule_reads_a_constant_or_waits_for_the_data(run):
    sizes, expected = np.array([2, 3]), -np.resize(X, (2, 3))
    nodes = "=> (float[a,b] y) { c = local.Cycle(x, sizes) y = Neg(c) }"
    assert_close(*run(f"(float[4] x) {nodes}", {"sizes": sizes}, x=X), expected, 0)
    assert_close(*run(f"(float[4] x, int64[2] sizes) {nodes}", x=X, sizes=sizes), expected, 0)


@pytest.mark.parametrize("sizes", [[3], [50, 60]], ids=["small", "large"])
def test_in_a_branch_after_a_shape_that_depends_on_data(run, sizes):
    text = """(float[4] x, bool take) => (float[] y) {
        p = local.Positives(x)
        y = If(take) <then_branch = a () => (float[] c) { c = local.Cycle(p, sizes) },
                      else_branch = b () => (float[] n) { n = Neg(p) }>
    }"""
    assert_close(*run(text, {"sizes": np.array(sizes)}, x=X, take=np.array(True)), np.resize(X[X > 0], sizes), 0)


@pytest.mark.parametrize("op", ["local.Cycle", "ReduceToCycle"])
def test_axes_are_in_the_models_order_after_a_convolution(run, tmp_path, op):
    x, weights = random(1, 3, 4, 5), {"w": random(6, 3, 1, 1), "sizes": np.array([2, 1, 2, 3])}
    head = "(float[1,3,4,5] x) => (float[a,b,c,d] y)"
    [convolved] = run_onnxruntime(save_model(parse_model(f"{head} {{ y = Conv(x, w) }}", weights), tmp_path), {"x": x})
    [y] = run(f"{head} {{ t = Conv(x, w) y = {op}(t, sizes) }}", weights, x=x)
    assert_close(y, np.resize(convolved, (2, 1, 2, 3)))


@pytest.mark.parametrize("batch", ["4", "n"])
def test_float16_arrives_as_float32(run, batch):
    nodes = "c = local.Cycle(x, sizes) k = local.Cycle(w, sizes) y = Add(c, k)"
    text = f"(float16[{batch}] x) => (float16[6] y) {{ {nodes} }}"
    w = np.array([0.5, 8], np.float16)
    [y] = run(text, {"sizes": np.array([6]), "w": w}, x=X.astype(np.float16))
    assert_close(y, np.resize(X.astype(np.float16), 6) + np.resize(w, 6), 0)


def test_attributes_and_optional_inputs(run):
    head = "(float[4] x) => (double[n] y)"
    assert run(f"{head} {{ y = local.Describe(x) }}", x=X)[0].tolist() == [1, -1, -2, ord("?"), 1]
    # 10 is also float16's number, which a built-in operator's "type" would lose when the model is widened.
    attributes = 'type=10, gain=0.5, letter="b", sizes=[7,8], weights=[0.25], table=float[1,2]{3,4}'
    [y] = run(f'{head} {{ y = local.Describe<{attributes}>(x, "", k) }}', {"k": np.array(1, np.uint8)}, x=X)
    assert y.tolist() == [1, 10, 0.5, ord("b"), 7, 8, 0.25, 3, 4, 1, 0, 2]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('Faulty<fault="message">(x)', "7 {} is 太大"),
        ('Faulty<fault="status">(x)', "failed with status 5"),
        ('Faulty<fault="kind">(x)', "attribute 'fault'"),
        ('Faulty<fault="unset">(x)', "has not set output 0"),
        ('Faulty<fault="index">(x)', "sets output 1, but the node has 1"),
        ('Faulty<fault="size">(x)', "-3"),
        ('Faulty<fault="type">(x)', "string"),
        ('Faulty<fault="rank">(x)', "the rank -1"),
        ('Faulty<fault="throw">(x)', "threw an exception: a loose rope"),
        ('Faulty<fault="reset">(x)', "which its shape rule has done"),
        ("Faulty(x)", "the kernel gives up"),
        ("Faulty(x, x)", "takes at most 1 inputs"),
        ("Faulty<colour=1>(x)", "attribute 'colour' is not supported"),
        ('Describe<letter="c">(x)', "must be a|b"),
    ],
)
def test_a_fault_names_the_node(toolkit, probes, tmp_path, node, message):
    model = save_model(parse_model(f"(float[4] x) => (float[n] y) {{ [mine] y = local.{node} }}"), tmp_path)
    error = toolkit.jumar("bench", model, "--plugin", probes, status=1).stderr
    assert message in error and error.count("'mine'") == 1 and "--plugin" not in error


def test_a_model_without_its_plugin_says_how_to_load_it(toolkit, probes, tmp_path):
    source = save_model(parse_model("(float[4] x) => (float[n] y) { y = local.Positives(x) }"), tmp_path)
    model = toolkit.convert(source, tmp_path / "model", f"--plugin={probes}")
    converting = toolkit.atc(f"--model={source}", "--framework=5", f"--output={tmp_path}/other", status=1)
    for error in (converting.stderr, toolkit.jumar("inspect", model, status=1).stderr):
        assert "local.Positives" in error and "--plugin" in error and "JUMAR_PLUGINS" in error


def small_plugin(folder, rows='{"local.Mine", 1, 1, 1, 1, 0, 0, run}', version="JUMAR_ABI_VERSION", body="0"):
    (folder / "small.c").write_text(f"""#include <jumar/jumar.h>
        int elsewhere(void);
        int run(const JumarApi* jumar, JumarCall* call) {{ return {body}; }}
        static const JumarOperator rows[] = {{{rows}}};
        static const JumarPlugin plugin = {{{version}, sizeof rows / sizeof rows[0], rows}};
        const JumarPlugin* jumar_plugin(void) {{ return &plugin; }}\n""")
    return build(folder / "small.c", folder / "small.so", "cc", "-std=c99")


def test_several_libraries_and_one_named_twice(toolkit, probes, tmp_path):
    small = small_plugin(tmp_path)
    flags = ["--plugin", probes, "--plugin", small.name]
    listing = toolkit.jumar("ops", "--json", *flags, cwd=tmp_path, env={"JUMAR_PLUGINS": f"{small}::{probes}"}).stdout
    custom = {row["name"] for row in json.loads(listing)["operators"] if row["tiers"] == ["plugin"]}
    assert {"local.Mine", "local.Cycle"} < custom and len(custom) == 6
    source = save_model(
        parse_model("(float[4] x) => (float[n] y) { m = local.Mine(x) y = local.Positives(m) }"), tmp_path
    )
    toolkit.convert(source, tmp_path / "model", f"--plugin={probes}", "--plugin", small)


def refusal(toolkit, *libraries):
    error = toolkit.jumar("ops", *(f"--plugin={library}" for library in libraries), status=1).stderr
    assert f"cannot load the plug-in '{libraries[-1]}'" in error
    return error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "JUMAR_ABI_VERSION + 1"}, "built for ABI version 2"),
        ({"version": "0"}, "built for ABI version 0"),
        ({"rows": '{"Conv", 1, 1, 1, 1, 0, 0, run}'}, "'Conv' is a built-in operator"),
        ({"rows": '{"nhwc.Relu", 1, 1, 1, 1, 0, 0, run}'}, "reserves"),
        ({"rows": '{"a.B", 1, 1, 1, 1, 0, 0, run}, {"a.B", 1, 1, 1, 1, 0, 0, run}'}, "defines 'a.B' twice"),
        ({"rows": "{0, 1, 1, 1, 1, 0, 0, run}"}, "no name"),
        ({"rows": '{"a.B", 1, 1, 1, 1, 0, run, 0}'}, "no kernel"),
        ({"rows": '{"a.B", 2, 1, 1, 1, 0, 0, run}'}, "from 2 to 1 inputs"),
        ({"rows": '{"a.B", 1, 1, 0, 0, 0, 0, run}'}, "from 0 to 0 outputs"),
        ({"body": "elsewhere()"}, "elsewhere"),
    ],
)
def test_a_wrong_definition(toolkit, tmp_path, change, message):
    assert message in refusal(toolkit, small_plugin(tmp_path, **change))


def test_files_that_are_no_plugin(toolkit, probes, tmp_path):
    assert "No such file" in refusal(toolkit, tmp_path / "absent.so")
    assert "not a shared library" in refusal(toolkit, Path(__file__))
    assert "does not export jumar_plugin()" in refusal(toolkit, toolkit.prefix / "lib64/libascendcl.so")
    (tmp_path / "cut.so").write_bytes(probes.read_bytes()[:5000])
    assert "cut short" in refusal(toolkit, tmp_path / "cut.so")
    assert f"also defined by '{probes}'" in refusal(toolkit, probes, shutil.copy(probes, tmp_path / "copy.so"))

"""atc's flags, in the forms in which people write them."""

import numpy as np
import pytest

from support import assert_outputs_close
from support.onnx_models import parse_model, random, save_model

X = random(2, 3) * 100
MODEL = """(float[n,3] "in:0") => (float[n,3] y, int64[n,1] best) {
    [first] a = Abs("in:0")
    [halves] left, right = Split<axis=0, num_outputs=2>(a)
    [second] y = Neg(a)
    [pick] best = ArgMax<axis=1>(a)
}"""
BEST = abs(X).argmax(axis=1, keepdims=True)
REQUIRED = ["--model=model.onnx", "--framework=5", "--output=out"]


@pytest.fixture
def atc(toolkit, tmp_path):
    save_model(parse_model(MODEL), tmp_path)
    return lambda *flags, status=0: toolkit.atc(*REQUIRED, *flags, status=status, cwd=tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        ["--input_shape=in:0:2,3"],
        ["--input_shape", "in:0:2,3"],
        ["-input_shape=in:0:2,3"],
        ["--input_shape= in:0 : 2 , 3 ;"],
        ["--input_shape=in:0:2,", "3"],
        ["--input_shape", "=", "in:0:2,3"],
        ["--input_shape=", "in:0:2,3"],
        ['--input_shape="in:0:2,3"'],
        ["--input_shape=“in:0:2,3”"],
        ["--input_shape=in:0:9,3", "--input_shape=in:0:2,3", "--out_nodes="],
    ],
)
def test_flag_forms(atc, flags):
    output = atc(*flags).stdout
    assert "ATC run success" in output
    assert "y  float32[2,3]" in output


def test_variable_dimension_stays_variable(atc, toolkit, tmp_path):
    assert "in:0  float32[-1,3]" in atc("--input_shape=in:0:-1,3").stdout
    for rows in 1, 5:
        x = random(rows, 3)
        assert_outputs_close(toolkit.run(tmp_path / "out.om", {"in:0": x})[:1], [-abs(x)])


def test_resizing_an_input_forgets_the_declared_output_sizes(atc):
    assert "y  float32[-1,-1]" in atc("--input_shape=in:0:-1,7").stdout


@pytest.mark.parametrize("names", ["halves:1;first:0", "right; a", "halves:1;first"])
def test_out_nodes(atc, toolkit, tmp_path, names):
    assert "right  float32[-1,-1]" in atc(f"--out_nodes={names}").stdout
    assert_outputs_close(toolkit.run(tmp_path / "out.om", {"in:0": X}), [abs(X)[1:], abs(X)])


def test_fp16_input(atc, toolkit, tmp_path):
    atc("--input_fp16_nodes=in:0")
    x = X.astype(np.float16)
    assert_outputs_close(toolkit.run(tmp_path / "out.om", {"in:0": x}), [-abs(x).astype(np.float32), BEST], 0)


@pytest.mark.parametrize(
    ("flag", "types"),
    [("FP16", [np.float16, np.int64]), ("second:0:INT8;best:fp32", [np.int8, np.float32])],
)
def test_output_type(atc, toolkit, tmp_path, flag, types):
    atc(f"--output_type={flag}")
    expected = [(-abs(X)).astype(types[0]), BEST.astype(types[1])]
    assert_outputs_close(toolkit.run(tmp_path / "out.om", {"in:0": X}), expected, 0)


def test_precision_mode_and_repetition_change_no_byte(atc, tmp_path):
    atc()
    first = (tmp_path / "out.om").read_bytes()
    for mode in "force_fp16", "allow_fp32_to_fp16", "must_keep_origin_dtype", "allow_mix_precision":
        atc(f"--precision_mode={mode}", "--log=null")
        assert (tmp_path / "out.om").read_bytes() == first


def test_missing_folder_is_created(atc, tmp_path):
    atc("--output=新 folder/deeper/m", "--soc_version=Ascend910B4")
    assert [path.name for path in (tmp_path / "新 folder/deeper").iterdir()] == ["m.om"]


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("--input_shapes=in:0:1,3", 2, "Did you mean --input_shape?"),
        ("--insert_op_conf=aipp.cfg", 2, "does not support"),
        ("--verbose", 2, "unknown flag --verbose"),
        ("stray", 2, "belongs to no flag"),
        ("--out_nodes", 2, "needs a value"),
        ("--framework=3", 2, "tf2onnx"),
        ("--framework=1", 2, "mindspore.export"),
        ("--framework=onnx", 2, "0 (Caffe) or 5 (ONNX)"),
        ("--weight=w.caffemodel", 2, "is for Caffe"),
        ("--input_shape=1,3", 2, "must be written as"),
        ("--input_shape=in:0:N,3", 2, "positive number"),
        ("--input_format=CHW", 2, "NCHW"),
        ("--output_type=FP8", 2, "FP32, FP16, UINT8 or INT8"),
        ("--precision_mode=fast", 2, "force_fp16"),
        ("--model=absent.onnx", 1, "No such file"),
        ("--output=model.onnx/out", 1, "cannot create the folder"),
        ("--input_shape=data:1,3", 1, "Its inputs are: 'in:0'"),
        ("--input_shape=in:0:1,3,4", 1, "ranks differ"),
        ("--input_fp16_nodes=data", 1, "no input 'data'"),
        ("--out_nodes=third:0", 1, "no such node or tensor"),
        ("--out_nodes=halves:2", 1, "has 2 output"),
        ("--output_type=first:0:FP16", 1, "not an output"),
    ],
)
def test_errors_name_the_cause_and_keep_the_earlier_file(atc, tmp_path, flag, status, message):
    (tmp_path / "out.om").write_text("earlier")
    assert message in atc(flag, status=status).stderr
    assert (tmp_path / "out.om").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "out.om"]


def test_unsupported_operators_are_listed_together_and_can_be_cut_off(atc, toolkit, tmp_path):
    text = "(float[2,3] x) => (seq(float[3]) y) { a = Abs(x) b = local.Strange(a) y = local.Stranger(b) }"
    save_model(parse_model(text), tmp_path)
    message = atc("--out_nodes=y", status=1).stderr
    assert "local.Strange:" in message
    assert "local.Stranger:" in message
    atc("--out_nodes=a")
    assert_outputs_close(toolkit.run(tmp_path / "out.om", {"x": X}), [abs(X)])


def test_help_version_and_no_flags(toolkit):
    assert "atc --model=" in toolkit.atc("--help").stdout
    assert toolkit.atc("--version").stdout.startswith("atc (Jumar) ")
    assert "--model is required" in toolkit.atc(status=2).stderr

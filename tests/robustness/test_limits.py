"""The limits of docs/security.md: beyond each, the refusal is an error that names it."""

from pathlib import Path

import numpy as np
import pytest

from support.caffe_files import write_caffe
from support.onnx_models import parse_model, save_model
from support.pyacl import run_client

ENDLESS = """(float[1] x) => (float[1] y) { y = Loop("", "", x) <body = body (int64 i, bool go, float[1] v) =>
    (bool on, float[1] next) { on = Identity(go) next = %s(v) }> }"""


def refusal(toolkit, folder, model, ulimit="unlimited", **env):
    np.save(folder / "x.npy", np.ones(1, "f"))
    command = [toolkit.prefix / "bin" / "jumar", "run", model, "--input", folder / "x.npy", "--output", folder / "out"]
    words = ["-c", f'ulimit -v {ulimit}; exec "$@"', "sh", *command]
    return toolkit.command(Path("/bin/sh"), *words, env=env, status=1).stderr


def expansion(folder, *sizes, copies=1):
    """A model of a few hundred bytes that needs tensors of any size."""
    nodes = " ".join(f"big{i} = Expand(x, shape) more{i} = Sin(big{i})" for i in range(copies))
    outputs = ", ".join(f"float[] more{i}" for i in range(copies)).replace(
        "float[]", f"float[{','.join('?' * len(sizes))}]"
    )
    return save_model(parse_model(f"(float[1] x) => ({outputs}) {{ {nodes} }}", {"shape": np.array(sizes)}), folder)


@pytest.mark.parametrize("ulimit", ["unlimited", 1_000_000])
@pytest.mark.parametrize(
    ("sizes", "message"),
    [([2**20, 2**20], "out of memory"), ([2**21, 2**20], "more than 2^40 elements"), ([1] * 17, "the limit is 16")],
    ids=["memory", "elements", "rank"],
)
def test_absurd_tensors(toolkit, tmp_path, sizes, message, ulimit):
    assert message in refusal(toolkit, tmp_path, expansion(tmp_path, *sizes), ulimit)


def test_a_huge_image_is_refused_before_its_layers_are_planned(toolkit, tmp_path):
    text = "(float[1,8,1073741824,64] x) => (float[1,8,1,1] y) { c = Conv(x, w) y = GlobalAveragePool(c) }"
    model = save_model(parse_model(text, {"w": np.ones((8, 8, 1, 1), "f")}), tmp_path)
    assert "tensor 'x' is float32[1,8,1073741824,64], and the limit" in toolkit.jumar("inspect", model, status=1).stderr


def test_tensors_that_fit_one_by_one_but_not_together(toolkit, tmp_path):
    model = expansion(tmp_path, 2**24, copies=40)
    assert "the limit is 200 MB" in refusal(toolkit, tmp_path, model, JUMAR_MEMORY_LIMIT_MB="200")
    assert "out of memory" in refusal(toolkit, tmp_path, model, ulimit=1_000_000)


def test_the_memory_limit_counts_what_is_live_and_not_the_programs_own(toolkit, tmp_path):
    toolkit.convert(expansion(tmp_path, 2**22), tmp_path / "m")
    script = """
        import jumar
        ok(acl.rt.malloc(200 << 20, 0))
        for _ in range(20):
            assert jumar.Model("m.om").run(np.ones(1, "f"))[0].size == 2**22
    """
    run_client(tmp_path, script, JUMAR_MEMORY_LIMIT_MB="64")


@pytest.mark.parametrize("op", ["Neg", "Identity"], ids=["with_a_step", "without"])
def test_a_time_limit_stops_an_endless_loop(toolkit, tmp_path, op):
    model = save_model(parse_model(ENDLESS % op), tmp_path)
    assert "stopped after 50 ms" in refusal(toolkit, tmp_path, model, JUMAR_TIME_LIMIT_MS="50")


# Each takes seconds or hours, on tensors of a few megabytes that are filled with `x`.
LONG_STEPS = {
    "pool": ("y = MaxPool<kernel_shape=[1000,1000]>(a)", [1, 1, 2000, 2000]),
    "pool_of_one_row": ("y = AveragePool<kernel_shape=[1000000]>(a)", [1, 1, 2000000]),
    "integer_product": ("i = Cast<to=7>(a) p = MatMul(i, i) y = Cast<to=1>(p)", [2048, 2048]),
    "convolution": ("y = Conv<pads=[500,500,500,500]>(a, a)", [1, 1, 1000, 1000]),
    "convolution_of_one_row": ("y = Conv<pads=[500000,500000]>(a, a)", [1, 1, 1000000]),
    "transposed": ("y = ConvTranspose(a, a)", [1, 1, 1000, 1000]),
    "response_normalization": ("y = LRN<size=999999>(a)", [1, 1000000, 1, 1]),
}


@pytest.mark.parametrize("source", ["x", "one"], ids=["at_run", "constant"])
@pytest.mark.parametrize("name", LONG_STEPS)
def test_a_time_limit_stops_a_long_step(toolkit, tmp_path, name, source):
    nodes, sizes = LONG_STEPS[name]
    text = f"(float[1] x) => (float[{','.join('?' * len(sizes))}] y) {{ a = Expand({source}, shape) {nodes} }}"
    model = save_model(parse_model(text, {"shape": np.array(sizes), "one": np.ones(1, "f")}), tmp_path)
    assert "stopped after 200 ms" in refusal(toolkit, tmp_path, model, JUMAR_TIME_LIMIT_MS="200")


def test_a_time_limit_stops_a_conversion(toolkit, tmp_path):
    text = "(float[1] x) => (float[1,1,?] y) { c = Conv<pads=[100000,100000]>(a, a) y = Add(x, c) }"
    model = save_model(parse_model(text, {"a": np.ones((1, 1, 200_000), "f")}), tmp_path)
    words = [toolkit.prefix / "bin" / "atc", f"--model={model}", "--framework=5", f"--output={tmp_path}/m"]
    assert "stopped after 50 ms" in toolkit.command(*words, env={"JUMAR_TIME_LIMIT_MS": "50"}, status=1).stderr


def test_the_memory_limit_covers_a_reference_kernels_lists(toolkit, tmp_path):
    """Its tensors take 4 MB, and its doubles 32."""
    text = """(float[1] x) => (uint8[1,1,1] y) {
        small = Cast<to=2>(x) many = Expand(small, shape) y = MaxPool<kernel_shape=[1], strides=[4000000]>(many) }"""
    model = save_model(parse_model(text, {"shape": np.array([1, 1, 4_000_000])}), tmp_path)
    assert "the limit is 20 MB" in refusal(toolkit, tmp_path, model, JUMAR_MEMORY_LIMIT_MB="20", JUMAR_ISA="scalar")


def test_the_memory_limit_covers_the_graph(toolkit, tmp_path):
    nodes = " ".join(f"v{index + 1} = Sin(v{index})" for index in range(30_000))
    model = save_model(parse_model(f"(float[1] v0) => (float[1] v30000) {{ {nodes} }}"), tmp_path)
    toolkit.convert(model, tmp_path / "m")
    for file in model, tmp_path / "m.om":
        assert "the limit is 8 MB" in refusal(toolkit, tmp_path, file, JUMAR_MEMORY_LIMIT_MB="8")


def test_freed_lists_stop_counting(toolkit, tmp_path):
    text = """(float[1] x) => (float[1] y) { y = Loop(n, "", x) <body = body (int64 i, bool go, float[1] v) =>
        (bool on, float[1] next) {
            on = Identity(go) at = NonZero(v) size = Size(at) one = Cast<to=1>(size) next = Add(v, one) }> }"""
    model = save_model(parse_model(text, {"n": np.array(50_000)}), tmp_path)
    np.save(tmp_path / "x.npy", np.ones(1, "f"))
    toolkit.jumar("run", model, "--input", tmp_path / "x.npy", "-o", tmp_path / "y", env={"JUMAR_MEMORY_LIMIT_MB": "2"})
    assert np.load(tmp_path / "y" / "0.npy") == 50_001


def test_a_huge_constant_is_not_made_by_looking_at_the_model(toolkit, tmp_path):
    text = "(float[1] x) => (float[?] y) { zeros = ConstantOfShape(shape) y = Add(x, zeros) }"
    model = save_model(parse_model(text, {"shape": np.array([500_000_000])}), tmp_path)
    words = ["-c", 'ulimit -v 1000000; exec "$@"', "sh", toolkit.prefix / "bin" / "jumar", "inspect", model]
    assert "ConstantOfShape" in toolkit.command(Path("/bin/sh"), *words).stdout


def test_a_program_goes_on_after_a_run_was_stopped(toolkit, tmp_path):
    text = ENDLESS.replace("(float[1] x)", "(float[1] x, int64 n)").replace('Loop("",', "Loop(n,") % "Neg"
    toolkit.convert(save_model(parse_model(text), tmp_path), tmp_path / "m")
    script = """
        model, outputs = ok(acl.mdl.load_from_file("m.om")), dataset(bytes(4))
        endless, short = (dataset(np.float32(1).tobytes(), np.int64(n).tobytes()) for n in (2**62, 3))
        assert acl.mdl.execute(model, endless, outputs) == 107020
        ok(acl.mdl.execute_async(model, endless, outputs, stream))
        assert acl.rt.synchronize_stream(stream) == 107020
        ok(acl.mdl.execute(model, short, outputs))
        assert download(acl.get_data_buffer_addr(acl.mdl.get_dataset_buffer(outputs, 0)), 4).view("f") == -1
    """
    run_client(tmp_path, script, JUMAR_TIME_LIMIT_MS="300")


def test_huge_files(toolkit, tmp_path):
    """They are sparse, and take no room."""
    for model, size, message in [
        (write_caffe(tmp_path, "name: 'net'"), 2**28 + 1, "limit for a text file is 256 MB"),
        (expansion(tmp_path, 1), 2**31, "limit of 2 GB"),
    ]:
        with model.open("r+b") as file:
            file.truncate(size)
        assert message in refusal(toolkit, tmp_path, model)
    with expansion(tmp_path, 1).open("ab") as file:
        file.write(b"\x32\x80\x80\x80\x80\x04")  # a doc_string of 2^30 bytes
        file.truncate(file.tell() + 2**30)
    assert "out of memory" in refusal(toolkit, tmp_path, model, ulimit=1_000_000)


def test_an_endless_pipe(toolkit):
    words = ["-c", 'yes | "$0" inspect /dev/stdin', toolkit.prefix / "bin" / "jumar"]
    assert (
        "out of memory"
        in toolkit.command(Path("/bin/sh"), *words, env={"JUMAR_MEMORY_LIMIT_MB": "20"}, status=1).stderr
    )


def test_a_file_cannot_name_the_planners_operators(toolkit, tmp_path):
    model = parse_model("(float[1] x) => (float[1] y) { y = nhwc.MaxPool(x) }")
    model.opset_import.add(domain="nhwc", version=1)
    assert "only Jumar's planner" in refusal(toolkit, tmp_path, save_model(model, tmp_path))

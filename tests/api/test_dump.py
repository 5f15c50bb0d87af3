"""The "dump" key of aclInit's config, and aclmdlSetDump. Each test drives libascendcl in a process of its own."""

import json
import textwrap
from urllib.parse import unquote

import numpy as np
import onnx
import pytest

from support import assert_close
from support.layer_tensors import X, compare, save_named, save_onnxruntime_tensors
from support.onnx_models import random
from support.single_op import in_new_process

CLIENT = """
def load(path):
    model = ctypes.c_uint32()
    device.call("aclmdlLoadFromFile", os.fsencode(path), ctypes.byref(model))
    return model

def load_from_memory(path):
    model, content = ctypes.c_uint32(), Path(path).read_bytes()
    device.call("aclmdlLoadFromMem", content, Size(len(content)), ctypes.byref(model))
    return model

def dataset(array):
    made = device.make("aclmdlCreateDataset", "aclmdlDestroyDataset")
    buffer = device.make("aclCreateDataBuffer", "aclDestroyDataBuffer", device.upload(array), Size(array.nbytes))
    device.call("aclmdlAddDatasetBuffer", made, buffer)
    return made

def run(model, factor=1, queued=False):
    arguments = model, dataset(np.load("x.npy") * factor), dataset(np.zeros(10, "f4"))
    device.call(*(("aclmdlExecuteAsync", *arguments, device.stream) if queued else ("aclmdlExecute", *arguments)))
    device.call("aclrtSynchronizeStream", device.stream)

def refusal(*call):
    try:
        device.call(*call) if isinstance(call[0], str) else call[0](*call[1:])
    except AclError as error:
        return f"{error.status} {error}"
    raise AssertionError(f"{call} succeeded")
"""


@pytest.fixture(scope="module")
def model(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dump")
    return toolkit.convert(save_named(folder / "net.onnx"), folder / "net")


@pytest.fixture(scope="module")
def tensors(model):
    return save_onnxruntime_tensors(model.with_suffix(".onnx"), model.with_name("tensors"), X)


@pytest.fixture
def client(toolkit, model, tmp_path):
    def start(script="device.call('aclInit', b'acl.json'); run(load(MODEL))", x=X, path=model, **settings):
        (tmp_path / "acl.json").write_text(json.dumps({"dump": {"dump_path": "out", **settings}}))
        np.save(tmp_path / "x.npy", x)
        opening = f"os.chdir({str(tmp_path)!r})\nMODEL = {str(path)!r}\n"
        return in_new_process(toolkit.prefix, opening + CLIENT + textwrap.dedent(script), {"JUMAR_BACKEND": "cpu"})

    return start


def runs_in(tmp_path):
    """The folders with tensors, without the part that is the time."""
    folders = {file.parent for file in (tmp_path / "out").rglob("*.npy")}
    return {"/".join(folder.relative_to(tmp_path / "out").parts[1:]): folder for folder in sorted(folders)}


def names_in(folder):
    return {file.stem for file in folder.iterdir()}


def test_each_run_is_dumped_as_onnxruntime_computes_it(toolkit, client, model, tensors, tmp_path):
    script = """
        device.call("aclInit", b"acl.json")
        model = load(MODEL)
        run(model)
        run(model, -1, queued=True)
    """
    assert client(script, dump_list=[{"model_name": "net"}], dump_mode="output", dump_op_switch="off").stderr == ""
    runs = runs_in(tmp_path)
    assert list(runs) == ["0/net/1/0", "0/net/1/1"]
    assert names_in(runs["0/net/1/0"]) >= {"x", "relu", "left", "right", "joined", "moved", "y"}
    for file in runs["0/net/1/0"].iterdir():
        assert_close(np.load(file), np.load(tensors / file.name), 1e-5)
    np.testing.assert_array_equal(np.load(runs["0/net/1/1"] / "x.npy"), -X)
    compare(toolkit, model, "--against", runs["0/net/1/1"], "--tolerance", 0, env={"JUMAR_BACKEND": "cpu"})


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("output", {"left", "residual"}), ("input", {"residual", "swish"}), ("all", {"left", "residual", "swish"})],
)
def test_chosen_layers(client, tmp_path, mode, expected):
    # The output of `pointwise` is fused away, so that of its step stands for it.
    log = client(dump_list=[{"layer": ["node left", "node pointwise", "typo"]}], dump_mode=mode).stderr
    assert names_in(runs_in(tmp_path)["0/net/1/0"]) == {"x", *expected}
    assert "no layer 'typo'" in log and "node left" not in log


def test_which_models(client, tmp_path):
    client(dump_list=[], dump_path="/proc/absent")  # as in Ascend's samples
    assert "lacks its name: 'net' or 'test'" in client(dump_list=[{"model_name": "other"}]).stderr
    assert not runs_in(tmp_path)
    client("device.call('aclInit', b'acl.json'); run(load_from_memory(MODEL))", dump_list=[{"model_name": "test"}])
    assert list(runs_in(tmp_path)) == ["0/test/1/0"]
    client(dump_list=[{}])
    client()
    assert len(list(tmp_path.glob("out/*/0/net/1/0/y.npy"))) == 2


def test_names_are_made_safe(toolkit, client, tmp_path):
    names = ["../../up", "..", "a/b", "a_b", "a%2Fb", "/root", "-rf *", "层\n1", "long" * 100 + "1", "long" * 100 + "2"]
    chain = ["x", *names]
    nodes = [onnx.helper.make_node("CumSum", [chain[i], "axis"], [chain[i + 1]]) for i in range(len(names))]
    ports = ([onnx.helper.make_tensor_value_info(name, 1, [10])] for name in ("x", names[-1]))
    graph = onnx.helper.make_graph(nodes, "../..", *ports, [onnx.numpy_helper.from_array(np.array(0), "axis")])
    opsets = [onnx.helper.make_opsetid("", 18)]
    onnx.save(onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets), tmp_path / "odd.onnx")
    model = toolkit.convert(tmp_path / "odd.onnx", tmp_path / "odd")
    client("device.call('aclInit', b'acl.json'); run(load_from_memory(MODEL))", x=random(10), path=model)

    folder = runs_in(tmp_path)["0/..%2F../1/0"]
    assert {unquote(name) for name in names_in(folder) if "long" not in name} == set(chain[:-2])
    theirs = save_onnxruntime_tensors(tmp_path / "odd.onnx", tmp_path / "theirs", random(10))
    assert names_in(folder) == names_in(theirs) and len(names_in(folder)) == len(chain)
    assert [layer["tensor"] for layer in compare(toolkit, model, "--against", tmp_path / "out")["layers"]] == names


def test_the_calls(client, tmp_path):
    client("""
        assert refusal("aclmdlSetDump", b"acl.json").startswith("100045")
        assert refusal("aclmdlFinalizeDump").startswith("100045")
        device.call("aclmdlInitDump")
        assert refusal("aclmdlInitDump").startswith("100044")
        assert "dumpCfgPath is null" in refusal("aclmdlSetDump", None)
        assert "absent.json" in refusal("aclmdlSetDump", b"absent.json")
        early = load(MODEL)
        device.call("aclmdlSetDump", b"acl.json")
        model = load(MODEL)
        run(early)
        run(model)
        device.call("aclmdlFinalizeDump")
        run(model)
        run(load(MODEL))

        device.call("aclInit", b"acl.json")
        assert refusal("aclmdlInitDump").startswith("100044")
    """)
    assert list(runs_in(tmp_path)) == ["0/net/2/0"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dump_mode": "outputs"}, "'dump_mode' is 'outputs'"),
        ({"dump_data": "stats"}, "'dump_data' is 'stats'"),
        ({"dump_list": ["net"]}, "must be a list of objects"),
        ({"dump_path": ""}, "'dump_path' must name"),
        ({"dump_path": "x.npy/below"}, "cannot make the 'dump_path' 'x.npy/below'"),
    ],
)
def test_a_bad_config(client, settings, message):
    printed = client("print(refusal('aclInit', b'acl.json')); device.call('aclInit', None)", **settings).stdout
    assert printed.startswith("100009") and message in printed


def test_a_dump_that_cannot_be_written_fails_the_run(client):
    client("""
        device.call("aclInit", b"acl.json")
        model = load(MODEL)
        (next(Path("out").iterdir()) / "0").touch()
        assert "for the dump" in refusal(run, model)
    """)

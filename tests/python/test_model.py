"""jumar.Model and jumar.compile."""

import json
import multiprocessing
import pickle
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import jumar
from support import assert_close, assert_outputs_close, run_onnxruntime, run_opencv
from support.onnx_models import parse_model, random, save_model


def feed(batch=2):
    return {"x": random(batch, 3, 16, 16), "shift": np.array([batch])}


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("compiled", [False, True], ids=["onnx", "om"])
def test_runs_with_any_batch(net, compiled):
    model = jumar.Model(jumar.compile(net) if compiled else net)
    assert model.inputs == (jumar.Port("x", "float32", (-1, 3, 16, 16)), jumar.Port("shift", "int64", (1,)))
    assert [port.name for port in model.outputs] == ["y", "next"]
    for batch in (1, 3, 0):
        assert_outputs_close(model.run(feed(batch)), run_onnxruntime(net, feed(batch)))
    assert_outputs_close(model.run(list(feed().values())), model.run(feed()), 0)


def test_caffe(corpus):
    path, x = corpus / "caffe" / "mtcnn" / "det1.prototxt", random(1, 3, 30, 40)
    model = jumar.Model(path, input_shapes={"data": x.shape}, threads=2, backend="cpu")
    outputs = dict(zip((port.name for port in model.outputs), model.run(x), strict=True))
    assert_close(outputs["prob1"], run_opencv(path, {"data": x}, ["prob1"])[0])


def unaligned(array):
    result = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[:] = array
    return result


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, 3)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big_endian": lambda x: x.astype(">f4"),
    "unaligned": unaligned,
    "read_only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "dlpack": OnlyDLPack,
    "strided_dlpack": lambda x: OnlyDLPack(np.asfortranarray(x)),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array(net, form):
    model = jumar.Model(net)
    assert_outputs_close(model.run({**feed(), "x": FORMS[form](feed()["x"])}), model.run(feed()), 0)


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_a_contiguous_input_is_not_copied_and_an_output_is_not_either(net, wrap):
    model, inputs = jumar.Model(net), feed(500)
    tracemalloc.start()
    y, _ = model.run({**inputs, "x": wrap(inputs["x"])})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < inputs["x"].nbytes / 10 < y.nbytes
    del model
    assert y.flags.writeable and np.shares_memory(np.from_dlpack(y), y)


@pytest.mark.parametrize("dtype", [bool, "int8", "uint16", "int32", "uint64", "float16", "float64", ml_dtypes.bfloat16])
def test_element_types_and_scalars(dtype):
    for x in (np.array([[1, 0, 3]]).astype(dtype), np.ones((), dtype)):
        [y] = jumar.run_operator("Transpose", x)
        assert (y.dtype, y.tolist()) == (x.dtype, x.T.tolist())


def test_writing_to_an_output_changes_no_later_run(tmp_path):
    text = "(int64[1] shape) => (float[n] y) { y = Reshape(w, shape) }"
    model = jumar.Model(save_model(parse_model(text, {"w": random(4)}), tmp_path))
    model.run(np.array([4]))[0][:] = 0
    assert_close(model.run(np.array([4]))[0], random(4), 0)


TAKES = "the model takes 'x' float32[-1,3,16,16], 'shift' int64[1]"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({**feed(), "z": 1}, f"there is no input 'z'; {TAKES}"),
        ({"x": 1}, f"input 'shift' is missing; {TAKES}"),
        (random(1, 3, 16, 16), f"1 input(s) were given; {TAKES}"),
        ({**feed(), "x": None}, f"input 'x' is of type object; {TAKES}"),
        ({**feed(), "x": np.zeros((1, 3, 16, 16))}, "'x' must be float32[-1,3,16,16], but is float64[1,3,16,16]"),
        ({**feed(), "x": random(3, 16, 16)}, "'x' must be float32[-1,3,16,16], but is float32[3,16,16]"),
    ],
)
def test_a_wrong_input_shows_what_was_expected(net, inputs, message):
    with pytest.raises(jumar.Error, match=re.escape(message)):
        jumar.Model(net).run(inputs)


def test_what_cannot_be_loaded(net, tmp_path):
    (tmp_path / "\udcff.om").write_bytes(jumar.compile(net).read_bytes()[:200])
    for path, options, message in [
        (tmp_path / "absent.onnx", {}, "absent.onnx"),
        (tmp_path / "\udcff.om", {}, r"xff\.om.*cut short"),
        (net, {"threads": 0}, "thread count is 0"),
        (net, {"backend": "gpu"}, "one of: auto, reference"),
        (net, {"input_shapes": {"z": [1]}}, "'z'"),
    ]:
        with pytest.raises(jumar.Error, match=message):
            jumar.Model(path, **options)


def test_compile_takes_atcs_flags_as_python_values(net, tmp_path, toolkit):
    shapes = {"x": (-1, 3, 16, 16)}
    om = jumar.compile(net, tmp_path / "模型 1.om", input_shape=shapes, dynamic_batch_size=[1, 4], out_nodes=["y", "c"])
    assert om == tmp_path / "模型 1.om"
    flags = ["--input_shape=x:-1,3,16,16", "--dynamic_batch_size=1,4", "--out_nodes=y;c"]
    toolkit.atc(f"--model={net}", "--framework=5", f"--output={tmp_path}/by_atc", *flags)
    assert om.read_bytes() == (tmp_path / "by_atc.om").read_bytes()
    model = pickle.loads(pickle.dumps(jumar.Model(om)))
    assert_close(model.run(feed(4))[0], run_onnxruntime(net, feed(4))[0])
    with pytest.raises(jumar.Error, match="batch sizes 1; 4"):
        model.run(feed(2))
    with pytest.raises(jumar.Error, match="input_shap"):
        jumar.compile(net, input_shap=shapes)


def test_other_threads_go_on_during_a_run(tmp_path):
    """With no time slices, this thread gets its turn only if the other one gives up the GIL."""
    text = "(float[1024,1024] x) => (float[1024,1024] y) { y = MatMul(x, x) }"
    model, x = jumar.Model(save_model(parse_model(text), tmp_path), threads=1), random(1024, 1024)
    had_turn, runs = [], []

    def work():
        while not had_turn and len(runs) < 100:
            runs.append(model.run(x)[0].shape)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        had_turn.append(True)
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(runs) < 100


def test_many_threads_share_a_model(net):
    model = jumar.Model(net)
    with ThreadPoolExecutor(4) as pool:
        for batch, outputs in enumerate(pool.map(lambda batch: model.run(feed(batch)), range(40))):
            assert_outputs_close(outputs, run_onnxruntime(net, feed(batch)))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_works_in_another_process_without_its_file(net, method):
    model = jumar.Model(net, threads=2)
    net.unlink()
    expected = model.run(feed(64))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_outputs_close(pool.apply_async(model.run, [feed(64)]).get(60), expected, 0)
    assert b"jumar._" not in pickle.dumps(model)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_child_runs_the_parents_own_object(net):
    model, context = jumar.Model(net, threads=2), multiprocessing.get_context("fork")
    expected = model.run(feed(64))
    child = context.Process(target=lambda: assert_outputs_close(model.run(feed(64)), expected, 0))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_profile(net, tmp_path):
    summary = jumar.Model(net).profile(feed(), tmp_path / "profile", seconds=0.05)
    [conv] = [step for step in summary.pop("steps") if "Conv" in step["op"]]
    assert conv["flops"] >= 2 * 2 * 8 * 14 * 14 * 27 and conv["median_ms"] > 0
    assert summary == json.loads((tmp_path / "profile" / "summary.json").read_text())
    assert (tmp_path / "profile" / "report.html").exists()

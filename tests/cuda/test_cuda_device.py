"""The device "cuda" as a user meets it: in the commands, AscendCL and Python. Without a card, most of this skips."""

import json
import os
import pickle

import numpy as np
import onnx
import pytest

import jumar
from support.pyacl import run_client
from tools.models.builder import Builder

NO_CARD = {"CUDA_VISIBLE_DEVICES": ""}
SHAPE = (2, 8, 12, 12)


@pytest.fixture(scope="module")
def card(toolkit):
    report = json.loads(toolkit.jumar("doctor", "--json", env={"JUMAR_DEVICE": "cpu"}).stdout)["backends"][-1]
    if report["status"] == "absent" and os.environ.get("JUMAR_DEVICE") != "cuda":
        pytest.skip(report["reason"])
    assert report["status"] == "ok" and all(kernel.startswith("cuda_") for kernel in report["kernels"]), report


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Two convolutions, around an operator that has no kernel on the GPU."""
    net = Builder(SHAPE)
    weights = np.random.default_rng(0).normal(0, 0.1, (2, 8, 8, 3, 3)).astype(np.float32)
    x = net.node("Relu", net.node("Conv", net.input, net.constant(weights[0])))
    net.node("Conv", net.node("CumSum", x, net.constant(np.array(2))), net.constant(weights[1]))
    path = tmp_path_factory.mktemp("cuda") / "net.onnx"
    onnx.save(net.finish("y", (2, 8, 8, 8)), path)
    return path


def made_up(seed=0):
    return np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)


def error_of(actual, model, x):
    (expected,) = jumar.Model(model, device="cpu", backend="reference").run(x)
    return np.abs(actual - expected).max() / np.abs(expected).max()


def test_without_a_card_the_commands_say_what_is_missing(toolkit, model):
    message = toolkit.jumar("inspect", model, "--device", "cuda", env=NO_CARD, status=1).stderr
    assert "the device 'cuda' cannot be used" in message and ("driver" in message or "without CUDA" in message)
    doctor = toolkit.jumar("doctor", "--json", env={**NO_CARD, "JUMAR_DEVICE": "cuda"}, status=1)
    report = json.loads(doctor.stdout)
    assert report["backends"][-1]["status"] == "absent" and report["backends"][-1]["reason"] in message


def test_an_unknown_device_is_refused(toolkit, model):
    assert "JUMAR_DEVICE is 'gpu'" in toolkit.jumar("inspect", model, env={"JUMAR_DEVICE": "gpu"}, status=1).stderr
    with pytest.raises(jumar.Error, match="must be one of: cpu, cuda"):
        jumar.Model(model, device="gpu")


def test_a_tensor_on_a_gpu_needs_a_model_there(model):
    class Elsewhere:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream):
            return made_up().__dlpack__()

    with pytest.raises(jumar.Error, match='load it with device="cuda"'):
        jumar.Model(model, device="cpu").run(Elsewhere())


@pytest.mark.usefixtures("card")
class TestOnCard:
    def test_inspect_shows_the_step_on_the_cpu(self, toolkit, model):
        steps = json.loads(toolkit.jumar("inspect", model, "--device", "cuda", "--json").stdout)["steps"]
        assert [step["op"] for step in steps if not step["kernel"].startswith("cuda_")] == ["CumSum"]
        assert [step["op"] for step in steps if step["note"].startswith("on the CPU")] == ["CumSum"]

    def test_compare_bench_and_profile(self, toolkit, model, tmp_path):
        toolkit.jumar("compare", model, "--device", "cuda")
        bench = toolkit.jumar("bench", model, "--device", "cuda", "--runs", 5, "--steps", "--json")
        assert all(step["median_ms"] > 0 for step in json.loads(bench.stdout)["steps"])
        profile = toolkit.jumar("profile", model, "--device", "cuda", "--seconds", 0.1, cwd=tmp_path)
        assert "nhwc.Conv" in profile.stdout
        assert "only the CPU's kernels" in toolkit.jumar("tune", model, "--device", "cuda", status=1).stderr

    def test_a_damaged_cache_is_mended(self, toolkit, model, tmp_path):
        env = {"JUMAR_DEVICE": "cuda", "XDG_CACHE_HOME": str(tmp_path)}
        (first,) = toolkit.run(model, {"input": made_up()}, env)
        files = {path: path.read_bytes() for path in tmp_path.glob("jumar/cuda/*/*")}
        assert files
        for path, content in files.items():
            path.write_bytes(content[: len(content) // 2])
        assert np.array_equal(toolkit.run(model, {"input": made_up()}, env)[0], first)
        sizes = [(len(content), path.stat().st_size) for path, content in files.items()]
        assert all(now > before // 2 for before, now in sizes), sizes

    def test_ascendcl(self, toolkit, model, tmp_path):
        toolkit.convert(model, tmp_path / "net")
        np.save(tmp_path / "x.npy", made_up())
        script = """
            inputs, outputs = dataset(np.load("x.npy").tobytes()), dataset(bytes(4096))
            model = ok(acl.mdl.load_from_file("net.om"))
            for _ in range(3):
                ok(acl.mdl.execute_async(model, inputs, outputs, stream))
            ok(acl.rt.synchronize_stream(stream))
            np.save("y.npy", download(acl.get_data_buffer_addr(acl.mdl.get_dataset_buffer(outputs, 0)), 4096))
            assert "libjumar_cuda.so" in open("/proc/self/maps").read()
        """
        run_client(tmp_path, script, JUMAR_DEVICE="cuda")
        assert error_of(np.load(tmp_path / "y.npy").view(np.float32).reshape(2, 8, 8, 8), model, made_up()) < 5e-6

    @pytest.mark.parametrize(("precision", "least", "most"), [("float32", 0, 5e-6), ("float16", 2e-5, 2e-3)])
    def test_python(self, model, precision, least, most):
        loaded = pickle.loads(pickle.dumps(jumar.Model(model, device="cuda", precision=precision)))
        for seed in range(3):
            assert least < error_of(loaded.run(made_up(seed))[0], model, made_up(seed)) < most

    def test_tensors_stay_on_the_card_and_follow_their_stream(self, model):
        torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("this PyTorch is not for CUDA")
        loaded = jumar.Model(model, device="cuda")
        x = torch.zeros(SHAPE, device="cuda")
        for seed in range(4):
            source = torch.from_numpy(made_up(seed)).cuda()
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                torch.cuda._sleep(20_000_000)  # so that a run which does not wait reads the last input
                y = torch.from_dlpack(loaded.run(x.copy_(source))[0])
            assert y.is_cuda and error_of(y.cpu().numpy(), model, made_up(seed)) < 5e-6
        with pytest.raises(jumar.Error, match="must be contiguous"):
            loaded.run(x.transpose(2, 3))

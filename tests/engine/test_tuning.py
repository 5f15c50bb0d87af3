"""jumar tune and the tuning bank. Which kernel wins depends on the machine, so nothing here asserts that."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import assert_outputs_close, run_onnxruntime
from support.backends import doctor_report, need_backend
from support.onnx_models import parse_model, random, save_model

INPUTS = {"x": random(1, 64, 14, 14)}
PROBLEM = "{isa} threads={threads} nhwc.Conv float32[1,14,14,64] const:float32[64,64,3,3] pads=[1,1,1,1]"


def with_checksum(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{text}checksum\t{value:016x}\n"


class Bank:
    """A bank of the test's own, written as docs/backends.md says. Every later release must read this format."""

    def __init__(self, toolkit, folder):
        self.toolkit, self.machine, self.file = toolkit, doctor_report(toolkit), folder / "bank"
        self.env = {"JUMAR_TUNING_BANK": str(self.file), "JUMAR_THREADS": "1", "JUMAR_BACKEND": "auto"}
        text = "(float[1,64,14,14] x) => (float[1,64,14,14] y) { y = Conv<pads=[1,1,1,1]>(x, w) }"
        self.model = save_model(parse_model(text, {"w": random(64, 64, 3, 3)}), folder)

    def section(self, kernel="conv_direct", variant="", library="", threads=1, **other):
        machine = self.machine | other
        problem = PROBLEM.format(isa=machine["isa"], threads=threads)
        return f"for\t{machine['version']}\t{machine['cpu']}\npick\t{problem}\t{kernel}\t{variant}\t{library}\n"

    def write(self, *sections):
        self.file.write_text(with_checksum("jumar tuning bank 1\n" + "".join(sections)))

    def step(self, **env):
        """The convolution's step, and any warning."""
        result = self.toolkit.jumar("inspect", self.model, "--json", env=self.env | env)
        (step,) = (step for step in json.loads(result.stdout)["steps"] if step["op"] == "nhwc.Conv")
        return step, result.stderr

    def tune(self, *flags, status=0, **env):
        return self.toolkit.jumar("tune", self.model, "--seconds", 0.1, *flags, status=status, env=self.env | env)

    def check_results(self):
        assert_outputs_close(self.toolkit.run(self.model, INPUTS, env=self.env), run_onnxruntime(self.model, INPUTS))


@pytest.fixture
def bank(toolkit, tmp_path):
    need_backend(toolkit, "cpu")
    return Bank(toolkit, tmp_path)


def is_tuned(step):
    return "from the tuning bank" in step["note"]


def test_every_timed_alternative_can_be_followed_and_is_right(bank):
    (problem,) = json.loads(bank.tune("--json").stdout)["problems"]
    assert problem["problem"] == PROBLEM.format(isa=bank.machine["isa"], threads=1)
    libraries = {entry["name"]: entry["version"] for entry in bank.machine["backends"][2:4] if entry["status"] == "ok"}
    kernels = {trial["kernel"] for trial in problem["trials"]}
    assert {"conv_direct", "conv_winograd"} <= kernels | {problem["kernel"]}
    assert all(any(kernel.startswith(name) for kernel in kernels) for name in libraries.keys() & {"onednn"})
    for trial in problem["trials"]:
        is_own = trial["kernel"].startswith(("conv_", "matrix_"))
        version = "" if is_own else libraries["onednn" if "onednn" in trial["kernel"] else "arm_compute"]
        bank.write(bank.section(trial["kernel"], trial["variant"], version))
        step, warning = bank.step()
        assert (step["kernel"], is_tuned(step), warning) == (trial["kernel"], True, "")
        bank.check_results()


def test_the_bank_holds_just_what_tune_reports(bank):
    bank.write(bank.section("conv_gone"))
    result = bank.tune("--json")
    report = json.loads(result.stdout)
    (problem,) = report["problems"]
    step, warning = bank.step()
    assert warning == ""
    if problem["pick"]:
        assert is_tuned(step) and step["kernel"] == problem["pick"]["kernel"]
        assert report["after_ms"] < report["before_ms"] and report["rejection"] is None
    else:
        assert not is_tuned(step) and report["after_ms"] == report["before_ms"] and report["rejection"]
    done, total = result.stderr.split()[-1].split("/")
    assert done == total
    assert " ms, after " in bank.tune().stdout


def test_a_bank_that_went_through_windows_is_read(bank):
    bank.write(bank.section())
    bank.file.write_bytes(bank.file.read_text().rstrip().replace("\n", "\r\n").encode("utf-8-sig"))
    step, warning = bank.step()
    assert (is_tuned(step), warning) == (True, "")


def test_a_pick_holds_only_for_its_problem_and_for_auto(bank):
    bank.write(bank.section())
    assert is_tuned(bank.step()[0])
    for other in ({"JUMAR_THREADS": "2"}, {"JUMAR_BACKEND": "cpu"}, {"JUMAR_TUNING_BANK": "/dev/null"}):
        step, warning = bank.step(**other)
        assert (is_tuned(step), warning) == (False, "")


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        ({"version": "0.0.1"}, "it is for Jumar 0.0.1"),
        ({"cpu": "Z80"}, "on Z80"),
        ({"kernel": "conv_gone"}, "no such kernel"),
        ({"kernel": "pool"}, "no such kernel"),
        ({"kernel": "conv_winograd", "variant": "99x99 tiles"}, "no such variant"),
        ({"kernel": "onednn_conv", "library": "1.0.0"}, "onednn_conv"),
    ],
)
def test_a_stale_bank_is_ignored_with_one_warning(bank, section, reason):
    bank.write(bank.section(**section))
    step, warning = bank.step()
    assert not is_tuned(step) and step["tier"] == "tuned"
    assert "stale" in warning and reason in warning and len(warning.splitlines()) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:10],
        lambda text: text[:-30],
        lambda text: text.replace("conv_direct", "conv_planar"),
        lambda text: text + "\0" * 9,
        lambda text: with_checksum("jumar tuning bank 1\npick\tbefore\tany\tsection\t\n"),
    ],
)
def test_a_damaged_bank_is_ignored_with_a_warning_until_tune_replaces_it(bank, damage):
    bank.write(bank.section())
    bank.file.write_text(damage(bank.file.read_text()))
    step, warning = bank.step()
    assert not is_tuned(step) and "damaged" in warning and str(bank.file) in warning
    assert "damaged" in bank.tune(JUMAR_BACKEND="cpu").stderr
    assert bank.step()[1] == ""


@pytest.mark.parametrize(
    ("text", "reason"), [("jumar tuning bank 2\n", "later format"), ("my notes", "no tuning bank")]
)
def test_another_kind_of_file_is_ignored_and_never_overwritten(bank, text, reason):
    bank.file.write_text(text)
    assert reason in bank.step()[1]
    assert reason in bank.tune(status=1).stderr
    assert bank.file.read_text() == text


def test_tuning_keeps_what_is_there_for_others_even_when_run_at_the_same_time(bank):
    others = [bank.section(version="0.0.1"), bank.section(cpu="Z80"), bank.section(threads=77)]
    bank.write(*others)
    target = bank.file.rename(bank.file.with_name("target"))
    bank.file.symlink_to(target)
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda count: json.loads(bank.tune("--json", "--threads", count).stdout), [1, 2, 3]))
    lines = target.read_text().splitlines()
    assert bank.file.is_symlink() and all(line in lines for section in others for line in section.splitlines())
    picks = [problem for report in reports for problem in report["problems"] if problem["pick"]]
    assert sum(line.startswith("pick") for line in lines) == len(others) + len(picks)
    assert sorted(path.name for path in target.parent.iterdir()) == ["bank", "model.onnx", "target"]


def test_the_bank_lies_in_the_users_cache(bank, tmp_path):
    home = {"JUMAR_TUNING_BANK": "", "XDG_CACHE_HOME": "", "HOME": str(tmp_path / "home")}
    bank.step(**home)
    assert not (tmp_path / "home").exists()
    bank.tune(**home)
    assert (tmp_path / "home" / ".cache" / "jumar" / "tuning-bank").is_file()
    bank.tune(**home | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert (tmp_path / "cache" / "jumar" / "tuning-bank").is_file()
    assert "JUMAR_TUNING_BANK" in bank.tune(status=1, **home | {"HOME": ""}).stderr


def test_refuses_before_measuring_what_it_could_not_keep_or_choose(bank, tmp_path):
    assert "not a plain file" in bank.tune(status=1, JUMAR_TUNING_BANK=str(tmp_path)).stderr
    assert "cannot write" in bank.tune(status=1, JUMAR_TUNING_BANK=str(bank.model / "bank")).stderr
    assert "nothing to choose" in bank.tune(status=1, JUMAR_BACKEND="reference").stderr


def test_a_model_with_open_shapes_is_tuned_for_the_given_ones(bank, tmp_path):
    text = "(float[N,64,H,14] x) => (float[N,64,H,14] y) { y = Conv<pads=[1,1,1,1]>(x, w) }"
    save_model(parse_model(text, {"w": random(64, 64, 3, 3)}), tmp_path)
    assert "--input_shape" in bank.tune(status=1).stderr
    (problem,) = json.loads(bank.tune("--json", "--input_shape", "x:1,64,14,14").stdout)["problems"]
    assert problem["problem"] == PROBLEM.format(isa=bank.machine["isa"], threads=1)

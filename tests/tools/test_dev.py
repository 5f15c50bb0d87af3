"""What ./dev says and installs, on a PATH where the package manager and CMake only record their calls."""

import platform
import shutil
import subprocess

import pytest

from tools.files import ROOT, atomically
from tools.install import is_installed, pins


@pytest.fixture
def dev(tmp_path):
    for name in ("bash", "cat", "dirname", "env", "readlink", "realpath"):
        (tmp_path / name).symlink_to(shutil.which(name))

    def run(*arguments, **programs):
        for name, script in {"cmake": "echo cmake >&2", "pkg_config": "false", **programs}.items():
            program = tmp_path / name.replace("_", "-")
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
        env = {"PATH": str(tmp_path)}
        return subprocess.run([ROOT / "dev", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True)

    return run


ALL_BUT_HIGHWAY = '[ "$3" != libhwy-dev ] && echo installed'


def test_says_what_is_missing_before_installing_only_that(dev):
    result = dev("build", dpkg_query=ALL_BUT_HIGHWAY, apt_get='echo "called $*" >&2', sudo='"$@"')
    announcement, update, installation, *_ = result.stderr.splitlines()
    assert result.returncode == 0
    assert announcement.endswith("apt-get: libhwy-dev")
    assert update.startswith("called update")
    assert installation.startswith("called install") and installation.endswith(" libhwy-dev")
    assert "g++" not in installation


@pytest.mark.parametrize(("command", "needs_ffmpeg"), [("demo", False), ("build", True), ("test", True)])
def test_only_the_demo_goes_without_ffmpeg_and_onednn(dev, command, needs_ffmpeg):
    result = dev(command, dpkg_query="false", apt_get="false", sudo='"$@"')
    assert "libhwy-dev" in result.stderr
    assert ("libavcodec-dev" in result.stderr) == ("libdnnl-dev" in result.stderr) == needs_ffmpeg


@pytest.mark.skipif(platform.machine() != "x86_64", reason="--arm is for x86 machines")
@pytest.mark.parametrize("flags", [[], ["--quick"]], ids=str)
def test_only_the_full_arm_tests_add_an_architecture(dev, flags):
    if platform.freedesktop_os_release()["ID"] != "debian":
        pytest.skip("only Debian's own sources have arm64")
    dpkg = '[ "$1" = --print-foreign-architectures ] || echo "called dpkg $*" >&2'
    result = dev("test", "--arm", *flags, dpkg_query="false", dpkg=dpkg, apt_get="false", sudo='"$@"')
    assert "g++-aarch64-linux-gnu" in result.stderr
    if flags:
        assert "arm64" not in result.stderr
    else:
        announcement, addition, installation, *_ = result.stderr.splitlines()
        assert "Adding the architecture arm64" in announcement
        assert addition == "called dpkg --add-architecture arm64"
        assert "libarm-compute-dev:arm64" in installation


def test_stops_when_installing_fails(dev):
    result = dev("build", dpkg_query=ALL_BUT_HIGHWAY, apt_get="false", sudo='"$@"')
    assert result.returncode == 1
    assert result.stderr.endswith("could not install: libhwy-dev\n")


def test_names_the_packages_and_goes_on_without_apt(dev):
    result = dev("build")
    assert result.returncode == 0
    assert "no apt" in result.stderr and "libhwy-dev" in result.stderr


def test_a_missing_picture_is_reported_before_anything_is_built(dev):
    result = dev("demo", "my photo.jpg")
    assert (result.returncode, result.stderr) == (1, "error: no such picture: my photo.jpg\n")


def test_an_unknown_command_is_bad_usage(dev):
    result = dev("tset")
    assert result.returncode == 2
    assert "Usage:" in result.stderr


def test_requirement_sets_agree_on_versions():
    everything = {pin for file in (ROOT / "tools" / "requirements").iterdir() for pin in pins(file)}
    assert len({pin.split("==")[0] for pin in everything}) == len(everything) > 0
    assert is_installed(f"pytest=={pytest.__version__}")
    assert not is_installed("pytest==0.1")


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    file = tmp_path / "model.onnx"
    file.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(file) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

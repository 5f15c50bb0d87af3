"""The Debian package, unpacked, and outside projects that build against it."""

import shlex
import shutil
import subprocess

import numpy as np
import pytest

from support import run_onnxruntime
from support.onnx_models import parse_model, random, save_model


def output_of(*words, **env):
    result = subprocess.run(
        ["env", *(f"{k}={v}" for k, v in env.items()), *map(str, words)], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def root(pytestconfig, tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs Debian's dpkg-dev")
    folder = tmp_path_factory.mktemp("deb")
    output_of("cpack", "--config", pytestconfig.rootpath / "build/release/CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("jumar_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libprotobuf" in depends and "libjpeg" in depends
    output_of("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root"


def test_it_shows_the_toolkit_to_the_system(root, toolkit):
    assert output_of(root / "usr/bin/jumar", "--version") == toolkit.jumar("--version").stdout
    assert (root / "etc/ld.so.conf.d/jumar.conf").read_text() == "/opt/jumar/lib64\n"
    names = [
        {path.relative_to(top) for path in top.rglob("*") if "__pycache__" not in path.parts}
        for top in (root / "opt/jumar", toolkit.prefix)
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize("finder", ["find_package", "pkg-config"])
def test_an_outside_project_converts_and_runs_a_model(root, pytestconfig, tmp_path, finder):
    source = pytestconfig.rootpath / "examples" / "minimal"
    if finder == "find_package":
        output_of("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={root}/opt")
        output_of("cmake", "--build", tmp_path)
    else:
        places = {"PKG_CONFIG_SYSROOT_DIR": root, "PKG_CONFIG_LIBDIR": root / "usr/share/pkgconfig"}
        flags = output_of("pkg-config", "--cflags", "--libs", "jumar", **places)
        output_of("c++", source / "main.cpp", *shlex.split(flags), "-o", tmp_path / "minimal")
    text = "(float[1,3,224,224] x) => (float[1,20,1,1] y) { mean = GlobalAveragePool(x) y = Conv(mean, w) }"
    model = save_model(parse_model(text, {"w": random(20, 3, 1, 1)}), tmp_path)
    output_of(root / "usr/bin/atc", f"--model={model}", "--framework=5", f"--output={tmp_path}/m")
    [scores] = run_onnxruntime(model, {"x": np.full((1, 3, 224, 224), 0.5, np.float32)})
    printed = output_of(tmp_path / "minimal", tmp_path / "m.om", LD_LIBRARY_PATH=root / "opt/jumar/lib64")
    assert printed == f"class {scores.argmax()}\n"

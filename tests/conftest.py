"""Fixtures for the tests that drive the built commands and libraries."""

import os
from pathlib import Path

import pytest

# No test reads or writes the user's tuning bank.
os.environ["JUMAR_TUNING_BANK"] = os.devnull

pytest.register_assert_rewrite("support")

import tools  # noqa: E402, F401  (turns ONNX Runtime's telemetry off, so it comes first)

# isort: split
from support import Toolkit  # noqa: E402


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--emulator", default="", help="the command that runs a toolkit built for another CPU")
    parser.addoption("--atc-journal", type=Path, help="note the command lines of atc in this file, for the fuzzer")
    parser.addoption(
        "--emulated-cpus", default="", help="qemu's CPU models, split by commas, of which each worker takes one"
    )


def pytest_configure(config: pytest.Config) -> None:
    if cpus := config.getoption("--emulated-cpus"):
        worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
        os.environ["QEMU_CPU"] = cpus.split(",")[worker % len(cpus.split(","))]


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: runs with ./dev test --slow")


@pytest.fixture(scope="session")
def toolkit(pytestconfig: pytest.Config) -> Toolkit:
    """The toolkit under test: JUMAR_TOOLKIT (a prefix or a build folder), by default build/toolkit."""
    prefix = Path(os.environ.get("JUMAR_TOOLKIT") or pytestconfig.rootpath / "build" / "toolkit").resolve()
    if not (prefix / "bin").is_dir():
        pytest.fail(f"no toolkit in {prefix}: run ./dev build, or set JUMAR_TOOLKIT", pytrace=False)
    return Toolkit(prefix, tuple(pytestconfig.getoption("--emulator").split()), pytestconfig.getoption("--atc-journal"))


@pytest.fixture(scope="session")
def corpus() -> Path:
    """The folder of models and media made by others, which is not part of the repository."""
    folder = os.environ.get("JUMAR_CORPUS")
    if not folder:
        pytest.skip("needs the corpus of trained models and media: set JUMAR_CORPUS")
    if not Path(folder).is_dir():
        pytest.fail(f"JUMAR_CORPUS is {folder}, which is not a folder", pytrace=False)
    return Path(folder).resolve()

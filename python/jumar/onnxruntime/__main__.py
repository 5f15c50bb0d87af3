"""Runs an application with Jumar in the place of ONNX Runtime."""

import runpy
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

import jumar
import jumar.onnxruntime

USAGE = "usage: python -m jumar.onnxruntime (SCRIPT | -m MODULE) [ARGUMENT...]"
ERRORS = ("Fail", "InvalidArgument", "InvalidGraph", "InvalidProtobuf", "NoSuchFile", "RuntimeException")


def stand_in() -> None:
    """Also for the private modules from which applications take the classes and errors."""
    names = {name: getattr(jumar.onnxruntime, name) for name in [*jumar.onnxruntime.__all__, "__version__"]}
    errors = dict.fromkeys(ERRORS, jumar.Error)
    for path, content in {
        "onnxruntime": names,
        "onnxruntime.capi": {},
        "onnxruntime.capi._pybind_state": names | errors,
        "onnxruntime.capi.onnxruntime_pybind11_state": names | errors,
        "onnxruntime.capi.onnxruntime_inference_collection": names,
    }.items():
        module = sys.modules[path] = module_from_spec(ModuleSpec(path, None, is_package=True))
        vars(module).update(content)
        parent, _, name = path.rpartition(".")
        if parent:
            setattr(sys.modules[parent], name, module)


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments] if not script.startswith("-"):
            if not Path(script).exists():
                sys.exit(f"error: there is no file {script!r}")
            sys.argv = [script, *arguments]
            if not sys.flags.safe_path:
                sys.path[0] = str(Path(script).resolve().parent)
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit(USAGE)


if __name__ == "__main__":
    stand_in()
    main()

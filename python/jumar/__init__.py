"""Fast inference on any CPU.

    import jumar
    model = jumar.Model("resnet50.onnx")
    logits, = model.run({"input": pixels})

`jumar.media` reads and prepares pictures, `torch.compile(module, backend="jumar")` speeds up a PyTorch model,
`jumar.onnxruntime` stands in for ONNX Runtime, and `jumar.onnx_backend` serves ONNX's test runner.
"""

from pathlib import Path as _Path

from jumar import _native, media
from jumar._compile import compile
from jumar._model import Model, Port
from jumar._native import Error
from jumar._operators import operator, run_operator
from jumar._state import State

__all__ = ["TOOLKIT", "Error", "Model", "Port", "State", "compile", "media", "operator", "run_operator"]
__version__: str = _native.version

TOOLKIT = _Path(__file__).resolve().parent / "toolkit"
"""The folder with the headers, the libraries and `set_env.sh`, for building AscendCL programs."""

# Pickles and tracebacks then hold the public names, which are the ones that last.
Model.__module__ = Port.__module__ = State.__module__ = __name__

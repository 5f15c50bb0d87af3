"""Running one operator, and adding one."""

import functools
import inspect
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from jumar import _native
from jumar._arrays import Array, Tensor, dense
from jumar._native import Error

Function = TypeVar("Function", bound=Callable[..., Any])

# ONNX's opset whose forms run_operator takes by default. Programs depend on it, so it stays.
_OPSET = 23
_OMITTED = -1


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, np.generic):
        return attribute.item()
    return dense(attribute) if isinstance(attribute, np.ndarray) else attribute


@functools.lru_cache(maxsize=256)
def _planned(call: bytes) -> _native.Model:
    """The call comes pickled, which makes a key of attributes that are lists or arrays."""
    name, version, types, outputs, attributes = pickle.loads(call)
    graph = _native.Graph()
    inputs = [
        _OMITTED if type_ is None else graph.add_input(f"input {index}", *type_) for index, type_ in enumerate(types)
    ]
    for index, value in enumerate(graph.add_node(name, name, version, inputs, outputs, attributes)):
        graph.add_output(f"output {index}", value)
    return _native.Model.from_graph(graph, None, None, None)


def run_operator(
    name: str, /, *inputs: Tensor | None, outputs: int = 1, opset: int | None = None, **attributes: Any
) -> list[Array]:
    """The outputs of one operator. Its plan is kept for later calls with the same types, shapes and attributes.

        values, indices = jumar.run_operator("TopK", scores, np.array([5]), outputs=2, axis=-1)

    Args:
        name: ONNX's, after the domain if that is not the default one: "Conv", "ai.jumar.SobelMagnitude".
        inputs: None for an optional one that is left out.
        outputs: How many of them to compute.
        opset: The version of the operator's domain: by default 23 for ONNX's, and 1 for any other.
        attributes: Write a float as a float: `alpha=1.0`.
    """
    if not 1 <= outputs <= 65536:
        raise Error(f"outputs is {outputs}, but must be from 1 to 65536")
    arrays = [None if value is None else dense(value) for value in inputs]
    types = [None if array is None else (array.dtype.name, array.shape) for array in arrays]
    version = opset or (1 if "." in name else _OPSET)
    call = name, version, types, outputs, {key: _plain(value) for key, value in attributes.items()}
    # A kept plan would go on to the seed's next numbers.
    plan = _planned.__wrapped__ if "seed" in attributes else _planned
    return plan(pickle.dumps(call)).run([array for array in arrays if array is not None])


def operator(name: str) -> Callable[[Function], Function]:
    """Makes a NumPy function the operator `name`, for the models that this process loads afterwards.

        @jumar.operator("com.example.Shrink")
        def shrink(x, *, bias=0.5):
            return np.sign(x) * np.maximum(np.abs(x) - bias, 0)

    Positional parameters are the inputs, and keyword-only ones the attributes. The function returns an array, or a
    tuple of them, which must depend on its arguments alone. Decorating again replaces it.

    It is for trying an idea: the function holds the GIL, and the nodes after it are planned one by one.
    """

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        kinds = [parameter.kind for parameter in parameters]
        if inspect.Parameter.VAR_KEYWORD in kinds:
            raise Error(f"{name}: name each attribute as a keyword-only parameter, in place of **")
        inputs = [parameter for parameter in parameters if parameter.kind < parameter.VAR_POSITIONAL]
        attributes = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]

        def call(arrays: list[Array | None], values: dict[str, Any]) -> list[Array]:
            results = function(*arrays, **values)
            return [dense(result) for result in (results if isinstance(results, tuple | list) else [results])]

        least = sum(parameter.default is parameter.empty for parameter in inputs)
        most = None if inspect.Parameter.VAR_POSITIONAL in kinds else len(inputs)
        _native.define_operator(name, least, most, " ".join(attributes), call)
        _planned.cache_clear()
        return function

    return register

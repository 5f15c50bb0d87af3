"""InferenceSession."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jumar._arrays import Array, FilePath
from jumar._model import Model, Port
from jumar._native import Error
from jumar.onnxruntime._options import RunOptions, SessionOptions
from jumar.onnxruntime._values import IOBinding, OrtValue, tensor_type

PROVIDER = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """Jumar keeps only a model's `metadata_props`."""

    custom_metadata_map: dict[str, str]
    description: str = ""
    domain: str = ""
    graph_description: str = ""
    graph_name: str = ""
    producer_name: str = ""
    version: int = 0


def _node_arg(port: Port) -> NodeArg:
    shape = [size if size >= 0 else port.axes[axis] for axis, size in enumerate(port.shape or ())]
    return NodeArg(port.name, tensor_type(port.dtype or "undefined"), shape)


def _load(source: FilePath | bytes, threads: int | None) -> Model:
    if not isinstance(source, bytes):
        return Model(source, threads=threads)
    with os.fdopen(os.memfd_create("model"), "wb") as file:
        file.write(source)
        file.flush()
        return Model(f"/proc/self/fd/{file.fileno()}", threads=threads)


class InferenceSession:
    """A model from a path or from an ONNX file's bytes. Many threads may run one at once."""

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self._sess_options = options = sess_options or SessionOptions()
        if options.optimized_model_filepath:
            raise Error("Jumar cannot write optimized_model_filepath: leave it empty")
        self.set_providers(providers)
        self._jumar = _load(path_or_bytes, options.intra_op_num_threads or None)
        self._dtypes = {port.name: port.dtype for port in self._jumar.inputs}
        self._output_places = {port.name: place for place, port in enumerate(self._jumar.outputs)}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Array]:
        """The outputs of those names, or all. An input is an array of the right type, a list or an OrtValue."""
        if run_options is not None and run_options.terminate:
            raise Error("the run's options say to terminate")
        for name in output_names or ():
            if name not in self._output_places:
                raise Error(f"there is no output {name!r}; the model has {', '.join(map(repr, self._output_places))}")
        outputs = self._jumar.run({name: self._tensor(name, value) for name, value in input_feed.items()})
        return [outputs[self._output_places[name]] for name in output_names] if output_names else outputs

    def _tensor(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return np.array(value, self._dtypes.get(name))
        return value.numpy() if isinstance(value, OrtValue) else value

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, InferenceSession.run(self, output_names, input_dict_ort_values, run_options)))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding._run(lambda names, inputs: InferenceSession.run(self, names, inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return list(map(_node_arg, self._jumar.inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(_node_arg, self._jumar.outputs))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: Jumar takes every weight for a constant, and refuses a run that gives one."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(dict(self._jumar.metadata))

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Any other than the CPU's gives a warning, as in an ONNX Runtime that lacks it."""
        for provider in [providers] if isinstance(providers, str) else providers or ():
            if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
                warnings.warn(f"{name} is not available, so the model runs on the CPU", stacklevel=2)

    def enable_fallback(self) -> None:
        """There is one provider, and nothing to fall back to."""

    def disable_fallback(self) -> None:
        """There is one provider, and nothing to fall back to."""

"""What one sequence carries from run to run of a model."""

from collections.abc import Mapping

from jumar import _native
from jumar._arrays import Array, Tensor
from jumar._model import Arranger, Inputs, Model, Port
from jumar._native import Error


class State:
    """Feeds some of a model's outputs to its next run, as a language model's cache. A model may have many.

    Args:
        model: The model to run.
        links: For each input that is carried, the name of the output that it takes.
        initial: What those inputs are at first, by name.
    """

    inputs: tuple[Port, ...]
    """The model's other inputs, and `outputs` its other outputs."""
    outputs: tuple[Port, ...]

    def __init__(self, model: Model, links: Mapping[str, str], initial: Mapping[str, Tensor]) -> None:
        pairs = [(_place(model.inputs, "input", name), _place(model.outputs, "output", links[name])) for name in links]
        arrays = Arranger([model.inputs[place] for place, _ in pairs], "`initial`")(initial)
        self._engine = _native.State(model._engine, pairs, arrays)
        self.inputs = tuple(port for port in model.inputs if port.name not in links)
        self.outputs = tuple(port for place, port in enumerate(model.outputs) if place not in dict(pairs).values())
        self._arrange = Arranger(self.inputs, "the state")

    def run(self, inputs: Inputs) -> list[Array]:
        """As `Model.run`, with `self.inputs` and `self.outputs`. A run that fails changes nothing."""
        return self._engine.run(self._arrange(inputs))

    def reset(self) -> None:
        """Goes back to the initial values."""
        self._engine.reset()

    def truncate(self, length: int) -> None:
        """Keeps the first `length` places of each tensor, along the axis on which it has grown."""
        self._engine.truncate(length)


def _place(ports: tuple[Port, ...], role: str, name: str) -> int:
    names = [port.name for port in ports]
    if name not in names:
        raise Error(f"the model has no {role} {name!r}; it has {', '.join(map(repr, names))}")
    return names.index(name)

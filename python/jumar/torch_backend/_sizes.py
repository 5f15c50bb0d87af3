"""The sizes that vary between calls. PyTorch describes them as expressions of integers that it passes to the graph."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch

from jumar.torch_backend._lowering import Size, size_of


class Sizes:
    def __init__(self, placeholders: Sequence[Any]) -> None:
        integers = [node for node in placeholders if isinstance(node.meta.get("val"), torch.SymInt)]
        self.nodes = [
            node
            for node in integers
            if isinstance(size_of(node.meta["val"]), sympy.Symbol) and node.meta["val"].node.hint is not None
        ]
        self._symbols = [size_of(node.meta["val"]) for node in self.nodes]
        self._examples = [node.meta["val"].node.hint for node in self.nodes]

    def knows(self, size: Size) -> bool:
        """Not if it depends on a tensor's data."""
        return isinstance(size, int) or bool(size.free_symbols <= set(self._symbols))

    def value(self, size: Size, integers: Sequence[int]) -> int:
        """`integers` has the values of `nodes`."""
        if isinstance(size, int):
            return size
        return int(size.xreplace(dict(zip(self._symbols, map(sympy.Integer, integers), strict=True))))

    def example(self, size: Size) -> int:
        """In the call that is being compiled."""
        return self.value(size, self._examples)

    def memory_order(self, tensor: Any) -> list[int]:
        """The axes from the outermost in memory: 0, 2, 3, 1 for channels last."""
        axes = list(range(tensor.dim()))
        strides = list(map(size_of, tensor.stride()))
        if not all(map(self.knows, strides)):
            return axes
        strides = list(map(self.example, strides))
        real = [strides[axis] for axis in axes if size_of(tensor.shape[axis]) != 1]
        return (
            axes if 0 in real or real == sorted(real, reverse=True) else sorted(axes, key=lambda axis: -strides[axis])
        )

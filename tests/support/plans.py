"""What `jumar inspect` says of a model's plan."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from support.compare import Array
from support.toolkit import Toolkit

# A reference kernel takes some microseconds over this many bytes.
LARGE_BYTES = 4096


def planned_steps(toolkit: Toolkit, model: Path, inputs: Mapping[str, Array]) -> list[dict[str, Any]]:
    """The steps for the shapes of `inputs`, on a CPU that has fast kernels."""
    shapes = ";".join(f"{name}:{','.join(map(str, array.shape))}" for name, array in inputs.items() if array.ndim)
    report = json.loads(
        toolkit.jumar("inspect", model, "--json", *(["--input_shape", shapes] if shapes else [])).stdout
    )
    if report["isa"] == "scalar":
        pytest.skip("only reference kernels run without SIMD")
    return list(report["steps"])


def large_reference_steps(toolkit: Toolkit, model: Path, inputs: Mapping[str, Array]) -> list[str]:
    return [
        f"{step['op']} {step['inputs']} {step['declined']}"
        for step in planned_steps(toolkit, model, inputs)
        if step["tier"] == "reference" and step["bytes"] > LARGE_BYTES
    ]

"""What `jumar doctor` says of this build's back ends."""

import json
from functools import cache
from typing import Any

import pytest

from support.toolkit import Toolkit


@cache
def doctor_report(toolkit: Toolkit) -> dict[str, Any]:
    return dict(json.loads(toolkit.jumar("doctor", "--json").stdout))


def need_backend(toolkit: Toolkit, name: str) -> str:
    """Its version. Skips the test if the back end is absent."""
    (backend,) = (entry for entry in doctor_report(toolkit)["backends"] if entry["name"] == name)
    if backend["status"] == "absent":
        pytest.skip(backend["reason"])
    return str(backend["version"])

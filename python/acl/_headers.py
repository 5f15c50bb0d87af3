"""The table that drives pyACL: the prototypes and structures in the toolkit's own headers, as ctypes has them."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent
# Beside pip's `jumar` package, or in a toolkit's python/site-packages.
_IN_WHEEL = _HERE.parent / "jumar" / "toolkit"
TOOLKIT = _IN_WHEEL if _IN_WHEEL.is_dir() else _HERE.parents[2]

_HEADERS = ["acl", "acl_base", "acl_rt", "acl_mdl", "acl_mdl_aipp", "acl_op", "acl_op_compiler", "ops/acl_cblas"]
_HEADERS += ["ops/acl_dvpp", "ops/acl_dvpp_video"]
_TEXT = re.sub("//.*", "", "".join((TOOLKIT / f"include/acl/{name}.h").read_text("utf-8") for name in _HEADERS))

# What is passed by value.
SCALARS: dict[str, Any] = {
    **{name: getattr(ctypes, f"c_{name}") for name in ("char", "int", "float", "double", "size_t")},
    **{f"{kind}{bits}_t": getattr(ctypes, f"c_{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(re.findall(r"typedef enum[^}]*} (\w+);", _TEXT), ctypes.c_int),
    **dict.fromkeys(re.findall(r"typedef void\* (\w+);", _TEXT), ctypes.c_void_p),
    "aclError": ctypes.c_int,
    "aclFloat16": ctypes.c_uint16,
}
STRUCTURES: dict[str, Any] = {}


@dataclass(frozen=True)
class Declaration:
    name: str
    base: str  # the type without const, stars and brackets
    stars: int
    is_const: bool
    bounds: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Declaration":
        base, *_, name = (word for word in re.findall(r"\w+", text.partition("[")[0]) if word != "const")
        return Declaration(name, base, text.count("*"), "const " in text, tuple(re.findall(r"\[(\w*)\]", text)))

    @property
    def ctype(self) -> Any:
        """Without the brackets."""
        if self.stars == 0:
            return None if self.base == "void" else SCALARS.get(self.base) or STRUCTURES.get(self.base, ctypes.c_void_p)
        return ctypes.c_char_p if (self.base, self.stars) == ("char", 1) else ctypes.c_void_p


@dataclass(frozen=True)
class Prototype:
    function: Declaration  # its name, and the type of its result
    parameters: tuple[Declaration, ...]
    text: str


def _read_structures() -> None:
    constants = dict(re.findall(r"#define (\w+) (\d+)", _TEXT))
    for body, name in re.findall(r"typedef struct \w+ {([^}]*)} (\w+);", _TEXT):
        fields = []
        for field in map(Declaration.parse, body.split(";")[:-1]):
            ctype = field.ctype
            for bound in reversed(field.bounds):
                ctype *= int(constants.get(bound, bound))
            fields.append((field.name, ctype))
        STRUCTURES[name] = type(name, (ctypes.Structure,), {"_fields_": fields})


def prototypes() -> Iterator[Prototype]:
    for head, rest in re.findall(r"^ACL_FUNC_VISIBILITY ([^(]+)\(([^)]*)\)", _TEXT, re.MULTILINE):
        parameters = tuple(Declaration.parse(text) for text in rest.split(",") if text.strip() not in ("void", "..."))
        yield Prototype(Declaration.parse(head), parameters, " ".join(f"{head}({rest})".split()))


_read_structures()

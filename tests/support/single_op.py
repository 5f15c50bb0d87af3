"""Single operators through libascendcl, with NumPy arrays as operands. It needs nothing but NumPy."""

import ctypes
import json
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TYPES = {"f4": 0, "f2": 1, "i1": 2, "i4": 3, "u1": 4, "i2": 6, "u2": 7, "u4": 8, "i8": 9, "u8": 10, "f8": 11, "b1": 12}
FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "HWCN": 16, "NDHWC": 27, "NCDHW": 30}
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2

Pointer = ctypes.c_void_p
Size = ctypes.c_size_t


class AclError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Operand:
    """An input, or what an output must look like. `dims` replaces the array's shape in the description."""

    array: Array
    format: str = "ND"
    place: str = "device"  # or "host", or "constant"
    dims: Sequence[int] | None = None


Operands = Sequence[Array | Operand | None]


def as_operands(items: Operands) -> list[Operand | None]:
    return [item if item is None or isinstance(item, Operand) else Operand(np.asarray(item)) for item in items]


def type_code(dtype: np.dtype[Any]) -> int:
    return TYPES[dtype.str[1:]]


def array_of(kind: Any, values: Sequence[Any]) -> Any:
    return (kind * len(values))(*values)


class Device:
    """Device 0 and a stream. Everything that a `with device.scope()` block makes is released at its end."""

    def __init__(self, prefix: Path, journal: Path | None = None) -> None:
        self.journal = journal  # a folder that gets each call as a list for atc, as seeds for the fuzzer
        self.library = ctypes.CDLL(str(prefix / "lib64" / "libascendcl.so"))
        self.library.aclGetRecentErrMsg.restype = ctypes.c_char_p
        self.library.aclGetTensorDescDim.restype = ctypes.c_int64
        self.cleanup = ExitStack()
        self.stream = Pointer()
        self.call("aclrtSetDevice", 0)
        self.call("aclrtCreateStream", ctypes.byref(self.stream))

    def close(self) -> None:
        self.call("aclrtDestroyStream", self.stream)
        self.call("aclrtResetDevice", 0)

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.library, function)(*arguments):
            raise AclError(status, self.library.aclGetRecentErrMsg().decode())

    @contextmanager
    def scope(self) -> Iterator[None]:
        with self.cleanup:
            yield

    def make(self, create: str, destroy: str, *arguments: Any) -> Pointer:
        getattr(self.library, create).restype = Pointer
        made = Pointer(getattr(self.library, create)(*arguments))
        assert made, self.library.aclGetRecentErrMsg()
        self.cleanup.callback(getattr(self.library, destroy), made)
        return made

    def upload(self, array: Array) -> Pointer:
        address = Pointer()
        size = Size(array.nbytes)
        self.call("aclrtMalloc", ctypes.byref(address), Size(array.nbytes or 1), 0)
        self.cleanup.callback(self.library.aclrtFree, address)
        self.call("aclrtMemcpy", address, size, array.tobytes(), size, HOST_TO_DEVICE)
        return address

    def download(self, address: Pointer, dtype: np.dtype[Any], shape: Sequence[int]) -> Array:
        self.call("aclrtSynchronizeStream", self.stream)
        array = np.empty(shape, dtype)
        size = Size(array.nbytes)
        self.call("aclrtMemcpy", Pointer(array.ctypes.data), size, address, size, DEVICE_TO_HOST)
        return array

    def buffer(self, address: Any, size: int) -> Pointer:
        return self.make("aclCreateDataBuffer", "aclDestroyDataBuffer", address, Size(size))

    def describe(self, operand: Operand | None) -> Pointer:
        if operand is None:
            return self.make("aclCreateTensorDesc", "aclDestroyTensorDesc", -1, 0, None, -1)
        array = operand.array
        dims = array_of(ctypes.c_int64, array.shape if operand.dims is None else operand.dims)
        arguments = type_code(array.dtype), len(dims), dims, FORMATS[operand.format]
        desc = self.make("aclCreateTensorDesc", "aclDestroyTensorDesc", *arguments)
        if operand.place == "constant":
            self.call("aclSetTensorConst", desc, array.tobytes(), Size(array.nbytes))
        elif operand.place == "host":
            self.call("aclSetTensorPlaceMent", desc, 1)
        return desc

    def shape_of(self, desc: Pointer) -> list[int]:
        rank = self.library.aclGetTensorDescNumDims(desc)
        return [self.library.aclGetTensorDescDim(desc, Size(axis)) for axis in range(rank)]

    def attributes(self, values: dict[str, Any]) -> Pointer:
        attr = self.make("aclopCreateAttr", "aclopDestroyAttr")
        for name, value in values.items():
            kind, *arguments = attribute_arguments(value)
            self.call(f"aclopSetAttr{kind}", attr, name.encode(), *arguments)
        return attr

    def feed(self, operand: Operand | None) -> Pointer:
        if operand is None or operand.place == "constant":
            return self.buffer(None, 0)
        if operand.place == "host":
            copy = np.array(operand.array, order="C")
            self.cleanup.callback(lambda: copy)  # keeps it alive
            return self.buffer(Pointer(copy.ctypes.data), copy.nbytes)
        return self.buffer(self.upload(operand.array), operand.array.nbytes)

    def run(self, op: str, inputs: Operands, like: Operands, /, **attributes: Any) -> list[Array]:
        """The results of aclopExecuteV2, in the shapes that their descriptions have afterwards. None is left out."""
        sources, targets = as_operands(inputs), as_operands(like)
        if self.journal:
            text = op_list(op, sources, targets, attributes)
            (self.journal / f"{hash(text)}.json").write_text(text)
        with self.scope():
            sizes = [target.array.nbytes if target else 0 for target in targets]
            room = [self.upload(np.full(size, 0xA5, np.uint8)) for size in sizes]
            descs = [self.describe(target) for target in targets]
            self.call(
                "aclopExecuteV2",
                op.encode(),
                len(sources),
                array_of(Pointer, [self.describe(source) for source in sources]),
                array_of(Pointer, [self.feed(source) for source in sources]),
                len(targets),
                array_of(Pointer, descs),
                array_of(Pointer, list(map(self.buffer, room, sizes))),
                self.attributes(attributes),
                self.stream,
            )
            return [
                self.download(address, target.array.dtype, self.shape_of(desc))
                for address, target, desc in zip(room, targets, descs, strict=True)
                if target
            ]


def op_list(op: str, inputs: list[Operand | None], outputs: list[Operand | None], attributes: dict[str, Any]) -> str:
    """Short lists of integers become constants."""

    def entry(operand: Operand | None, may_be_constant: bool) -> dict[str, Any]:
        if operand is None:
            return {"format": "RESERVED", "shape": [], "type": "UNDEFINED"}
        array = operand.array
        is_constant = may_be_constant and array.dtype.kind == "i" and array.size <= 8
        value = {"is_const": True, "const_value": array.ravel().tolist()} if is_constant else {}
        return {"format": operand.format, "shape": array.shape, "type": array.dtype.name, **value}

    kinds = {name: re.sub(r"\B(?=[A-Z])", "_", attribute_arguments(value)[0]) for name, value in attributes.items()}
    listed = {
        "op": op,
        "input_desc": [entry(operand, index > 0) for index, operand in enumerate(inputs)],
        "output_desc": [entry(operand, False) for operand in outputs],
        "attr": [{"name": name, "type": kinds[name].lower(), "value": value} for name, value in attributes.items()],
    }
    return json.dumps([listed], default=str, separators=(",", ":"))


def attribute_arguments(value: Any) -> tuple[Any, ...]:
    """The end of the setter's name, and what it takes after the attribute's."""
    match value:
        case bool():
            return "Bool", value
        case int():
            return "Int", ctypes.c_int64(value)
        case float():
            return "Float", ctypes.c_float(value)
        case str():
            return "String", value.encode()
        case np.dtype():
            return "DataType", type_code(value)
        case [float(), *_]:
            return "ListFloat", len(value), array_of(ctypes.c_float, value)
        case [str(), *_]:
            return "ListString", len(value), array_of(ctypes.c_char_p, [text.encode() for text in value])
        case [list(), *_]:
            rows = array_of(ctypes.POINTER(ctypes.c_int64), [array_of(ctypes.c_int64, row) for row in value])
            return "ListListInt", len(value), array_of(ctypes.c_int, [len(row) for row in value]), rows
    return "ListInt", len(value), array_of(ctypes.c_int64, value)


def in_new_process(prefix: Path, script: str, env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """For variables that the library reads once. The script sees this module's names, and a `device`."""
    program = f"from single_op import *\ndevice = Device(Path({str(prefix)!r}))\n{textwrap.dedent(script)}"
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), **env}
    result = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result

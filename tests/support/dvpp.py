"""Calls the DVPP picture functions as a program would, and lays pictures out in their formats with NumPy."""

from collections.abc import Sequence
from ctypes import CDLL, byref, c_char_p, c_double, c_int32, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from support.compare import Array

# The numbers of acldvppPixelFormat.
FORMATS = dict(zip(
    ["grey", "NV12", "NV21", "NV16", "NV61", "NV24", "NV42", "YUYV", "UYVY", "YVYU", "VYUY", "YUV", "RGB", "BGR",
     "ARGB", "ABGR", "RGBA", "BGRA", "UV440", "VU440", "own"],
    [*range(18), 1000, 1001, 10000],
    strict=True,
))  # fmt: skip
# The order of the chroma, and how many columns and rows share it.
SEMI_PLANAR = {
    "NV12": ("UV", 2, 2), "NV21": ("VU", 2, 2), "NV16": ("UV", 2, 1), "NV61": ("VU", 2, 1),
    "NV24": ("UV", 1, 1), "NV42": ("VU", 1, 1), "UV440": ("UV", 1, 2), "VU440": ("VU", 1, 2),
}  # fmt: skip
PACKED_422 = ("YUYV", "UYVY", "YVYU", "VYUY")
UNTOUCHED = 0xA5
TO_DEVICE, TO_HOST = 1, 2

Components = dict[str, Array]


class AclError(Exception):
    pass


@dataclass(frozen=True)
class Layout:
    name: str
    width: int
    height: int
    stride: int
    rows: int

    @staticmethod
    def aligned(name: str, width: int, height: int) -> "Layout":
        pixel = 1 if name == "grey" or name in SEMI_PLANAR else 2 if name in PACKED_422 else len(name)
        return Layout(name, width, height, -(-width // 16) * 16 * pixel, height + height % 2)

    @property
    def size(self) -> int:
        if self.name not in SEMI_PLANAR:
            return self.stride * self.rows
        _, across, down = SEMI_PLANAR[self.name]
        return self.stride * self.rows + self.stride * 2 // across * -(-self.rows // down)

    def components(self, buffer: Array) -> Components:
        """Views of the samples in a buffer, by their letter."""
        first = buffer[: self.stride * self.rows].reshape(self.rows, self.stride)[: self.height]
        if self.name == "grey":
            return {"Y": first[:, : self.width]}
        if self.name in SEMI_PLANAR:
            order, across, down = SEMI_PLANAR[self.name]
            pairs = buffer[self.stride * self.rows : self.size].reshape(-1, self.stride * 2 // across)
            pairs = pairs[: -(-self.height // down), : -(-self.width // across) * 2]
            return {"Y": first[:, : self.width], order[0]: pairs[:, 0::2], order[1]: pairs[:, 1::2]}
        if self.name in PACKED_422:
            chroma = {c: first[:, self.name.index(c) :: 4][:, : -(-self.width // 2)] for c in "UV"}
            return {"Y": first[:, self.name.index("Y") :: 2][:, : self.width], **chroma}
        return {c: first[:, at :: len(self.name)][:, : self.width] for at, c in enumerate(self.name)}


class Dvpp:
    """A device with a stream and a channel. It keeps what it creates until `close`."""

    def __init__(self, prefix: Path) -> None:
        self.library = CDLL(str(prefix / "lib64" / "libascendcl.so"))
        self.library.aclGetRecentErrMsg.restype = c_char_p
        self.made: list[tuple[str, c_void_p]] = []
        self.check(self.library.aclInit(None))
        self.check(self.library.aclrtSetDevice(0))
        self.stream = c_void_p()
        self.check(self.library.aclrtCreateStream(byref(self.stream)))
        self.channel = self.open_channel()

    def close(self) -> None:
        self.check(self.library.aclrtDestroyStream(self.stream))
        for function, handle in reversed(self.made):
            self.call(function, handle)
        self.check(self.library.aclrtResetDevice(0))
        self.check(self.library.aclFinalize())

    def check(self, status: int) -> None:
        if status != 0:
            raise AclError(f"{status}: {self.library.aclGetRecentErrMsg().decode()}")

    def call(self, function: str, *arguments: Any) -> None:
        self.check(getattr(self.library, "acldvpp" + function)(*arguments))

    def get(self, function: str, *arguments: Any, kind: Any = c_uint32) -> Any:
        getter = getattr(self.library, "acldvpp" + function)
        getter.restype = kind
        return getter(*arguments)

    def run(self, function: str, *arguments: Any, channel: c_void_p | None = None) -> None:
        self.call(function + "Async", channel or self.channel, *arguments, self.stream)
        self.check(self.library.aclrtSynchronizeStream(self.stream))

    def create(self, noun: str, *arguments: int, **fields: Any) -> c_void_p:
        handle = c_void_p(self.get("Create" + noun, *arguments, kind=c_void_p))
        self.made.append(("Destroy" + noun, handle))
        for field, value in fields.items():
            self.call(f"Set{noun}{field}", handle, value)
        return handle

    def open_channel(self, matrix: int = 0, **fields: Any) -> c_void_p:
        channel = self.create("ChannelDesc", **fields)
        self.call("SetChannelDescParam", channel, 0, c_size_t(4), byref(c_uint32(matrix)))
        self.call("CreateChannel", channel)
        self.made.append(("DestroyChannel", channel))
        return channel

    def region(self, left: int, top: int, width: int, height: int) -> c_void_p:
        return self.create("RoiConfig", left, left + width - 1, top, top + height - 1)

    def border(self, kind: int, sides: Sequence[int], colour: Sequence[int] = ()) -> c_void_p:
        top, bottom, left, right = sides
        config = self.create("BorderConfig", BorderType=kind, Top=top, Bottom=bottom, Left=left, Right=right)
        for index, value in enumerate(colour):
            self.call("SetBorderConfigValue", config, index, c_double(value))
        return config

    def upload(self, content: bytes) -> c_void_p:
        address, size = c_void_p(), c_size_t(len(content))
        self.call("Malloc", byref(address), size)
        self.made.append(("Free", address))
        self.check(self.library.aclrtMemcpy(address, size, content, size, TO_DEVICE))
        return address

    def download(self, address: c_void_p, count: int) -> Array:
        array, size = np.empty(count, np.uint8), c_size_t(count)
        self.check(self.library.aclrtMemcpy(c_void_p(array.ctypes.data), size, address, size, TO_HOST))
        return array

    def picture(self, layout: Layout, content: Components | None = None, desc: c_void_p | None = None) -> c_void_p:
        buffer = np.full(layout.size, UNTOUCHED, np.uint8)
        if content:
            for letter, view in layout.components(buffer).items():
                view[...] = content[letter]
        desc = desc or self.create("PicDesc")
        fields = {"Data": self.upload(buffer.tobytes()), "Size": layout.size, "Format": FORMATS[layout.name]}
        fields |= {"Width": layout.width, "Height": layout.height, "WidthStride": layout.stride}
        for field, value in {**fields, "HeightStride": layout.rows}.items():
            self.call("SetPicDesc" + field, desc, value)
        return desc

    def batch(self, pictures: Sequence[tuple[Layout, Components | None]]) -> tuple[c_void_p, list[c_void_p]]:
        batch = self.create("BatchPicDesc", len(pictures))
        descs = [c_void_p(self.get("GetPicDesc", batch, index, kind=c_void_p)) for index in range(len(pictures))]
        return batch, [self.picture(*picture, desc) for picture, desc in zip(pictures, descs, strict=True)]

    def layout(self, desc: c_void_p) -> Layout:
        fields = ("Format", "Width", "Height", "WidthStride", "HeightStride")
        number, *sizes = (self.get("GetPicDesc" + field, desc) for field in fields)
        return Layout(next(name for name in FORMATS if FORMATS[name] == number), *sizes)

    def buffer(self, desc: c_void_p) -> Array:
        return self.download(
            c_void_p(self.get("GetPicDescData", desc, kind=c_void_p)), self.get("GetPicDescSize", desc)
        )

    def read(self, desc: c_void_p) -> Components:
        return self.layout(desc).components(self.buffer(desc))

    def info(self, codec: str, file: bytes) -> tuple[int, int, int]:
        width, height, components = c_uint32(), c_uint32(), c_int32()
        self.call(codec + "GetImageInfo", file, len(file), byref(width), byref(height), byref(components))
        return width.value, height.value, components.value

    def decode(self, codec: str, file: bytes, name: str, **fields: int) -> c_void_p:
        """Sets only the data, the size and the format, unless `fields` has more."""
        size = c_uint32(fields.pop("Size", 0))
        if not size:
            self.call(codec + "PredictDecSize", file, len(file), FORMATS[name], byref(size))
        desc = self.create("PicDesc", Data=self.upload(bytes(size.value)), Size=size, Format=FORMATS[name], **fields)
        self.run(codec + "Decode", self.upload(file), len(file), desc)
        return desc

    def encode(self, desc: c_void_p, level: int, room: int = 0) -> bytes:
        config, size = self.create("JpegeConfig", Level=level), c_uint32(room)
        if not room:
            self.call("JpegPredictEncSize", desc, config, byref(size))
        address = self.upload(bytes(size.value))
        self.run("JpegEncode", desc, address, byref(size), config)
        return self.download(address, size.value).tobytes()

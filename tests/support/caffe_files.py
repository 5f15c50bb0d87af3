"""Writes small Caffe models."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from support.compare import Array
from tools.models.caffe import encode_blob, encode_field, encode_varint

Weights = Mapping[str, Sequence[Array]]


def legacy_blob(array: Array) -> bytes:
    """With num, channels, height and width for its shape."""
    sizes = (1,) * (4 - array.ndim) + array.shape
    shape = b"".join(encode_varint(number << 3) + encode_varint(size) for number, size in enumerate(sizes, 1))
    return shape + encode_field(5, array.astype("<f4").tobytes())


def double_blob(array: Array) -> bytes:
    return encode_field(7, encode_field(1, b"".join(map(encode_varint, array.shape)))) + encode_field(
        8, array.astype("<f8").tobytes()
    )


def caffemodel(weights: Weights, old_layers: bool = False, blob: Callable[[Array], bytes] = encode_blob) -> bytes:
    layer_field, name_field, blob_field = (2, 4, 6) if old_layers else (100, 1, 7)
    return encode_field(1, b"net") + b"".join(
        encode_field(
            layer_field,
            encode_field(name_field, name.encode()) + b"".join(encode_field(blob_field, blob(b)) for b in blobs),
        )
        for name, blobs in weights.items()
    )


def write_caffe(folder: Path, text: str, weights: Weights | None = None) -> Path:
    """Writes net.prototxt and net.caffemodel, and returns the former."""
    (folder / "net.caffemodel").write_bytes(caffemodel(weights or {}))
    (folder / "net.prototxt").write_text(text, encoding="utf-8")
    return folder / "net.prototxt"


def caffe_input(name: str, shape: Sequence[int]) -> str:
    return f'input: "{name}" input_shape {{ {" ".join(f"dim: {size}" for size in shape)} }}\n'


def caffe_layer(kind: str, settings: str = "", bottoms: str = "x", tops: str = "y", name: str = "it") -> str:
    """One line. `bottoms` and `tops` are names split by spaces."""
    blobs = [f'bottom: "{bottom}"' for bottom in bottoms.split()] + [f'top: "{top}"' for top in tops.split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(blobs)} {settings} }}\n'

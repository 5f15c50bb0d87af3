"""Rewrites an ONNX ResNet as the Caffe model that the classic AscendCL samples expect.

The input `data` is BGR from 0 to 255 less the mean, and the output is `prob`.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tools.models.builder import Array
from tools.models.resnet import IMAGENET_STD


def resnet_as_caffe(model: onnx.ModelProto) -> tuple[str, bytes]:
    """The prototxt and the caffemodel."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    net = _Net([dimension.dim_value for dimension in graph.input[0].type.tensor_type.shape.dim])
    blobs = {graph.input[0].name: "data"}
    deferred_strides: dict[str, int] = {}
    for node in graph.node:
        name = node.name.replace(".", "_")
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        bottoms = [blobs[value] for value in node.input if value in blobs]
        weights = [constants[value] for value in node.input if value in constants]
        top = bottoms[0] if node.op_type in ("BatchNormalization", "Relu", "Flatten") else name
        match node.op_type:
            case "Conv":
                kernels = _for_bgr_bytes(weights[0]) if bottoms == ["data"] else weights[0]
                stride = attributes["strides"][0] * deferred_strides.get(bottoms[0], 1)
                sizes = f"kernel_size: {kernels.shape[-1]} pad: {attributes['pads'][0]} stride: {stride}"
                settings = f"convolution_param {{ num_output: {len(kernels)} {sizes} bias_term: false }}"
                net.add(name, "Convolution", bottoms, top, settings, [kernels])
            case "BatchNormalization":
                scale, bias, mean, variance = weights
                settings = f"batch_norm_param {{ use_global_stats: true eps: {attributes['epsilon']:g} }}"
                net.add(name, "BatchNorm", bottoms, top, settings, [mean, variance, np.ones(1)])
                net.add(f"{name}_scale", "Scale", bottoms, top, "scale_param { bias_term: true }", [scale, bias])
            case "Relu":
                net.add(name, "ReLU", bottoms, top)
            case "Add":
                net.add(name, "Eltwise", bottoms, top)
            case "MaxPool":
                # Caffe rounds pooling sizes up, which would give 57x57 here, and its dialects disagree on how to
                # ask otherwise. So pool at every position; the 1x1 convolutions that follow take the stride.
                deferred_strides[top] = attributes["strides"][0]
                sizes = f"kernel_size: {attributes['kernel_shape'][0]} pad: {attributes['pads'][0]} stride: 1"
                net.add(name, "Pooling", bottoms, top, f"pooling_param {{ pool: MAX {sizes} }}")
            case "GlobalAveragePool":
                net.add(name, "Pooling", bottoms, top, "pooling_param { pool: AVE global_pooling: true }")
            case "Flatten":
                pass  # InnerProduct flattens.
            case "Gemm":
                settings = f"inner_product_param {{ num_output: {len(weights[0])} }}"
                net.add(name, "InnerProduct", bottoms, top, settings, weights)
            case other:
                raise ValueError(f"{other} is not an operator of a ResNet")
        blobs[node.output[0]] = top
    net.add("prob", "Softmax", [blobs[graph.output[0].name]], "prob")
    return "\n".join(net.lines) + "\n", b"".join(net.records)


def _for_bgr_bytes(kernels: Array) -> Array:
    """Moves the division by 255 and by the deviation, and the channel order, into the first convolution."""
    return np.asarray(kernels / (255 * np.reshape(IMAGENET_STD, (1, 3, 1, 1))))[:, ::-1]


class _Net:
    """A NetParameter, as text without weights and as protobuf's wire format with them."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.lines = ['name: "ResNet"', 'input: "data"', *(f"input_dim: {size}" for size in shape)]
        self.records = [encode_field(1, b"ResNet")]

    def add(
        self, name: str, kind: str, bottoms: Sequence[str], top: str, settings: str = "", blobs: Sequence[Array] = ()
    ) -> None:
        fields = [f'name: "{name}"', f'type: "{kind}"', *(f'bottom: "{bottom}"' for bottom in bottoms), f'top: "{top}"']
        self.lines += ["layer {", *(f"  {line}" for line in [*fields, settings] if line), "}"]
        layer = (
            encode_field(1, name.encode())
            + encode_field(2, kind.encode())
            + b"".join(encode_field(7, encode_blob(b)) for b in blobs)
        )
        self.records.append(encode_field(100, layer))


def encode_blob(array: Array) -> bytes:
    shape = encode_field(1, b"".join(map(encode_varint, array.shape)))
    return encode_field(5, array.astype("<f4").tobytes()) + encode_field(7, shape)


def encode_field(number: int, content: bytes) -> bytes:
    length_delimited = 2
    return encode_varint(number << 3 | length_delimited) + encode_varint(len(content)) + content


def encode_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_varint(value >> 7)

"""Each layer against OpenCV, or against Caffe's formula where OpenCV lacks the layer or departs from Caffe."""

import json
import re

import numpy as np
import pytest

from support import assert_close, assert_outputs_close, run_opencv
from support.caffe_files import caffe_input, caffe_layer, caffemodel, write_caffe

X = (2, 6, 9, 8)


def case(kind, settings="", weights=(), inputs=(X,), tops=1, formula=None):
    block = {"InnerProduct": "inner_product", "BatchNorm": "batch_norm", "ShuffleChannel": "shuffle_channel"}
    block["Normalize"] = "norm"
    name = "convolution" if "onvolution" in kind else block.get(kind, kind.lower())
    text = f"{name}_param {{ {settings} }}" if settings else ""
    return pytest.param(kind, text, weights, inputs, tops, formula, id=f"{kind} {settings}".strip())


def depthwise(x, weights):
    return x * weights.reshape(1, -1, 1, 1)


def batch_statistics(x):
    return (x - x.mean((0, 2, 3), keepdims=True)) / np.sqrt(x.var((0, 2, 3), keepdims=True) + 1e-5)


def largest_of_each_item(x):
    flat = x.reshape(2, -1)
    indices = np.argsort(-flat)[:, :3]
    return np.stack([indices, np.take_along_axis(flat, indices, 1)], 1)[..., None]


def aligned_bilinear(x, *size):
    for axis, count in enumerate(size, 2):
        known = np.arange(x.shape[axis])
        x = np.apply_along_axis(lambda row, k=known, n=count: np.interp(np.linspace(0, k[-1], n), k, row), axis, x)
    return x


def enlarged(x, rows, columns):
    return x.repeat(rows, 2).repeat(columns, 3)


ONE_BY_ONE = "num_output: 6 kernel_size: 1 bias_term: false"
CASES = [
    case("Convolution", "num_output: 4 kernel_size: 3 pad: 1 stride: 2", [(4, 6, 3, 3), (4,)]),
    case("Convolution", "num_output: 4 kernel_size: 3 dilation: 2 group: 2 bias_term: false", [(4, 3, 3, 3)]),
    case("Convolution", "num_output: 1 kernel_h: 3 kernel_w: 1 pad_h: 1 pad_w: 0", [(1, 6, 3, 1), (1,)]),
    case("Convolution", "num_output: 2 kernel_size: [1, 3] stride_h: 2 stride_w: 1", [(2, 6, 1, 3), (2,)]),
    case("Convolution", "num_output: 2 kernel_size: [3, 3, 3]", [(2, 3, 3, 3, 3), (2,)], [(1, 3, 4, 5, 6)]),
    case("ConvolutionDepthwise", ONE_BY_ONE, [(6, 1, 1, 1)], formula=depthwise),
    case("DepthwiseConvolution", ONE_BY_ONE + " group: 6", [(6, 1, 1, 1)], formula=depthwise),
    case("Deconvolution", "num_output: 4 kernel_size: 4 stride: 2 pad: 1", [(6, 4, 4, 4), (4,)]),
    case("Deconvolution", "num_output: 6 kernel_size: 2 stride: 2 group: 6 bias_term: false", [(6, 1, 2, 2)]),
    *(
        case("Pooling", f"pool: {method} {window}")
        for method in ("MAX", "AVE")
        for window in (
            "kernel_size: 3 stride: 2",
            "kernel_size: 3 stride: 2 pad: 1",
            "kernel_size: 2 stride: 2 pad: 1",
            "kernel_size: 3 stride: 3 pad: 2",
            "kernel_h: 2 kernel_w: 3 stride_h: 2 stride_w: 1 pad_h: 0 pad_w: 1",
            "kernel_size: 3 stride: 2 pad: 1 ceil_mode: false",
            "global_pooling: true",
        )
    ),
    case("Pooling", "kernel_size: 1 stride: 2 round_mode: FLOOR", formula=lambda x: x[:, :, ::2, ::2]),
    case("InnerProduct", "num_output: 5", [(5, 432), (5,)]),
    case("InnerProduct", "num_output: 5 axis: 2", [(5, 72), (5,)]),
    case(
        "InnerProduct",
        "num_output: 5 transpose: true bias_term: false",
        [(432, 5)],
        formula=lambda x, w: x.reshape(2, -1) @ w,
    ),
    case("BatchNorm", "eps: 0.01", [(6,), (6,), (1,)]),
    case("BatchNorm", "use_global_stats: false", formula=batch_statistics),
    case("Scale", "bias_term: true", [(6,), (6,)]),
    case("Scale", "axis: 1 num_axes: 2", [(6, 9)], formula=lambda x, w: x * w[..., None]),
    case("Scale", "axis: 0", inputs=[X, (2, 6)]),
    case("Scale", "axis: 0 num_axes: 2", inputs=[X, (2, 6, 1, 1)], formula=np.multiply),
    case("Scale", "num_axes: 0", [()], formula=np.multiply),
    case("Bias", "axis: 1", [(6,)], formula=lambda x, b: x + b.reshape(6, 1, 1)),
    case("Bias", "axis: 2", inputs=[X, (9, 8)], formula=np.add),
    case("ReLU"),
    case("ReLU", "negative_slope: 0.1"),
    case("ReLU6"),
    case("PReLU", "", [(6,)]),
    case("PReLU", "channel_shared: true", [(1,)]),
    case("ELU", "alpha: 0.5"),
    case("Sigmoid"),
    case("TanH"),
    case("AbsVal"),
    case("BNLL"),
    case("Power", "power: 2 scale: 0.5 shift: -1"),
    case("Power", "scale: -1"),
    case("Exp", "base: 2 scale: 0.5 shift: 1"),
    case("Log", "base: 10 scale: 0.5 shift: 20", formula=lambda x: np.log10(20 + x / 2)),
    case("Clip", "min: -1 max: 2", formula=lambda x: x.clip(-1, 2)),
    case("Swish", "beta: 2", formula=lambda x: x / (1 + np.exp(-2 * x))),
    case("Threshold", "threshold: 0.5", formula=lambda x: x > 0.5),
    case("Dropout", "dropout_ratio: 0.3"),
    case("Dropout", "dropout_ratio: 0.3 scale_train: false"),
    case("LRN", "local_size: 3 alpha: 0.1 beta: 0.6"),
    case("LRN", "local_size: 1 k: 2", formula=lambda x: x * (2 + x * x) ** -0.75),
    case("LRN", "local_size: 3 alpha: 0.1 norm_region: WITHIN_CHANNEL"),
    case("MVN"),
    case("MVN", "across_channels: true normalize_variance: false"),
    case("Normalize", "across_spatial: false channel_shared: false", [(6,)]),
    case("Normalize", "across_spatial: true", [(1,)]),
    case("Softmax"),
    case("Softmax", "axis: -1"),
    case("Eltwise", inputs=[X, X, X]),
    case("Eltwise", "coeff: 0.5 coeff: -1", inputs=[X, X]),
    case("Eltwise", "operation: PROD", inputs=[X, X]),
    case("Eltwise", "operation: MAX", inputs=[X, X]),
    case("Reduction", "axis: 2 operation: SUMSQ coeff: 2", formula=lambda x: 2 * (x * x).sum((2, 3))),
    case("Reduction", "axis: 1 operation: ASUM", formula=lambda x: abs(x).sum((1, 2, 3))),
    case("Reduction", "axis: -1 operation: MEAN", formula=lambda x: x.mean(-1)),
    case("Reduction", formula=lambda x: x.sum(dtype=np.float64)),
    case("ArgMax", "axis: 1", formula=lambda x: x.argmax(1, keepdims=True)),
    case("ArgMax", "axis: 1 top_k: 2 out_max_val: true", formula=lambda x: -np.sort(-x, 1)[:, :2]),
    case("ArgMax", "top_k: 3 out_max_val: true", formula=largest_of_each_item),
    case("Concat", inputs=[X, (2, 3, 9, 8)]),
    case("Concat", "concat_dim: 2", inputs=[X, X], formula=lambda *both: np.concatenate(both, 2)),
    case("Slice", tops=3),
    case("Slice", "axis: 2 slice_point: 2 slice_point: 7", tops=3),
    case("Split", tops=2),
    case("Flatten"),
    case("Flatten", "axis: 1 end_axis: 2"),
    case("Reshape", "shape { dim: 0 dim: -1 dim: 4 }"),
    case("Reshape", "shape { dim: 3 dim: 3 } axis: 2 num_axes: 1"),
    case("Reshape", "shape { dim: 1 } axis: -1 num_axes: 0", formula=lambda x: x[..., None]),
    case("Permute", "order: 0 order: 2 order: 3 order: 1"),
    case("Permute", "order: 0 order: 3", formula=lambda x: x.transpose(0, 3, 1, 2)),
    case("Crop", "offset: 2", inputs=[X, (2, 1, 5, 4)]),
    case("Crop", "axis: 1 offset: 1 offset: 0 offset: 3", inputs=[X, (2, 2, 5, 4)]),
    case("Tile", "axis: 2 tiles: 3", formula=lambda x: np.tile(x, (1, 1, 3, 1))),
    case("ShuffleChannel", "group: 2", formula=lambda x: x[:, [0, 3, 1, 4, 2, 5]]),
    case("Upsample", "scale: 3", formula=lambda x: enlarged(x, 3, 3)),
    case("Upsample", "scale: 1 stride: 2", formula=lambda x: enlarged(x, 2, 2)),
    case("Upsample", "scale: 0.5 stride_h: 7 stride_w: 1", formula=lambda x: enlarged(x, 7, 1) / 2),
    case("Interp", "height: 13 width: 5", formula=lambda x: aligned_bilinear(x, 13, 5)),
    case("Interp", "zoom_factor: 2", formula=lambda x: aligned_bilinear(x, 17, 15)),
    case("Interp", "shrink_factor: 2 pad_beg: -1", formula=lambda x: aligned_bilinear(x[:, :, 1:, 1:], 4, 4)),
    case("Interp", inputs=[X, (2, 1, 4, 11)], formula=lambda x, _: aligned_bilinear(x, 4, 11)),
]


@pytest.mark.parametrize(("kind", "settings", "weight_shapes", "input_shapes", "top_count", "formula"), CASES)
def test_layer(toolkit, tmp_path, kind, settings, weight_shapes, input_shapes, top_count, formula):
    random = np.random.default_rng(1)
    inputs = {f"x{n}": random.normal(0, 3, shape).astype(np.float32) for n, shape in enumerate(input_shapes)}
    weights = [random.uniform(0.1, 2, shape).astype(np.float32) for shape in weight_shapes]
    tops = [f"y{n}" for n in range(top_count)]
    text = "".join(caffe_input(name, x.shape) for name, x in inputs.items())
    text += caffe_layer(kind, settings, " ".join(inputs), " ".join(tops))
    # OpenCV gives one output for each last layer.
    text += "".join(caffe_layer("Split", "", top, f"copy_{top}", f"copy_{top}") for top in tops)
    model = write_caffe(tmp_path, text, {"it": weights})
    expected = [np.asarray(formula(*inputs.values(), *weights), np.float32)] if formula else run_opencv(model, inputs)
    assert_outputs_close(toolkit.run(model, inputs), expected, 1e-5)


def test_pooling_rounds_up(toolkit, tmp_path):
    pooling = caffe_layer("Pooling", "pooling_param { kernel_size: 3 stride: 2 pad: 1 }")
    model = write_caffe(tmp_path, caffe_input("x", (1, 1, 112, 112)) + pooling)
    assert toolkit.run(model, {"x": np.zeros((1, 1, 112, 112), np.float32)})[0].shape == (1, 1, 57, 57)


@pytest.mark.parametrize(("count", "expected"), [(1, [3]), (3, [3, 1, 2])])
def test_argmax_prefers_the_last_of_equals(toolkit, tmp_path, count, expected):
    model = write_caffe(
        tmp_path, caffe_input("x", (1, 4)) + caffe_layer("ArgMax", f"argmax_param {{ top_k: {count} }}")
    )
    assert toolkit.run(model, {"x": np.float32([[0, 5, 0, 5]])})[0].tolist() == [[expected]]


UPSAMPLED_CHANNELS = {"mobilenet-yolo/yoloface-500k-v2": {"layer74-upsample": 72, "layer86-upsample": 48}}


@pytest.mark.parametrize(
    "name",
    [
        "mtcnn/det1",
        "mtcnn/det2",
        "mtcnn/det3",
        "ultraface/RFB-320",
        "mobilenet-yolo/yoloface-50k",
        "mobilenet-yolo/yoloface-500k-v2",
    ],
)
def test_trained_net(toolkit, corpus, tmp_path, name):
    model = corpus / "caffe" / f"{name}.prototxt"
    ports = json.loads(toolkit.jumar("inspect", model, "--json").stdout)
    [port] = ports["inputs"]
    inputs = {port["name"]: np.random.default_rng(1).uniform(-1, 1, port["shape"]).astype(np.float32)}

    # OpenCV has no Upsample. A deconvolution of each channel with ones does the same.
    text, weights = model.read_text(), model.with_suffix(".caffemodel").read_bytes()
    for layer, channels in UPSAMPLED_CHANNELS.get(name, {}).items():
        settings = f"num_output: {channels} group: {channels} kernel_size: 2 stride: 2 bias_term: false"
        upsample = r'"Upsample"\s*upsample_param\s*{\s*scale: 2'
        text = re.sub(upsample, '"Deconvolution" convolution_param { ' + settings, text, count=1)
        weights += caffemodel({layer: [np.ones((channels, 1, 2, 2))]})
    twin = write_caffe(tmp_path, text)
    twin.with_suffix(".caffemodel").write_bytes(weights)

    outputs = toolkit.run(toolkit.convert(model, tmp_path / "net"), inputs)
    for ours, theirs in zip(outputs, run_opencv(twin, inputs), strict=True):
        assert_close(ours, theirs)

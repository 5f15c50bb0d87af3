"""ResNets with trained ImageNet weights (timm's, Apache-2.0), as an exporter that folds nothing would write them."""

import onnx

from tools.models.builder import Builder, window
from tools.models.downloads import trained_weights

# The input is RGB, scaled to 0..1 and normalised with these.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def resnet(depth: int, batch: int = 1) -> onnx.ModelProto:
    """ResNet-18 or ResNet-50. The weights' names and shapes say which blocks there are."""
    net = Builder([batch, 3, 224, 224], trained_weights(f"timm/resnet{depth}.a1_in1k"))
    x = net.node("Relu", _normalised_convolution(net, net.input, "conv1", "bn1", 2), name="relu1")
    x = net.node("MaxPool", x, name="maxpool", **window(3, 2))
    for stage in range(1, 5):
        block = 0
        while f"layer{stage}.{block}.conv1.weight" in net.weights:
            x = _residual_block(net, x, f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1)
            block += 1
    x = net.node("Flatten", net.node("GlobalAveragePool", x, name="avgpool"), name="flatten", axis=1)
    net.node("Gemm", x, net.weight("fc.weight"), net.weight("fc.bias"), name="fc", transB=1)
    return net.finish("logits", [batch, 1000])


def _residual_block(net: Builder, x: str, name: str, stride: int) -> str:
    # The first 3x3 convolution takes the stride.
    strides = [1, stride, 1] if f"{name}.conv3.weight" in net.weights else [stride, 1]
    y = x
    for index, step in enumerate(strides, 1):
        y = _normalised_convolution(net, y, f"{name}.conv{index}", f"{name}.bn{index}", step)
        if index < len(strides):
            y = net.node("Relu", y, name=f"{name}.relu{index}")
    if f"{name}.downsample.0.weight" in net.weights:
        x = _normalised_convolution(net, x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return net.node("Relu", net.node("Add", y, x, name=f"{name}.add"), name=f"{name}.relu")


def _normalised_convolution(net: Builder, x: str, name: str, norm: str, stride: int) -> str:
    kernel = net.weights[f"{name}.weight"].shape[-1]
    x = net.node("Conv", x, net.weight(f"{name}.weight"), name=name, **window(kernel, stride))
    statistics = [net.weight(f"{norm}.{part}") for part in ("weight", "bias", "running_mean", "running_var")]
    return net.node("BatchNormalization", x, *statistics, name=norm, epsilon=1e-5)

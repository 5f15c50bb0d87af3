"""One large three-dimensional convolution: 7x7x7 over a 64x64x64 volume, with seeded weights."""

import math

import numpy as np
import onnx

from tools.models.builder import Builder, window


def conv3d(channels: int) -> onnx.ModelProto:
    shape = [1, channels, 64, 64, 64]
    random = np.random.default_rng(0)
    weights = random.standard_normal((channels, channels, 7, 7, 7), np.float32) / math.sqrt(channels * 7**3)
    net = Builder(shape)
    bias = net.constant(random.standard_normal(channels, np.float32) / 10)
    net.node("Conv", net.input, net.constant(weights), bias, **window(7, 1, rank=3))
    return net.finish("output", shape)

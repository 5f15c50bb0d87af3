"""A picture as an ImageNet classifier's input, made by Pillow and so independent of our own decoding and resizing."""

from pathlib import Path

import numpy as np
from PIL import Image

from tools.models.builder import Array
from tools.models.resnet import IMAGENET_MEAN, IMAGENET_STD


def centred_pixels(picture: Path) -> Array:
    """1x3x224x224 RGB from 0 to 255 less the mean: the middle of the picture, its short side resized to 256."""
    with Image.open(picture) as image:
        width, height = (side * 256 // min(image.size) for side in image.size)
        resized = image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    left, top = (width - 224) // 2, (height - 224) // 2
    pixels = np.asarray(resized)[top : top + 224, left : left + 224] - 255 * np.array(IMAGENET_MEAN)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def onnx_input(picture: Path) -> Array:
    return np.asarray(centred_pixels(picture) / (255 * np.reshape(IMAGENET_STD, (3, 1, 1))), np.float32)


def caffe_input(picture: Path) -> Array:
    return np.ascontiguousarray(centred_pixels(picture)[:, ::-1])

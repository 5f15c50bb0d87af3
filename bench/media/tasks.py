"""The media benchmark's tasks, each with Jumar's way of doing it and the others'."""

from collections.abc import Callable
from ctypes import CDLL, c_char_p, c_double, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from bench.engines import Array

WIDTH, HEIGHT = 1920, 1080
MEAN, DEVIATION = (123.675, 116.28, 103.53), 58.0

# Does the task once, and gives the array that holds the result.
Way = Callable[[], Array]


@dataclass(frozen=True)
class Task:
    title: str
    expected: Array
    level: float  # one 8-bit level, in the result's unit
    tolerance: float  # for the mean error, in levels
    ways: dict[str, Way]


def aligned(*shape: int, dtype: str = "u1") -> Array:
    """On a cache line, as both OpenCV and Jumar allocate."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, "u1")
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def full_hd(photo: Path) -> Array:
    """BGR. A smaller photo is mirrored, not enlarged, so that it keeps a photo's detail."""
    with Image.open(photo) as image:
        pixels = np.asarray(image.convert("RGB"))[:HEIGHT, :WIDTH, ::-1]
    return np.pad(pixels, ((0, HEIGHT - pixels.shape[0]), (0, WIDTH - pixels.shape[1]), (0, 0)), "symmetric")


def native(library: CDLL, name: str, *arguments: Any) -> Way:
    """A function of the library, whose last argument is its output."""
    function = getattr(library, name)
    function.restype = c_char_p
    converted = [item.ctypes.data_as(c_void_p) if isinstance(item, np.ndarray) else item for item in arguments]
    output: Array = arguments[-1]

    def call() -> Array:
        if message := function(*converted):
            raise RuntimeError(message.decode(errors="replace"))
        return output

    return call


def blob_maker(side: int, swap: bool) -> Callable[[Array], Array]:
    """blobFromImage, in the form that takes its output."""
    blob = aligned(1, 3, side, side, dtype="f4")
    parameters = cv2.dnn.Image2BlobParams((1 / DEVIATION,) * 3, (side, side), MEAN, swap)
    return lambda picture: cv2.dnn.blobFromImageWithParams(picture, blob, parameters)


def normalized(rgb: Array) -> Array:
    return np.asarray((rgb - np.array(MEAN)) / DEVIATION).transpose(2, 0, 1)[None]


def sobel(library: CDLL, bgr: Array) -> Task:
    grey, first, second, edges = (aligned(HEIGHT, WIDTH) for _ in range(4))
    gx, gy = (aligned(HEIGHT, WIDTH, dtype="i2") for _ in range(2))
    cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY, grey)

    def magnitude() -> Array:
        return cv2.add(cv2.convertScaleAbs(gx, first), cv2.convertScaleAbs(gy, second), edges)

    def with_spatial_gradient() -> Array:
        cv2.spatialGradient(grey, gx, gy, 3, cv2.BORDER_REPLICATE)
        return magnitude()

    def with_sobel() -> Array:
        cv2.Sobel(grey, cv2.CV_16S, 1, 0, gx, borderType=cv2.BORDER_REPLICATE)
        cv2.Sobel(grey, cv2.CV_16S, 0, 1, gy, borderType=cv2.BORDER_REPLICATE)
        return magnitude()

    ways = {
        "Jumar": native(library, "jumar_sobel", grey, WIDTH, HEIGHT, aligned(HEIGHT, WIDTH)),
        "scalar loop, -O2": native(library, "scalar_sobel", grey, WIDTH, HEIGHT, aligned(HEIGHT, WIDTH)),
        "OpenCV: spatialGradient, convertScaleAbs, add": with_spatial_gradient,
        "OpenCV: Sobel, convertScaleAbs, add": with_sobel,
    }
    return Task("1080p Sobel magnitude", with_sobel().copy(), 1, 0, ways)


def nv12_to_tensor(library: CDLL, bgr: Array) -> Task:
    side = 640
    nv12 = aligned(HEIGHT * 3 // 2, WIDTH)
    planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    nv12[:HEIGHT] = planar[:HEIGHT]
    nv12[HEIGHT:] = planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)
    luma, chroma = nv12[:HEIGHT], nv12[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)
    rgb, small = aligned(HEIGHT, WIDTH, 3), aligned(side, side, 3)
    small_luma, small_chroma = aligned(side, side), aligned(side // 2, side // 2, 2)
    blob = blob_maker(side, swap=False)

    def converting_first() -> Array:
        return blob(cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12, rgb), (side, side), small))

    def resizing_first() -> Array:
        cv2.resize(luma, (side, side), small_luma)
        cv2.resize(chroma, (side // 2, side // 2), small_chroma)
        return blob(cv2.cvtColorTwoPlane(small_luma, small_chroma, cv2.COLOR_YUV2RGB_NV12, small))

    recipe = (side, np.array(MEAN), c_double(DEVIATION), aligned(1, 3, side, side, dtype="f4"))
    ways = {
        "Jumar": native(library, "jumar_nv12_to_tensor", nv12, WIDTH, HEIGHT, *recipe),
        "OpenCV: cvtColor, resize, blobFromImage": converting_first,
        "OpenCV: the planes resized first": resizing_first,
    }
    expected = normalized(cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12), (side, side)))
    return Task("1080p NV12 to a 640x640 tensor", expected, 1 / DEVIATION, 2, ways)


def jpeg_to_tensor(library: CDLL, bgr: Array) -> Task:
    side = 224
    file = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    blob = blob_maker(side, swap=True)

    def decoded(flags: int) -> Array:
        picture = cv2.imdecode(file, flags)
        assert picture is not None
        return picture

    recipe = (side, np.array(MEAN), c_double(DEVIATION), aligned(1, 3, side, side, dtype="f4"))
    ways = {
        "Jumar": native(library, "jumar_jpeg_to_tensor", file, file.size, *recipe),
        "OpenCV: imdecode, blobFromImage": lambda: blob(decoded(cv2.IMREAD_COLOR)),
        "OpenCV: the same, decoded at a quarter": lambda: blob(decoded(cv2.IMREAD_REDUCED_COLOR_4)),
    }
    # The ways skip different pixels, so each is held against the average over the area.
    expected = normalized(cv2.resize(decoded(cv2.IMREAD_COLOR), (side, side), interpolation=cv2.INTER_AREA)[..., ::-1])
    return Task("1080p JPEG to a 224x224 tensor", expected, 1 / DEVIATION, 4, ways)

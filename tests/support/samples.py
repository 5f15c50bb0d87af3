"""Inputs that mean something to trained models, whose outputs on noise are too flat or ill-conditioned to compare."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from support.compare import Array


def planes(picture: Image.Image) -> Array:
    """1xCxHxW float32 from 0 to 255."""
    return np.ascontiguousarray(np.atleast_3d(np.asarray(picture, np.float32)).transpose(2, 0, 1)[None])


def photos(width: int, height: int, *files: Path, mode: str = "RGB") -> Array:
    """A batch of `planes`, each stretched to the size."""
    return np.concatenate([planes(Image.open(file).convert(mode).resize((width, height))) for file in files])


def normalized(pixels: Array) -> Array:
    """With ImageNet's mean and deviation."""
    mean, deviation = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    return np.asarray((pixels / 255 - mean) / deviation, np.float32)


def page_of_text(width: int, height: int) -> Array:
    page = Image.new("RGB", (width, height), "white")
    ImageDraw.Draw(page).text((20, 20), "Pack my box with five dozen jugs\n" * 4, "black", font_size=24, spacing=24)
    return planes(page)


def digit(value: int) -> Array:
    picture = Image.new("L", (28, 28))
    ImageDraw.Draw(picture).text((14, 14), str(value), 255, font_size=24, anchor="mm", stroke_width=0.5)
    return planes(picture)


def vowel(samples: int, rate: int, pitch: float = 120) -> Array:
    """A sung "ah": the harmonics of a wavering pitch, weighted by three formants."""
    time = np.arange(samples) / rate
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.08 * np.sin(2 * np.pi * 3 * time))) / rate
    orders = np.arange(1, int(3500 / pitch))
    weights = (1 / (1 + ((pitch * orders[:, None] - [730, 1090, 2440]) / 90) ** 2)).sum(1) / orders
    wave = weights @ np.sin(orders[:, None] * phase)
    return np.asarray(0.4 * wave / np.abs(wave).max(), np.float32)

"""Decoding and resizing give exactly Pillow's pixels."""

import numpy as np
import pytest
from PIL import Image

from support.classifiers import UNCHANGED, Probe
from support.pictures import BAD, as_pillow_shows, encoded, noise

WIDTH, HEIGHT = 32, 32
WHOLE = (*UNCHANGED, "--resize", f"{WIDTH}x{HEIGHT}", "--filter", "bilinear")  # a named filter: no scaled decoding


@pytest.fixture
def probe(toolkit, tmp_path):
    return Probe(toolkit, tmp_path, (1, HEIGHT, WIDTH, 3))


def resized(picture, width, height, resampling=Image.BILINEAR):
    """Across and then down. Pillow 13 takes the other order for some narrow pictures, which rounds differently."""
    return picture.resize((width, picture.height), resampling).resize((width, height), resampling)


def assert_folder_matches(probe, folder, count):
    entries = probe.classify(folder, *WHOLE)
    assert len(entries) >= count
    for entry in entries:
        probe.assert_saw(entry, np.asarray(resized(as_pillow_shows(entry["path"]), WIDTH, HEIGHT)))


def test_kinds_of_picture(probe, tmp_path):
    for mode in ("RGB", "L", "CMYK"):
        noise().convert(mode).save(tmp_path / f"{mode}.jpg")
    for mode in ("RGB", "RGBA", "L", "LA", "P", "1"):
        noise().convert(mode).save(tmp_path / f"{mode}.png")
    Image.fromarray(np.asarray(noise())[..., 0].astype(np.uint16) * 251).save(tmp_path / "deep.png")
    noise().save(tmp_path / "progressive.jpg", progressive=True, subsampling="4:2:2")
    noise().save(tmp_path / "really a PNG.jpg", "PNG")
    (tmp_path / "trailer.jpg").write_bytes(encoded("JPEG") + b"a phone's video")
    assert_folder_matches(probe, tmp_path, 13)


def test_orientations(probe, tmp_path):
    for orientation in range(10):
        for order, suffix in (("<", "jpg"), (">", "jpeg"), (">", "png")):
            exif = Image.Exif()
            exif.endian = order
            exif[0x0112] = orientation
            noise().save(tmp_path / f"{orientation}.{suffix}", exif=exif)
    assert_folder_matches(probe, tmp_path, 30)


def test_damaged_exif_is_ignored(probe, tmp_path):
    noise().save(tmp_path / "plain.jpg")
    noise().save(tmp_path / "odd.jpg", exif=b"Exif\0\0II*\0\xff\xff\xff\xff")
    plain, odd = probe.classify(tmp_path / "plain.jpg", tmp_path / "odd.jpg")
    assert plain["top"] == odd["top"]


@pytest.mark.parametrize(
    ("folder", "count"), [("pngsuite", 30), ("jpeg-exif", 8), ("photos-cameratrap", 3), ("photos-cc0", 4)]
)
def test_corpus(probe, corpus, folder, count):
    assert_folder_matches(probe, corpus / "media" / folder, count)


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_resize_and_crop(probe, tmp_path, name):
    for size in [(1, 1), (5, 3), (36, 36), (37, 36), (36, 39), (41, 36), (500, 333), (97, 1200), (3000, 2)]:
        noise(*size).save(tmp_path / f"{size}.png")
    for entry in probe.classify(tmp_path, *UNCHANGED, "--filter", name):
        picture = Image.open(entry["path"])
        width, height = (int(36 * side / min(picture.size)) for side in picture.size)
        left, top = round((width - WIDTH) / 2), round((height - HEIGHT) / 2)
        whole = resized(picture, width, height, Image.Resampling[name.upper()])
        probe.assert_saw(entry, np.asarray(whole.crop((left, top, left + WIDTH, top + HEIGHT))))


@pytest.mark.parametrize("name", BAD)
def test_bad_picture(probe, tmp_path, name):
    content, cause = BAD[name]
    (tmp_path / "bad.jpg").write_bytes(content)
    [entry] = probe.classify(tmp_path / "bad.jpg", status=1)
    assert cause in entry["error"].partition("bad.jpg")[2]

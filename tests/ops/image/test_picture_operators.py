"""The operators of the domain ai.jumar, against OpenCV."""

import cv2
import numpy as np
import pytest

from support.node_case import NodeCase

BORDERS = {"reflect": cv2.BORDER_REFLECT_101, "replicate": cv2.BORDER_REPLICATE}


def pictures(count, height, width, channels):
    """Noise that is smooth enough for a Sobel magnitude not to saturate everywhere."""
    noise = np.random.default_rng(0).integers(0, 256, (count, height, width, channels), "u1")
    return each(noise, lambda picture: cv2.normalize(cv2.blur(picture, (5, 5)), None, 0, 255, cv2.NORM_MINMAX))


def each(batch, function):
    return np.stack([np.atleast_3d(function(picture)) for picture in batch])


def node(op, *inputs, **attributes):
    return NodeCase(op, *inputs, domain="ai.jumar", **attributes)


def results(toolkit, folder, case):
    """The outputs, which the fast kernels and the reference must agree on to the byte."""
    model, fed = case.save(folder, constants=False)
    fast, reference = (toolkit.run(model, fed, {"JUMAR_BACKEND": backend}) for backend in ("auto", "reference"))
    np.testing.assert_array_equal(fast, reference, strict=True)
    return fast


@pytest.mark.parametrize("shape", [(2, 37, 101, 1), (1, 9, 45, 3), (1, 1, 5, 4), (1, 4, 1, 1)])
def test_sobel(toolkit, tmp_path, shape):
    x = pictures(*shape)
    gx, gy = (
        each(x, lambda picture, order=order: cv2.Sobel(picture, cv2.CV_16S, *order, borderType=cv2.BORDER_REPLICATE))
        for order in ((1, 0), (0, 1))
    )
    np.testing.assert_array_equal(results(toolkit, tmp_path, node("Sobel", x, outputs=2)), [gx, gy], strict=True)
    magnitude = np.minimum(255, abs(gx) + abs(gy)).astype("u1")
    np.testing.assert_array_equal(results(toolkit, tmp_path, node("SobelMagnitude", x))[0], magnitude, strict=True)


@pytest.mark.parametrize(
    ("size", "sigma", "border"),
    [
        ((3, 3), 0.0, "reflect"),
        ((5, 5), 1.3, "replicate"),
        ((7, 5), 0.0, "reflect"),
        ((9, 1), 0.0, "reflect"),
        ((11, 21), 0.0, "replicate"),
        ((61, 61), 9.0, "reflect"),
    ],
)
def test_gaussian_blur_gives_opencvs_bytes(toolkit, tmp_path, size, sigma, border):
    x = np.random.default_rng(1).integers(0, 256, (1, 23, 41, 3), "u1")
    (y,) = results(toolkit, tmp_path, node("GaussianBlur", x, kernel_shape=size, sigma=sigma, border=border))
    expected = each(x, lambda picture: cv2.GaussianBlur(picture, size[::-1], sigma, borderType=BORDERS[border]))
    np.testing.assert_array_equal(y, expected, strict=True)


@pytest.mark.parametrize(("size", "border"), [((3, 3), "reflect"), ((5, 19), "replicate"), ((31, 31), "reflect")])
def test_box_blur(toolkit, tmp_path, size, border):
    x = pictures(2, 23, 41, 2)
    (y,) = results(toolkit, tmp_path, node("BoxBlur", x, kernel_shape=size, border=border))
    exact = each(x.astype("f8"), lambda picture: cv2.blur(picture, size[::-1], borderType=BORDERS[border]))
    np.testing.assert_array_equal(y, exact.round())


@pytest.mark.parametrize(
    ("shape", "inner", "corner"),
    [((2, 108, 192, 3), (36, 64), (14, 0)), ((1, 21, 10, 1), (64, 30), (0, 17)), ((1, 64, 63, 4), (64, 63), (0, 0))],
)
def test_letterbox(toolkit, tmp_path, shape, inner, corner):
    x = pictures(*shape)
    (y,) = results(toolkit, tmp_path, node("Letterbox", x, size=[64, 64]))
    window = np.s_[:, corner[0] : corner[0] + inner[0], corner[1] : corner[1] + inner[1]]
    exact = each(x.astype("f4"), lambda picture: cv2.resize(picture, inner[::-1]))
    np.testing.assert_allclose(y[window], exact, atol=0.6)
    y[window] = 114
    assert y.shape == (shape[0], 64, 64, shape[3]) and (y == 114).all()


@pytest.mark.parametrize(("channels", "inverse"), [(3, 0), (1, 1)])
def test_warp_affine(toolkit, tmp_path, channels, inverse):
    x = pictures(2, 50, 70, channels)
    # OpenCV may round positions to 1/32 pixel, so these matrices and their inverses keep to that grid.
    matrices = np.float32([[[1, 0.25, -7.5], [-0.5, 0.875, 20.25]], [[0, -2, 80.5], [0.5, 0, 3.125]]])
    (y,) = results(toolkit, tmp_path, node("WarpAffine", x, matrices, size=[60, 90], value=200, inverse=inverse))
    flags = cv2.INTER_LINEAR | (cv2.WARP_INVERSE_MAP if inverse else 0)
    for picture, matrix, result in zip(x.astype("f4"), matrices, y, strict=True):
        exact = cv2.warpAffine(picture, matrix, (90, 60), flags=flags, borderValue=(200,) * 4)
        np.testing.assert_allclose(result, np.atleast_3d(exact), atol=0.51)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_warp_that_keeps_the_picture_upright(toolkit, tmp_path, channels):
    """Enlarged, mirrored, shrunk a little and a lot, and out of sight: most pass every edge of the picture."""
    steps = [(0.375, -3.5, 0.75, -2.25), (-1, 75, -1.5, 55), (2.5, -9.25, 1, -4), (9, -20, 3, 1), (1, -200, 1, 0)]
    matrices = np.float32([[[across, 0, left], [0, down, top]] for across, left, down, top in steps])
    x = pictures(len(steps), 50, 70, channels)
    (y,) = results(toolkit, tmp_path, node("WarpAffine", x, matrices, size=[60, 91], value=200, inverse=1))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for picture, matrix, result in zip(x.astype("f4"), matrices, y, strict=True):
        exact = cv2.warpAffine(picture, matrix, (91, 60), flags=flags, borderValue=(200,) * 4)
        np.testing.assert_allclose(result, np.atleast_3d(exact), atol=0.51)


GREY = pictures(1, 6, 6, 1)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (node("Sobel", (1, 6, 6, 1)), "must be one of: uint8"),
        (node("SobelMagnitude", GREY.transpose(0, 3, 1, 2)), "[N,H,W,C] with 1 to 4 channels"),
        (node("BoxBlur", GREY, kernel_shape=[3, 4]), "two odd numbers"),
        (node("GaussianBlur", GREY, kernel_shape=[3, 3], sigma=-1.0), "sigma is -1"),
        (node("Letterbox", GREY, size=[0, 4]), "sides from 1"),
        (node("Letterbox", GREY, size=[4, 4], value=256), "from 0 to 255"),
        (node("WarpAffine", GREY, (3, 3), size=[4, 4]), "must be float32[2,3]"),
        (node("WarpAffine", GREY, np.float32([[1, 2, 0], [2, 4, 0]]), size=[4, 4]), "no inverse"),
        (node("WarpAffine", GREY, np.full((2, 3), np.nan, "f4"), size=[4, 4]), "not finite"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)

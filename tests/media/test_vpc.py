"""VPC's crops, resizes, borders and colours against OpenCV."""

from ctypes import c_uint32, c_void_p

import cv2
import numpy as np
import pytest

from support.dvpp import FORMATS, PACKED_422, UNTOUCHED, AclError, Layout

NAMES = [name for name in FORMATS if name != "own"]
RGB_NAMES = [name for name in NAMES if "R" in name]
YUV_NAMES = [name for name in NAMES if "R" not in name]
aligned = Layout.aligned


def random_content(layout, low=0, high=256):
    views = layout.components(np.empty(layout.size, np.uint8))
    generator = np.random.default_rng(layout.size)
    return {letter: generator.integers(low, high, view.shape, np.uint8) for letter, view in views.items()}


def random_picture(dvpp, name, width, height, *levels):
    content = random_content(aligned(name, width, height), *levels)
    return dvpp.picture(aligned(name, width, height), content), content


def assert_near(actual, expected, levels):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(int) - expected).max() <= levels


def resized_like(samples, view, interpolation=cv2.INTER_LINEAR):
    return cv2.resize(np.ascontiguousarray(samples), view.shape[::-1], interpolation=interpolation)


def part(content, letter, left, top, width, height):
    """The samples of a region with even sides."""
    down, across = np.array(next(iter(content.values())).shape) // content[letter].shape
    return content[letter][top // down : (top + height) // down, left // across : (left + width) // across]


def stacked(content, letters):
    """With chroma repeated over its pixels."""
    first = content[letters[0]]
    planes = (content.get(letter, np.full_like(first, 128)) for letter in letters)
    return np.dstack([resized_like(plane, first, cv2.INTER_NEAREST) for plane in planes])


@pytest.mark.parametrize("name", NAMES)
def test_resize(dvpp, name):
    source, content = random_picture(dvpp, name, 202, 118)
    for size in [(64, 48), (334, 200), (10, 6), (202, 40)]:
        for number, interpolation, levels in [(0, cv2.INTER_LINEAR, 1), (2, cv2.INTER_NEAREST, 0)]:
            target = dvpp.picture(aligned(name, *size))
            dvpp.run("VpcResize", source, target, dvpp.create("ResizeConfig", Interpolation=number))
            for letter, view in dvpp.read(target).items():
                assert_near(view, resized_like(content[letter], view, interpolation), levels)


def test_pictures_large_enough_for_threads(dvpp):
    source, content = random_picture(dvpp, "NV12", 1280, 720)
    smaller, rgb = dvpp.picture(aligned("NV21", 1000, 500)), dvpp.picture(aligned("RGB", 1280, 720))
    dvpp.run("VpcResize", source, smaller, dvpp.create("ResizeConfig"))
    for letter, view in dvpp.read(smaller).items():
        assert_near(view, resized_like(content[letter], view), 1)
    dvpp.run("VpcConvertColor", source, rgb)
    assert_near(stacked(dvpp.read(rgb), "RGB"), cv2.cvtColor(stacked(content, "YVU"), cv2.COLOR_YCrCb2RGB), 1)


def test_resize_as_tensorflow(dvpp):
    source, content = random_picture(dvpp, "grey", 100, 60)
    target = dvpp.picture(aligned("grey", 80, 96))
    dvpp.run("VpcResize", source, target, dvpp.create("ResizeConfig", Interpolation=3))
    x, y = np.meshgrid(np.arange(80, dtype="f4") * 1.25, np.arange(96, dtype="f4") * 0.625)
    expected = cv2.remap(content["Y"], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    assert_near(dvpp.read(target)["Y"], expected, 1)


@pytest.mark.parametrize("name", YUV_NAMES)
def test_yuv_to_rgb(dvpp, name):
    source, content = random_picture(dvpp, name, 70, 38)
    expected = cv2.cvtColor(stacked(content, "YVU"), cv2.COLOR_YCrCb2RGB)
    for target_name in RGB_NAMES:
        target = dvpp.picture(aligned(target_name, 70, 38))
        dvpp.run("VpcConvertColor", source, target)
        assert_near(stacked(dvpp.read(target), "RGB"), expected, 1)
        assert np.all(dvpp.read(target).get("A", 255) == 255)


@pytest.mark.parametrize("name", NAMES)
def test_to_yuv(dvpp, name):
    source, content = random_picture(dvpp, name, 70, 38)
    is_rgb = name in RGB_NAMES
    expected = cv2.cvtColor(stacked(content, "RGB"), cv2.COLOR_RGB2YCrCb) if is_rgb else stacked(content, "YVU")
    for target_name in YUV_NAMES:
        target = dvpp.picture(aligned(target_name, 70, 38))
        dvpp.run("VpcConvertColor", source, target)
        for letter, view in dvpp.read(target).items():
            mean = resized_like(expected[..., "YVU".index(letter)].astype("f4"), view, cv2.INTER_AREA)
            assert_near(view, mean, 2 if is_rgb else 1)  # each of two averages and the matrix rounds


def test_alpha_is_carried(dvpp):
    source, content = random_picture(dvpp, "ABGR", 37, 5)
    target = dvpp.picture(aligned("RGBA", 37, 5))
    dvpp.run("VpcConvertColor", source, target)
    assert_near(stacked(dvpp.read(target), "RGBA"), stacked(content, "RGBA"), 0)


def test_video_range_and_an_output_without_a_size(dvpp):
    source, content = random_picture(dvpp, "NV12", 70, 38, 16, 236)
    target = dvpp.create("PicDesc", Data=dvpp.upload(bytes(240 * 38)), Size=240 * 38, Format=FORMATS["BGR"])
    dvpp.run("VpcConvertColor", source, target, channel=dvpp.open_channel(matrix=1))
    assert dvpp.layout(target) == aligned("BGR", 70, 38)
    expected = cv2.cvtColorTwoPlane(content["Y"], stacked(content, "UV"), cv2.COLOR_YUV2BGR_NV12)
    assert_near(stacked(dvpp.read(target), "BGR"), expected, 1)


@pytest.mark.parametrize(("matrix", "red"), [(2, (54, 99, 255)), (3, (63, 102, 240)), (5, (74, 97, 240))])
def test_red_in_other_matrices(dvpp, matrix, red):
    source, target = dvpp.picture(aligned("RGB", 2, 2), {"R": 255, "G": 0, "B": 0}), dvpp.picture(aligned("YUV", 2, 2))
    dvpp.run("VpcConvertColor", source, target, channel=dvpp.open_channel(matrix))
    assert tuple(stacked(dvpp.read(target), "YUV")[0, 0]) == red


def test_odd_crop_resized_to_rgb(dvpp):
    source, content = random_picture(dvpp, "NV21", 120, 90, 90, 166)  # no colour is clipped
    whole = cv2.cvtColor(stacked(content, "YVU"), cv2.COLOR_YCrCb2RGB)
    for size in [(51, 33), (97, 64), (20, 11)]:
        target = dvpp.picture(aligned("RGB", *size))
        dvpp.run("VpcCrop", source, target, dvpp.region(7, 3, 51, 33))
        # Half a level from each pass, in luma and in chroma that counts 1.8 times, and OpenCV's own.
        assert_near(stacked(dvpp.read(target), "RGB"), cv2.resize(whole[3:36, 7:58], size), 3)


@pytest.mark.parametrize("name", ["NV12", "NV61", "UYVY", "BGRA", "grey"])
@pytest.mark.parametrize("size", [(40, 20), (58, 34)])
def test_paste_leaves_the_rest(dvpp, name, size):
    source, content = random_picture(dvpp, name, 100, 60)
    layout = aligned(name, 90, 50)
    target = dvpp.picture(layout)
    dvpp.run("VpcCropAndPaste", source, target, dvpp.region(10, 6, 40, 20), dvpp.region(18, 4, *size))
    buffer = dvpp.buffer(target)
    for letter in content:
        pasted = part(layout.components(buffer), letter, 18, 4, *size)
        assert_near(pasted, resized_like(part(content, letter, 10, 6, 40, 20), pasted), int(size != (40, 20)))
        pasted[...] = UNTOUCHED
    assert np.all(buffer == UNTOUCHED)


def test_paste_within_one_picture(dvpp):
    picture, content = random_picture(dvpp, "RGB", 64, 48)
    dvpp.run("VpcCropAndPaste", picture, picture, dvpp.region(0, 0, 40, 30), dvpp.region(5, 7, 40, 30))
    assert_near(dvpp.read(picture)["G"][7:37, 5:45], content["G"][:30, :40], 0)


@pytest.mark.parametrize("name", ["NV12", "YVYU", "ARGB"])
@pytest.mark.parametrize("kind", [0, 1, 2, 3])
def test_border(dvpp, name, kind):
    source, content = random_picture(dvpp, name, 12, 8)
    target = dvpp.picture(aligned(name, 50, 30))
    colour = dict(zip("RGBA" if name == "ARGB" else "YUV", [10, 20, 30, 40], strict=False))
    dvpp.run("VpcMakeBorder", source, target, dvpp.border(kind, (20, 2, 6, 32), colour.values()))
    for letter, view in dvpp.read(target).items():
        down, across = 30 // view.shape[0], 50 // view.shape[1]
        sides = (20 // down, 2 // down, 6 // across, 32 // across)
        border = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_REFLECT_101][kind]
        assert_near(view, cv2.copyMakeBorder(content[letter], *sides, border, value=colour[letter]), 0)


@pytest.mark.parametrize("form", ["Crop", "CropResize", "CropAndPaste", "CropResizePaste", "CropResizeMakeBorder"])
def test_batch(dvpp, form):
    layouts = [aligned("NV12", 100, 60), aligned("NV21", 32, 32), aligned("NV12", 80, 90)]
    contents = [random_content(layout) for layout in layouts]
    inputs, _ = dvpp.batch(list(zip(layouts, contents, strict=True)))
    outputs, descs = dvpp.batch([(aligned("NV12", 48, 40), None)] * 3)
    crops = [(0, 0, 50, 30), (20, 10, 80, 50), (4, 8, 20, 70)]
    to = (16, 4, 28, 30) if "Paste" in form or "Border" in form else (0, 0, 48, 40)

    arguments = [(c_void_p * 3)(*(dvpp.region(*crop) for crop in crops))]
    arguments += [(c_void_p * 3)(*[dvpp.region(*to)] * 3)] if "Paste" in form else []
    arguments += [(c_void_p * 3)(*[dvpp.border(0, (4, 6, 16, 4), [7, 7, 7])] * 3)] if "Border" in form else []
    arguments += [dvpp.create("ResizeConfig", Interpolation=2)] if "Resize" in form else []
    dvpp.run("VpcBatch" + form, inputs, (c_uint32 * 3)(2, 0, 1), 3, outputs, *arguments)

    for desc, crop, content in zip(descs, crops, [contents[0], contents[0], contents[2]], strict=True):
        result = dvpp.read(desc)
        for letter in "YUV":
            view = part(result, letter, *to)
            interpolation = cv2.INTER_NEAREST if "Resize" in form else cv2.INTER_LINEAR
            assert_near(view, resized_like(part(content, letter, *crop), view, interpolation), 1)
            view[...] = rest = 7 if "Border" in form else UNTOUCHED
            assert np.all(result[letter] == rest)
    with pytest.raises(AclError, match="add up to 4"):
        dvpp.run("VpcBatch" + form, inputs, (c_uint32 * 3)(2, 1, 1), 3, outputs, *arguments)


def test_a_batch_pastes_onto_one_picture_in_order(dvpp):
    layout, count = aligned("grey", 256, 256), 32
    inputs, _ = dvpp.batch([(layout, {"Y": level}) for level in range(count)])
    outputs, descs = dvpp.batch([(layout, None)] * count)
    for desc in descs:
        dvpp.call("SetPicDescData", desc, c_void_p(dvpp.get("GetPicDescData", descs[0], kind=c_void_p)))
    regions = (c_void_p * count)(*(dvpp.region(0, top, 256, 256 - top) for top in range(count)))
    dvpp.run("VpcBatchCropAndPaste", inputs, (c_uint32 * count)(*[1] * count), count, outputs, regions, regions)
    assert np.all(np.minimum(np.arange(256), count - 1) == dvpp.read(descs[0])["Y"].T)


def test_calls_chain_on_a_stream_after_their_descriptions_change(dvpp):
    source, content = random_picture(dvpp, "NV12", 64, 64)
    middle, target = dvpp.picture(aligned("NV12", 32, 32)), dvpp.picture(aligned("NV12", 16, 16))
    region = dvpp.region(8, 8, 32, 32)
    dvpp.call("VpcCropAsync", dvpp.channel, source, middle, region, dvpp.stream)
    dvpp.call("SetRoiConfig", region, 2, 17, 4, 19)
    dvpp.call("SetPicDescData", source, None)
    dvpp.run("VpcCropResize", middle, target, region, dvpp.create("ResizeConfig"))
    assert_near(dvpp.read(target)["Y"], content["Y"][12:28, 10:26], 0)


def test_mistakes_leave_the_channel_working(dvpp):
    source, content = random_picture(dvpp, "NV12", 64, 48)
    target, whole = dvpp.picture(aligned("NV12", 64, 48)), dvpp.region(0, 0, 64, 48)

    def changed(field, value, name="NV12"):
        desc = dvpp.picture(aligned(name, 64, 48))
        dvpp.call("SetPicDesc" + field, desc, value)
        return desc

    for cause, *call in [
        ("crop area .* outside the 64x48", "VpcCrop", source, target, dvpp.region(2, 0, 64, 48)),
        ("crop area .* outside", "VpcCrop", source, target, dvpp.create("RoiConfig", 0, 2**32 - 1, 0, 1)),
        ("crop area is empty", "VpcCrop", source, target, dvpp.create("RoiConfig", 9, 8, 0, 1)),
        ("region configuration is null", "VpcCrop", source, target, None),
        ("paste area .* outside", "VpcCropAndPaste", source, target, whole, dvpp.region(0, 40, 16, 16)),
        ("whole pairs", "VpcCropAndPaste", source, dvpp.picture(aligned(PACKED_422[0], 64, 48)), whole,
         dvpp.region(1, 0, 16, 16)),
        ("output: the buffer has 4607 bytes", "VpcCrop", source, changed("Size", 4607), whole),
        ("input: the buffer has 100 bytes", "VpcCrop", changed("Size", 100), target, whole),
        ("output has no data", "VpcCrop", source, changed("Data", None), whole),
        ("takes 192 bytes", "VpcCrop", source, changed("WidthStride", 64, "RGB"), whole),
        ("height stride is 46", "VpcCrop", source, changed("HeightStride", 46), whole),
        ("too large", "VpcCrop", source, changed("HeightStride", 2**32 - 1), whole),
        ("beyond the limit", "VpcCrop", source, changed("Height", 2**31), whole),
        ("cannot be 0x48", "VpcCrop", source, changed("Width", 0), whole),
        ("format 31 is not supported", "VpcCrop", source, changed("Format", 31), whole),
        ("output is 62x48", "VpcConvertColor", source, changed("Width", 62)),
        ("without its border is 60x48", "VpcMakeBorder", source, target, dvpp.border(0, (0, 0, 2, 2))),
        ("leaves nothing", "VpcMakeBorder", source, target, dvpp.border(0, (24, 24, 0, 0))),
    ]:  # fmt: skip
        with pytest.raises(AclError, match=cause):
            dvpp.run(*call)
    with pytest.raises(AclError, match="no channel"):
        dvpp.run("VpcCrop", source, target, whole, channel=dvpp.create("ChannelDesc"))
    assert np.all(dvpp.buffer(target) == UNTOUCHED)
    dvpp.run("VpcCrop", source, target, whole)
    assert_near(dvpp.read(target)["V"], content["V"], 0)

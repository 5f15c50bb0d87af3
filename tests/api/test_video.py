"""Decoding and encoding channels, against FFmpeg's own command."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from support import Toolkit
from support.programs import in_toolkit_shell
from support.videos import H264, H265, decoded, ffmpeg, make_video, packets, probe, require_video

WIDTH, HEIGHT = 176, 144
BYTES = WIDTH * HEIGHT * 3 // 2
END = b""
STRICT = {"JUMAR_STRICT": "1"}
CODECS = {"h265": 0, "h264": 3}
NV21, RGB = 2, 12


@dataclass
class Answer:
    frame: int
    code: int
    data: bytes
    size: tuple[int, int]
    strides: tuple[int, int]
    cause: str

    def visible(self):
        """NV12 without padding."""
        (width, height), (row_bytes, rows) = self.size, self.strides
        planes = np.frombuffer(self.data, np.uint8).reshape(-1, row_bytes)
        return planes[:height, :width].tobytes() + planes[rows : rows + height // 2, :width].tobytes()


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory):
    """Holds the program, and streams with B-frames (b.*) and without (p.*)."""
    require_video(toolkit)
    folder = tmp_path_factory.mktemp("video")
    flags = [f"-I{toolkit.prefix}/include", f"-L{toolkit.prefix}/lib64", "-lascendcl", "-lacl_dvpp", "-pthread"]
    source = Path(__file__).with_name("video_client.cpp")
    in_toolkit_shell(toolkit, "c++", "-std=c++11", "-Wall", "-Werror", source, *flags, "-o", folder / "client")
    make_video(folder / "b.h264", *H264, "-x264-params", "bframes=3:b-adapt=0")
    make_video(folder / "b.h265", *H265, "-x265-params", "bframes=3")
    make_video(folder / "p.h264", *H264, "-bf", 0, frames=4)
    # Without wavefronts a slice does not say how long it is, so a cut is hardest to see.
    make_video(folder / "p.h265", *H265, "-x265-params", "bframes=0:wpp=0", frames=4)
    return folder


@pytest.fixture
def send(toolkit, folder, tmp_path):
    """Gives the answers to frames, each bytes or (bytes, flag), with END where an end of stream returned."""

    def run(action, frames, flag=0, env=None, refusal=None, toolkit=toolkit, **options):
        frames = [frame if isinstance(frame, tuple) else (frame, flag) for frame in frames]
        (tmp_path / "in").write_bytes(b"".join(data for data, _ in frames))
        words = [f"{name}={value}" for name, value in {"format": 1, **options}.items()]
        words += ["--", *(f"{len(data)}:{flag}" for data, flag in frames)]
        command = (folder / "client", action, tmp_path / "in", tmp_path / "out", *words)
        result = in_toolkit_shell(toolkit, *command, env=env, status=int(refusal is not None))
        if refusal is not None:
            assert refusal in result.stderr
            return None
        answers = []
        with (tmp_path / "out").open("rb") as output:
            for line in result.stdout.splitlines():
                if line == "end":
                    answers.append(END)
                    continue
                *numbers, cause = line.split(" ", 7)
                frame, code, size, *sides = map(int, numbers)
                answers.append(Answer(frame, code, output.read(size), tuple(sides[:2]), tuple(sides[2:]), cause))
        answered = sorted(answer.frame for answer in answers if answer != END)
        assert answered == [index for index, (data, _) in enumerate(frames) if data], "one callback for each frame"
        return answers

    return run


def pictures(answers):
    return b"".join(answer.visible() for answer in answers if answer != END)


def assert_decodes(send, path, codec, **options):
    [stream] = probe(path, "streams")
    size = (stream["width"], stream["height"])
    answers = send("decode", packets(path), (size[0] + 15) * size[1] * 3 // 2, codec=CODECS[codec], **options)
    assert {(answer.code, answer.size) for answer in answers} == {(0, size)}
    assert pictures(answers) == decoded(path, "nv12", "-vf", "format=yuv420p")
    return answers


@pytest.mark.parametrize("env", [None, STRICT])
@pytest.mark.parametrize("codec", CODECS)
def test_b_frames_come_in_display_order_with_their_own_request(send, folder, codec, env):
    path = folder / f"b.{codec}"
    order = [answer.frame for answer in assert_decodes(send, path, codec, env=env)]
    positions = [entry["pos"] for entry in probe(path, "packets")]
    assert order == [positions.index(entry["pkt_pos"]) for entry in probe(path, "frames")] != sorted(order)


def test_corpus(send, corpus):
    streams = sorted((corpus / "media" / "h264").glob("*.264"))
    assert len(streams) >= 3
    for path in streams:
        assert_decodes(send, path, "h264")


@pytest.mark.parametrize(
    ("codec", "size", "pixels", "flags"),
    [
        ("h264", "1920x1080", "yuv420p", ()),
        ("h265", "1920x1080", "yuv420p", ()),
        ("h264", "130x68", "yuv420p", ("-flags", "+ildct")),
        ("h265", "130x68", "yuv420p10le", ()),
    ],
)
def test_sizes_and_kinds_of_stream(send, tmp_path, codec, size, pixels, flags):
    encoder = H265 if codec == "h265" else H264
    path = make_video(tmp_path / f"a.{codec}", *encoder, *flags, size=size, frames=2, pixels=pixels)
    answer, _ = assert_decodes(send, path, codec, env={"JUMAR_THREADS": "2"})
    assert answer.strides == {"1920x1080": (1920, 1080), "130x68": (144, 68)}[size]


def test_strides_are_the_programs_or_else_what_fits(send, folder, tmp_path):
    path = folder / "p.h264"
    answers = send("decode", packets(path), 1 << 16, codec=3, width_stride=256, height_stride=160)
    assert answers[0].strides == (256, 160) and pictures(answers) == decoded(path)

    narrow = make_video(tmp_path / "narrow.h264", *H264, size="130x130", frames=1)
    [answer] = send("decode", packets(narrow), 130 * 195, codec=3)
    assert answer.data == decoded(narrow)
    [answer] = send("decode", packets(narrow), 130 * 195, codec=3, env=STRICT)
    assert answer.code == 1 and str(144 * 195) in answer.cause


def test_other_formats(send, folder, tmp_path):
    path = make_video(tmp_path / "709.h264", *H264, "-colorspace", "bt709", frames=1)
    assert send("decode", packets(path), BYTES, codec=3, format=NV21)[0].data == decoded(path, "nv21")
    expected = np.frombuffer(decoded(path, "rgb24"), np.uint8).astype(int)

    def error(**options):
        [answer] = send("decode", packets(path), 2 * BYTES, codec=3, format=RGB, **options)
        return np.abs(np.frombuffer(answer.data, np.uint8) - expected).max()

    assert error() <= 3  # FFmpeg's own tables are that coarse
    assert error(matrix=0) > 20


@pytest.mark.parametrize(("chip", "asked", "given"), [("310", 88, 176), ("310P3", 88, 88), ("310P3", 192, 176)])
def test_only_newer_chips_shrink_to_the_descriptions_size(send, folder, chip, asked, given):
    env = {"JUMAR_SOC": f"Ascend{chip}"}
    [answer] = send("decode", packets(folder / "p.h265")[:1], BYTES, width=asked, height=HEIGHT, env=env)
    assert answer.size == (given, HEIGHT)
    luma = np.frombuffer(decoded(folder / "p.h265"), np.uint8)[: WIDTH * HEIGHT].reshape(HEIGHT * given, -1).mean(1)
    np.testing.assert_allclose(np.frombuffer(answer.visible(), np.uint8)[: luma.size], luma, atol=0.5)


@pytest.mark.parametrize("own_thread", [0, 1])
def test_end_of_stream_waits_for_the_callbacks_and_the_channel_goes_on(send, folder, own_thread):
    frames = packets(folder / "b.h265")
    answers = send("decode", [END, *frames, END, *frames], BYTES, own_thread=own_thread)
    assert answers[0] == answers[len(frames) + 1] == END
    assert pictures(answers) == decoded(folder / "b.h265") * 2


@pytest.mark.parametrize("codec", CODECS)
def test_a_stream_without_b_frames_is_answered_frame_by_frame(send, folder, codec):
    assert_decodes(send, folder / f"p.{codec}", codec, own_thread=1, lockstep=1, out_mode=1)


def test_skipped_frames_still_serve_as_references(send, folder):
    *first, last = packets(folder / "p.h264")
    answers = send("decode", [*first, (last, BYTES)], codec=3)
    assert [(answer.code, answer.data) for answer in answers[:-1]] == [(0, b"")] * 3
    assert answers[-1].data == decoded(folder / "p.h264")[-BYTES:]


@pytest.mark.parametrize("codec", CODECS)
def test_bad_frames_are_named_and_the_channel_goes_on(send, folder, codec):
    good = packets(folder / f"p.{codec}")
    key = good[0]
    slice_start = key.rindex(b"\0\0\1")
    cuts = [key[: slice_start + (len(key) - slice_start) * tenths // 10] for tenths in range(1, 10)]
    bad = [
        (good[1], "missing"),
        (b"\x12\x34" * 100, "start code"),
        (key[:slice_start], "holds no"),
        (b"".join(good), "4 pictures"),
        (key + good[1], "2 pictures"),
        (packets(folder / ("p.h264" if codec == "h265" else "p.h265"))[0], ""),
        ((key, BYTES - 1), str(BYTES)),
        *((cut, "cut short") for cut in cuts),
    ]
    frames = [frame for frame, _ in bad for frame in (frame, key)] + good[1:]
    answers = sorted(send("decode", frames, BYTES, codec=CODECS[codec]), key=lambda answer: answer.frame)
    expected = decoded(folder / f"p.{codec}")
    for index, (_, cause) in enumerate(bad):
        failed, following = answers[2 * index : 2 * index + 2]
        assert failed.code == 1 and f"frame {2 * index} " in failed.cause and cause in failed.cause
        assert following.data == expected[:BYTES]
    assert pictures(answers[-4:]) == expected


@pytest.mark.parametrize("codec", CODECS)
def test_every_frame_of_a_mangled_stream_is_answered(send, folder, codec):
    random = np.random.default_rng(0)
    good = packets(folder / f"b.{codec}")
    frames = []
    for frame in good * 20:
        mangled = np.frombuffer(frame, np.uint8).copy()
        mangled[random.integers(len(frame), size=2)] = random.integers(256, size=2)
        frames.append(mangled.tobytes())
    answers = send("decode", [*frames, END, *good], BYTES, codec=CODECS[codec])
    assert any(answer.code != 0 for answer in answers[: len(frames)])
    assert pictures(answers[len(frames) :]) == decoded(folder / f"b.{codec}")


# Each has a key frame or a recovery point every 8 frames.
GROUPS = {
    "h264": ("-x264-params", "bframes=0:keyint=8:scenecut=0"),
    "h264 with B-frames": ("-x264-params", "bframes=3:b-adapt=0:keyint=8:scenecut=0:ref=3"),
    "h264 with open groups": ("-x264-params", "bframes=2:b-adapt=0:keyint=8:scenecut=0:open-gop=1"),
    "h264 with intra refresh": ("-x264-params", "bframes=0:keyint=8:scenecut=0:intra-refresh=1"),
    "h265": ("-x265-params", "bframes=0:keyint=8:scenecut=0:open-gop=0:repeat-headers=1"),
    "h265 with open groups": ("-x265-params", "bframes=2:b-adapt=0:keyint=8:scenecut=0:repeat-headers=1"),
}


@pytest.mark.parametrize("kind", GROUPS)
def test_after_a_lost_or_cut_frame_pictures_are_right_or_fail(send, tmp_path, kind):
    codec = kind[:4]
    path = make_video(tmp_path / f"a.{codec}", *(H264 if codec == "h264" else H265), *GROUPS[kind], frames=32)
    frames = packets(path)
    whole = send("decode", frames, BYTES, codec=CODECS[codec])
    assert pictures(whole) == decoded(path)
    right = {answer.frame: answer.data for answer in whole}

    def with_header(frame):
        """As from RTSP, which gives the parameter sets first."""
        return frames[0][: frames[0].rindex(b"\0\0\1")] + frame

    intact = list(enumerate(frames))
    streams = [[(3, with_header(frames[3])), *intact[4:]]]
    for at in range(1, 11):
        cut = frames[at][: (frames[at].rindex(b"\0\0\1") + len(frames[at])) // 2]
        streams += [intact[:at] + intact[at + 1 :], [*intact[:at], (at, cut), *intact[at + 1 :]]]
    sent = [(number, *frame) for number, stream in enumerate(streams) for frame in (*stream, (None, END))]
    for answer in send("decode", [data for *_, data in sent], BYTES, codec=CODECS[codec]):
        if answer != END:
            number, index, _ = sent[answer.frame]
            is_before_the_harm = index < (number + 1) // 2
            if answer.code == 0 or is_before_the_harm or index >= 28:
                assert answer.data == right[index], (number, index, answer.cause)


def without_reordering_limit(frame):
    """As many cameras write the sequence parameter set: it ends before its VUI."""
    before, start, rest = frame.partition(b"\0\0\1\x67")
    end = rest.index(b"\0\0\0\1")
    bits, at = "".join(f"{byte:08b}" for byte in rest[:end].replace(b"\0\0\3", b"\0\0")), 24

    def number():
        nonlocal at
        first, at = at, 2 * bits.index("1", at) - at + 1
        return int(bits[first:at], 2) - 1

    *_, order_type = number(), number(), number()
    if order_type == 0:
        number()
    number()
    at += 1
    number(), number()
    return before + start + np.packbits([int(bit) for bit in bits[: at + 3] + "01"]).tobytes() + rest[end:]


@pytest.mark.parametrize(("profile", "b_frames"), [("baseline", 0), ("main", 0), ("main", 2)])
def test_pictures_are_held_back_only_if_the_stream_may_reorder_them(send, tmp_path, profile, b_frames):
    path = make_video(tmp_path / "a.h264", *H264, "-profile:v", profile, "-bf", b_frames, "-level", "4.0")
    first, *others = packets(path)
    frames = [without_reordering_limit(first), *others]
    answers = send("decode", frames, BYTES, codec=3, own_thread=1, lockstep=int(b_frames == 0))
    assert pictures(answers) == decoded(path)


def test_buffers_may_be_freed_while_the_channel_needs_them(send, encode, tmp_path):
    """They are large enough to be given back to the system at once."""
    frames = packets(make_video(tmp_path / "a.h264", *H264, size="1920x1080", frames=2))
    assert [answer.code for answer in send("decode", frames, 4 << 20, codec=3, frees_early=1)] == [0, 0]
    [answer] = encode([bytes(BYTES)], codec=3, buffer=4 << 20, frees_early=1)
    assert answer.code == 0 and answer.data.startswith(b"\0\0\0\1")


def test_the_memory_limit_covers_the_decoders_pictures(send, folder, tmp_path):
    frames = packets(make_video(tmp_path / "a.h264", *H264, size="1920x1080", frames=1))
    frames.append(packets(folder / "p.h264")[0])
    failed, following = send("decode", frames, 4 << 20, codec=3, env={"JUMAR_MEMORY_LIMIT_MB": "2"})
    assert "JUMAR_MEMORY_LIMIT_MB" in failed.cause and following.code == 0


def test_too_many_pixels(send, folder):
    def golomb(number):
        return f"{number + 1:b}".zfill(2 * (number + 1).bit_length() - 1)

    def unit(header, bits):
        bits += "1" + "0" * (-(len(bits) + 1) % 8)
        return b"\0\0\1" + header + int(bits, 2).to_bytes(len(bits) // 8)

    # Baseline, 1000 by 1000 macroblocks.
    sequence = unit(b"\x67\x42\x00\x3e", "11" + golomb(2) + golomb(1) + "0" + golomb(999) * 2 + "1100")
    claim = sequence + unit(b"\x68", "1100111000111000") + unit(b"\x65", "1" + golomb(7) + "1" + "0000" + "1001" * 9)
    key = packets(folder / "p.h264")[0]
    failed, following = send("decode", [claim, key], BYTES, codec=3)
    assert failed.code == 1 and "16000x16000" in failed.cause and "limit" in failed.cause
    assert following.data == decoded(folder / "p.h264")[:BYTES]


def raw_frames(count, pixels="nv12", *flags):
    source = ("-f", "lavfi", "-i", f"testsrc2=size={WIDTH}x{HEIGHT}", "-frames:v", count)
    content = ffmpeg(*source, *flags, "-pix_fmt", pixels, "-f", "rawvideo", "-")
    return [frame.tobytes() for frame in np.frombuffer(content, np.uint8).reshape(count, -1)]


def psnr(first, second):
    difference = np.frombuffer(first, np.uint8).astype(float) - np.frombuffer(second, np.uint8)
    return 10 * np.log10(255**2 / np.mean(difference**2))


@pytest.fixture
def encode(send):
    return lambda frames, **options: send("encode", frames, **{"width": WIDTH, "height": HEIGHT, **options})


@pytest.mark.parametrize(
    ("codec", "name", "profile"),
    [(0, "hevc", "Main"), (1, "h264", "Constrained Baseline"), (2, "h264", "Main"), (3, "h264", "High")],
)
def test_encoding(encode, tmp_path, codec, name, profile):
    frames = raw_frames(10)
    sent = [*frames[:6], (frames[6], 1), *frames[7:9], END, frames[9]]
    answers = encode(sent, codec=codec, interval=4, rate=50, kilobits=4000, rc_mode=2, env=STRICT)
    assert answers[9] == END
    path = (tmp_path / "out").rename(tmp_path / f"out.{name}")
    [stream] = probe(path, "streams")
    assert (stream["codec_name"], stream["profile"], stream["r_frame_rate"]) == (name, profile, "50/1")
    assert [index for index, frame in enumerate(probe(path, "frames")) if frame["key_frame"]] == [0, 4, 6, 9]
    assert psnr(decoded(path), b"".join(frames)) > 40
    path.write_bytes(answers[6].data)
    assert psnr(decoded(path), frames[6]) > 40, "a key frame decodes by itself"


@pytest.mark.parametrize(
    ("pixels", "flags", "options"),
    [
        ("nv21", (), {"format": NV21}),
        ("rgb24", (), {"format": RGB}),
        ("nv12", ("-vf", "pad=192:160"), {"width_stride": 192, "height_stride": 160}),
        ("nv12", (), {"width_stride": WIDTH, "height_stride": 160}),  # rounded up, though the picture is not
    ],
)
def test_layouts_to_encode_from(encode, tmp_path, pixels, flags, options):
    encode(raw_frames(2, pixels, *flags), codec=3, **options)
    assert psnr(decoded((tmp_path / "out").rename(tmp_path / "out.h264")), b"".join(raw_frames(2))) > 30


@pytest.mark.parametrize("rc_mode", [1, 2])
@pytest.mark.parametrize("codec", CODECS.values())
def test_bit_rate_is_limited(encode, codec, rc_mode):
    frames = raw_frames(30)
    free, limited = (
        sum(len(answer.data) for answer in encode(frames, codec=codec, rate=10, rc_mode=rc_mode, kilobits=kilobits))
        for kilobits in (0, 20)
    )
    assert limited < 20_000 / 8 * (3 + 1) < free  # three seconds, and the buffer of one


def test_a_frame_too_large_for_the_programs_buffer_fails_alone(encode):
    grey, noise = bytes([128]) * BYTES, np.random.default_rng(0).bytes(BYTES)
    answers = encode([grey, noise, (grey, 1)], codec=3, buffer=2000)
    assert [answer.code for answer in answers] == [0, 1, 0] and "2000" in answers[1].cause


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"width": 175}, "even"),
        ({"width": 0}, "0x144"),
        ({"width": 16384, "height": 16384}, "limit"),
        ({"height": 160}, str(WIDTH * 240)),
        ({"codec": 4}, "stream format 4"),
        ({"rc_mode": 3}, "RC mode"),
        ({"kilobits": 4_000_000}, "kilobits"),
    ],
)
def test_refusals_to_encode(encode, options, refusal):
    encode([bytes(BYTES)], refusal=refusal, **options)


@pytest.mark.parametrize(
    ("action", "options", "refusal"),
    [
        ("decode", {"id": 32}, "channels 0 to 31"),
        ("decode", {"format": RGB}, "NV12 or NV21"),
        ("decode", {"width_stride": 180}, "multiple of 16"),
        ("encode", {"width": 64, "height": 64, "interval": 1}, "from 128 to 1920"),
        ("encode", {"width": WIDTH, "height": HEIGHT}, "key frame interval"),
    ],
)
def test_strict_mode_refuses_what_the_chip_does(send, folder, action, options, refusal):
    frames = packets(folder / "p.h265")[:1] if action == "decode" else [bytes(BYTES)]
    assert send(action, frames, 2 * BYTES, **options)[0].code == 0
    send(action, frames, 2 * BYTES, env=STRICT, refusal=refusal, **options)


def test_strict_mode_checks_memory_and_streams(send, folder, tmp_path):
    send("decode", packets(folder / "p.h265"), BYTES, plain_memory=1, env=STRICT, refusal="acldvppMalloc")
    for size, pixels, cause in (("64x64", "yuv420p", "from 128 to 4096"), ("128x128", "yuv444p", "4:2:0")):
        frames = packets(make_video(tmp_path / "a.h264", *H264, size=size, frames=1, pixels=pixels))
        assert send("decode", frames, BYTES, codec=3)[0].code == 0
        assert cause in send("decode", frames, BYTES, codec=3, env=STRICT)[0].cause


def test_ffmpeg_is_loaded_only_for_video_and_its_absence_is_explained(send, toolkit, folder, tmp_path):
    for file in ("lib64/libascendcl.so", "bin/jumar"):
        needed = in_toolkit_shell(toolkit, "ldd", toolkit.prefix / file).stdout
        assert "libc.so" in needed and "libav" not in needed and "jumar_video" not in needed

    moved = Toolkit(tmp_path / "moved")
    shutil.copytree(toolkit.prefix, moved.prefix, symlinks=True, ignore=shutil.ignore_patterns("bin", "include"))
    frames = packets(folder / "p.h265")
    assert send("decode", frames, BYTES, toolkit=moved)[0].code == 0
    module = moved.prefix / "lib64" / "libjumar_video.so"
    module.write_bytes(module.read_bytes().replace(b"libavcodec.so", b"libavabsent.s"))
    send("decode", frames, BYTES, toolkit=moved, refusal="libjumar_video.so does not load (libavabsent")
    module.unlink()
    send("decode", frames, BYTES, toolkit=moved, refusal="run ./dev build")

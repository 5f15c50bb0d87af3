"""The Fourier transforms against NumPy, and the windows and the mel matrix against ONNX Runtime."""

import numpy as np
import pytest

from support.node_case import NodeCase


def as_complex(parts):
    return parts[..., 0] + 1j * parts[..., 1] if parts.shape[-1] == 2 else parts[..., 0]


def as_parts(values, dtype="f8"):
    return [np.stack([values.real, values.imag] if np.iscomplexobj(values) else [values], -1).astype(dtype)]


# The last is a prime for which a quadratic transform would take minutes.
@pytest.mark.parametrize("length", [1, 2, 3, 8, 31, 37, 74, 400, 512, 2 * 3 * 5 * 7 * 11, 131071])
def test_any_length(toolkit, tmp_path, length):
    case = NodeCase("DFT", (1, length, 2), dtype="f8")
    case.check(toolkit, tmp_path, as_parts(np.fft.fft(as_complex(case.inputs["x0"]))), 1e-13)


@pytest.mark.parametrize("length", [None, 5, 16])
@pytest.mark.parametrize(
    ("transform", "parts", "attributes"),
    [
        (np.fft.fft, 1, {}),
        (np.fft.ifft, 2, {"inverse": 1}),
        (np.fft.rfft, 1, {"onesided": 1}),
        (np.fft.irfft, 2, {"inverse": 1, "onesided": 1}),
    ],
)
def test_kinds_cut_and_padded(toolkit, tmp_path, transform, parts, attributes, length):
    case = NodeCase("DFT", (2, 7, 3, parts), length and np.array(length), np.array(-3), **attributes)
    case.check(toolkit, tmp_path, as_parts(transform(as_complex(case.inputs["x0"]), length, 1), "f4"))


@pytest.mark.parametrize(("opset", "axis"), [(17, 1), (20, 2)])
def test_default_axis(toolkit, tmp_path, opset, axis):
    case = NodeCase("DFT", (2, 4, 5, 1), opset=opset)
    case.check(toolkit, tmp_path, as_parts(np.fft.fft(as_complex(case.inputs["x0"]), axis=axis), "f4"))


@pytest.mark.parametrize("signal", [(2, 100), (2, 100, 1), (2, 100, 2)])
def test_short_time_transform(toolkit, tmp_path, signal):
    onesided = signal[-1] != 2
    case = NodeCase("STFT", signal, np.array(7), (20,), onesided=int(onesided))
    x, _, window = case.inputs.values()
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x.reshape(2, 100, -1)), 20, 1)[:, ::7] * window
    case.check(toolkit, tmp_path, as_parts(np.fft.rfft(frames) if onesided else np.fft.fft(frames), "f4"))


def mel(bands, length, rate, lowest, highest):
    return NodeCase("MelWeightMatrix", *map(np.array, (bands, length, rate, np.float32(lowest), np.float32(highest))))


@pytest.mark.parametrize(
    "case",
    [
        NodeCase("HannWindow", np.array(400)),
        NodeCase("HammingWindow", np.array(33), periodic=0),
        NodeCase("BlackmanWindow", np.array(16, "i4"), output_datatype=11),
        mel(80, 400, 16000, 0, 8000),
        mel(40, 1024, 22050, 125, 7600),
    ],
    ids=str,
)
def test_matches_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (NodeCase("DFT", (1, 8, 3)), "a last axis of 1"),
        (NodeCase("DFT", (1, 8, 2), None, np.array(-1)), "the last axis"),
        (NodeCase("DFT", (1, 8, 2), np.array(0)), "must be positive"),
        (NodeCase("STFT", (1, 8, 1), np.array(0), (4,)), "'frame_step' is 0"),
        (NodeCase("STFT", (1, 8, 1), np.array(1), (9,)), "the signal's 8"),
        (NodeCase("STFT", (1, 8, 1), np.array(1), (4,), np.array(5)), "the window is [4]"),
        (mel(8, 16, 8000, 0, 90000), "above half the sample rate"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)

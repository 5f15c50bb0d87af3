"""Makes and reads videos with FFmpeg's own commands."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from support.toolkit import Toolkit

H264 = ("-c:v", "libx264", "-preset", "veryfast")
H265 = ("-c:v", "libx265", "-preset", "ultrafast")


def require_video(toolkit: Toolkit) -> None:
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg command")
    if not (toolkit.prefix / "lib64" / "libjumar_video.so").exists():
        pytest.skip("needs a toolkit that was built with FFmpeg")


def ffmpeg(*arguments: object) -> bytes:
    result = subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def make_video(path: Path, *flags: object, size: str = "176x144", frames: int = 12, pixels: str = "yuv420p") -> Path:
    """A moving test pattern, at 25 frames a second."""
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=size={size}:rate=25", "-frames:v", frames, "-pix_fmt", pixels, *flags, path)
    return path


def decoded(path: Path, pixels: str = "nv12", *flags: object) -> bytes:
    return ffmpeg("-i", path, "-fps_mode", "passthrough", *flags, "-pix_fmt", pixels, "-f", "rawvideo", "-")


def probe(path: Path, section: str) -> Any:
    """The "packets", "frames" or "streams" of the video, as ffprobe lists them."""
    words = ["ffprobe", "-v", "quiet", "-select_streams", "v", f"-show_{section}", "-of", "json", str(path)]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)[section]


def packets(path: Path) -> list[bytes]:
    """The frames of a bare stream."""
    content = path.read_bytes()
    return [content[int(entry["pos"]) :][: int(entry["size"])] for entry in probe(path, "packets")]

"""Writes what the demo needs: trained ResNet-50 as ONNX and as Caffe, its labels and a photo."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.files import MODELS, ToolError, is_current, write_atomically
from tools.models import downloads
from tools.models.caffe import resnet_as_caffe
from tools.models.resnet import resnet

PHOTO = "coffee.png"


@dataclass(frozen=True)
class DemoFiles:
    onnx: Path
    prototxt: Path
    caffemodel: Path
    labels: Path
    photo: Path


def demo_files(folder: Path = MODELS) -> DemoFiles:
    """The files, which are written unless they are there already."""
    forms = [folder / f"resnet50.{suffix}" for suffix in ("onnx", "prototxt", "caffemodel")]
    files = DemoFiles(forms[0], forms[1], forms[2], folder / "labels.txt", downloads.photo(PHOTO, folder))
    if not files.labels.exists():
        write_atomically(files.labels, "".join(f"{label}\n" for label in downloads.imagenet_labels()).encode())
    if not all(map(is_current, forms)):
        model = resnet(50)
        prototxt, caffemodel = resnet_as_caffe(model)
        write_atomically(files.onnx, model.SerializeToString())
        write_atomically(files.prototxt, prototxt.encode())
        write_atomically(files.caffemodel, caffemodel)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.demo", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=MODELS, help="where to (default: build/models)")
    try:
        demo_files(parser.parse_args().folder)
    except (ToolError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

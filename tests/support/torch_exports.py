"""Real models as PyTorch's two exporters write them. The files are kept under build/models/exports."""

import hashlib
import shutil
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from support.torch_detector import calibrated_detector
from tools.files import MODELS, ROOT
from tools.models import downloads
from tools.models.pictures import onnx_input

Axes = Mapping[int, str]


class Fields(nn.Module):
    """A model of transformers, with positional inputs and some fields of its result as outputs."""

    def __init__(self, model: nn.Module, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        result = self.model(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(result[name] for name in self.outputs)


@dataclass(frozen=True)
class Recipe:
    load: Callable[[], nn.Module]
    # Each input's example, and its variable axes. A size of 1 in an example would be taken for a fixed one.
    inputs: Mapping[str, tuple[Tensor, Axes]]
    outputs: Sequence[str]


def _photos() -> Tensor:
    files = [downloads.photo(name, MODELS) for name in downloads.PHOTO_CREDITS]
    return torch.cat([torch.from_numpy(onnx_input(file)) for file in files])


_PICTURES = {0: "batch", 2: "height", 3: "width"}
_TOKENS = {0: "batch", 1: "tokens"}

RECIPES = {
    "vit": Recipe(
        lambda: transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"),
        {"pixel_values": (torch.zeros(2, 3, 224, 224), {0: "batch"})},
        ["logits"],
    ),
    "detr": Recipe(
        lambda: transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50"),
        {"pixel_values": (torch.zeros(2, 3, 160, 192), _PICTURES)},
        ["logits", "pred_boxes"],
    ),
    "whisper": Recipe(
        lambda: transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder,
        {"input_features": (torch.zeros(2, 80, 3000), {0: "batch"})},
        ["last_hidden_state"],
    ),
    "gpt2": Recipe(
        lambda: transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2", use_cache=False),
        {
            "input_ids": (torch.arange(16).view(2, 8), _TOKENS),
            "attention_mask": (torch.tensor([[1] * 8, [1] * 6 + [0] * 2]), _TOKENS),
        },
        ["logits"],
    ),
    "yolov8": Recipe(
        lambda: calibrated_detector(_photos()),
        {"pictures": (torch.zeros(2, 3, 160, 192), _PICTURES)},
        ["boxes", "scores"],
    ),
}


def _write(recipe: Recipe, exporter: str, path: Path) -> None:
    model = recipe.load()
    axes = {name: dict(variable) for name, (_, variable) in recipe.inputs.items()}
    shapes: tuple[object, ...] = tuple(dict.fromkeys(variable, torch.export.Dim.DYNAMIC) for variable in axes.values())
    if isinstance(model, transformers.PreTrainedModel):
        model, shapes = Fields(model, list(recipe.inputs), recipe.outputs), (shapes,)
    options = {"dynamo": True, "dynamic_shapes": shapes, "verbose": False}
    if exporter == "torchscript":
        options = {"dynamo": False, "dynamic_axes": axes}
    examples = tuple(example for example, _ in recipe.inputs.values())
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model.eval(), examples, path, input_names=list(axes), output_names=recipe.outputs, **options)


def exported(name: str, exporter: str) -> Path:
    """The file that `exporter`, "torchscript" or "dynamo", writes with its default opset and settings."""
    sources = [Path(__file__), Path(__file__).with_name("torch_detector.py"), ROOT / "tools/requirements/slow.txt"]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
    folder = MODELS / "exports" / f"{name}-{exporter}-{digest}"
    if not folder.exists():
        for stale in folder.parent.glob(f"{name}-{exporter}-*"):
            shutil.rmtree(stale)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            partial = Path(scratch, name)
            partial.mkdir()
            _write(RECIPES[name], exporter, partial / "model.onnx")
            partial.rename(folder)
    return folder / "model.onnx"

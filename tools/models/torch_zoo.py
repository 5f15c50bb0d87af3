"""The PyTorch models on which the back end is tested and timed. The ResNets are trained, and the rest seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from tools.models.downloads import trained_weights


@dataclass(frozen=True)
class Entry:
    title: str
    build: Callable[[], Any]
    input_name: str
    repository: str = ""  # of trained weights

    def make(self) -> Any:
        torch.manual_seed(0)
        model = self.build()
        if self.repository:
            model.load_state_dict(
                {name: torch.tensor(array) for name, array in trained_weights(self.repository).items()}
            )
            return model.eval()
        with torch.no_grad():
            # Initial biases are 0, which would hide a lost one, and initial statistics let the signal fade or explode.
            for parameter in model.parameters():
                if parameter.dim() == 1:
                    parameter += 0.1 * torch.randn_like(parameter)
            for module in model.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.momentum = 1
            model.train()(**self.inputs(2))
        return model.eval()

    def inputs(self, batch: int, shrink: int = 0) -> dict[str, Any]:
        """Pictures of 224x224, or texts of 128 tokens less `shrink`, of which the last one is padded."""
        if self.input_name != "input_ids":
            return {self.input_name: torch.randn(batch, 3, 224, 224)}
        mask = torch.ones(batch, 128 - shrink, dtype=torch.int64)
        mask[-1, -5:] = 0
        return {"input_ids": torch.randint(1000, 30000, mask.shape), "attention_mask": mask}


def _vision(name: str) -> Any:
    import torchvision

    return torchvision.models.get_model(name)


def _transformer(name: str, head: str) -> Any:
    import transformers

    return getattr(transformers, name + head)(getattr(transformers, f"{name}Config")())


ZOO = {
    "resnet18": Entry("ResNet-18", lambda: _vision("resnet18"), "x", "timm/resnet18.a1_in1k"),
    "resnet50": Entry("ResNet-50", lambda: _vision("resnet50"), "x", "timm/resnet50.a1_in1k"),
    "mobilenetv2": Entry("MobileNetV2", lambda: _vision("mobilenet_v2"), "x"),
    "vit": Entry("ViT-B/16", lambda: _transformer("ViT", "ForImageClassification"), "pixel_values"),
    "bert": Entry("BERT-base", lambda: _transformer("Bert", "Model"), "input_ids"),
}

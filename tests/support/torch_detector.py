"""A detector of YOLOv8n's shape in PyTorch, with seeded weights. It takes any batch and any size that 32 divides, so
its export computes the anchor grid from the input's shape."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 80
STRIDES = (8, 16, 32)
BINS = 16


def layer(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, eps=1e-3, momentum=1.0), nn.SiLU())


class SplitBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, repeats: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.first = layer(inputs, outputs)
        self.inner = nn.ModuleList(nn.Sequential(layer(half, half, 3), layer(half, half, 3)) for _ in range(repeats))
        self.last = layer((2 + repeats) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for inner in self.inner:
            parts.append(parts[-1] + inner(parts[-1]) if self.residual else inner(parts[-1]))
        return self.last(torch.cat(parts, 1))


def stage(inputs: int, repeats: int) -> nn.Sequential:
    return nn.Sequential(layer(inputs, 2 * inputs, 3, 2), SplitBlock(2 * inputs, 2 * inputs, repeats, residual=True))


def branches(outputs: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.Sequential(layer(inputs, outputs, 3), layer(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1))
        for inputs in (64, 128, 256)
    )


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList([nn.Sequential(layer(3, 16, 3, 2), stage(16, 1), stage(32, 2)), stage(64, 2)])
        self.coarse = nn.Sequential(stage(128, 1), layer(256, 128))
        self.pyramid = layer(512, 256)
        self.up = nn.ModuleList([SplitBlock(384, 128), SplitBlock(192, 64)])
        self.shrink = nn.ModuleList([layer(64, 64, 3, 2), layer(128, 128, 3, 2)])
        self.down = nn.ModuleList([SplitBlock(192, 128), SplitBlock(384, 256)])
        self.sides = branches(4 * BINS)
        self.scores = branches(CLASSES)

    def features(self, pictures: Tensor) -> list[Tensor]:
        fine = self.stages[0](pictures)
        middle = self.stages[1](fine)
        pooled = [self.coarse(middle)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        coarse = self.pyramid(torch.cat(pooled, 1))
        middle = self.up[0](torch.cat([functional.interpolate(coarse, scale_factor=2.0), middle], 1))
        fine = self.up[1](torch.cat([functional.interpolate(middle, scale_factor=2.0), fine], 1))
        middle = self.down[0](torch.cat([self.shrink[0](fine), middle], 1))
        return [fine, middle, self.down[1](torch.cat([self.shrink[1](middle), coarse], 1))]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes and scores apart: side by side, the pixels would drown the scores in any comparison."""
        boxes, scores = [], []
        for x, stride, sides, score in zip(self.features(pictures), STRIDES, self.sides, self.scores, strict=True):
            rows, columns = (torch.arange(size, dtype=x.dtype) + 0.5 for size in x.shape[2:])
            anchors = torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], -1).view(-1, 2).transpose(0, 1)
            shares = sides(x).view(x.shape[0], 4, BINS, -1).transpose(2, 1).softmax(1)
            bins = torch.arange(BINS, dtype=x.dtype).view(1, BINS, 1, 1)
            before, after = functional.conv2d(shares, bins).view(x.shape[0], 4, -1).chunk(2, 1)
            near, far = anchors - before, anchors + after
            boxes.append(torch.cat([(near + far) / 2, far - near], 1) * stride)
            scores.append(score(x).flatten(2))
        return torch.cat(boxes, 2), torch.cat(scores, 2).sigmoid()


def calibrated_detector(pictures: Tensor) -> Detector:
    """With the statistics of `pictures` in its normalisations, without which the signal would fade to nothing."""
    torch.manual_seed(0)
    detector = Detector()
    with torch.no_grad():
        detector(pictures)
    detector.eval()
    return detector

"""A detector of YOLOv8n's shape at 640x640, box decoding included, with seeded weights."""

import numpy as np
import onnx

from tools.models.builder import window
from tools.models.seeded import SeededBuilder

SIZE = 640
CLASSES = 80
STRIDES = (8, 16, 32)
# Each side of a box is predicted as a distribution over this many distances.
BINS = 16


def detector() -> onnx.ModelProto:
    net = _Detector([1, 3, SIZE, SIZE])
    x = net.split_block(net.layer(net.layer(net.input, 16, 3, 2), 32, 3, 2), 32, 1, residual=True)
    fine = net.split_block(net.layer(x, 64, 3, 2), 64, 2, residual=True)
    middle = net.split_block(net.layer(fine, 128, 3, 2), 128, 2, residual=True)
    coarse = net.pooling_pyramid(net.split_block(net.layer(middle, 256, 3, 2), 256, 1, residual=True))

    middle = net.split_block(net.join(net.upsample(coarse), middle), 128)
    fine = net.split_block(net.join(net.upsample(middle), fine), 64)
    middle = net.split_block(net.join(net.layer(fine, 64, 3, 2), middle), 128)
    coarse = net.split_block(net.join(net.layer(middle, 128, 3, 2), coarse), 256)

    predictions = net.node("Concat", *map(net.head, (fine, middle, coarse)), axis=2)
    distributions, scores = net.node_with_outputs(2, "Split", predictions, net.integers(4 * BINS, CLASSES), axis=1)
    output = net.join(net.boxes(distributions), net.node("Sigmoid", scores))
    return net.finish("detections", net.samples[output].shape)


class _Detector(SeededBuilder):
    def layer(self, x: str, channels: int, kernel: int = 1, stride: int = 1) -> str:
        return self.silu(self.convolution(x, channels, kernel, stride))

    def join(self, *parts: str) -> str:
        return self.node("Concat", *parts, axis=1)

    def halves(self, x: str) -> list[str]:
        half = self.channels(x) // 2
        return self.node_with_outputs(2, "Split", x, self.integers(half, half), axis=1)

    def upsample(self, x: str) -> str:
        scales = self.constant(np.array([1, 1, 2, 2], np.float32))
        mapping = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.node("Resize", x, "", scales, mode="nearest", **mapping)

    def split_block(self, x: str, channels: int, repeats: int = 1, residual: bool = False) -> str:
        parts = self.halves(self.layer(x, channels))
        for _ in range(repeats):
            y = self.layer(self.layer(parts[-1], channels // 2, 3), channels // 2, 3)
            parts.append(self.node("Add", parts[-1], y) if residual else y)
        return self.layer(self.join(*parts), channels)

    def pooling_pyramid(self, x: str) -> str:
        parts = [self.layer(x, self.channels(x) // 2)]
        for _ in range(3):
            parts.append(self.node("MaxPool", parts[-1], **window(5, 1)))
        return self.layer(self.join(*parts), self.channels(x))

    def head(self, x: str) -> str:
        branches = [self.convolution(self.layer(self.layer(x, n, 3), n, 3), n) for n in (4 * BINS, CLASSES)]
        return self.node("Reshape", self.join(*branches), self.integers(1, 4 * BINS + CLASSES, -1))

    def boxes(self, distributions: str) -> str:
        """Centres and sizes as shares of the picture: in pixels, they would drown the scores in any comparison."""
        x = self.node("Reshape", distributions, self.integers(1, 4, BINS, -1))
        x = self.node("Softmax", self.node("Transpose", x, perm=[0, 2, 1, 3]), axis=1)
        x = self.node(
            "Conv", x, self.constant(np.arange(BINS, dtype=np.float32).reshape(1, BINS, 1, 1)), **window(1, 1)
        )
        before, after = self.halves(self.node("Reshape", x, self.integers(1, 4, -1)))

        grids = [np.indices((SIZE // stride,) * 2, np.float32)[::-1].reshape(1, 2, -1) + 0.5 for stride in STRIDES]
        anchors = self.constant(np.concatenate(grids, axis=2))
        strides = np.repeat(np.array(STRIDES, np.float32), [grid.shape[2] for grid in grids])[None]
        near, far = self.node("Sub", anchors, before), self.node("Add", anchors, after)
        centres = self.node("Div", self.node("Add", near, far), self.scalar(2))
        return self.node("Mul", self.join(centres, self.node("Sub", far, near)), self.constant(strides / SIZE))

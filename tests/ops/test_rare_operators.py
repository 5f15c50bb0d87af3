"""Col2Im, Det, the losses and TfIdfVectorizer against ONNX Runtime, beyond ONNX's node tests."""

import numpy as np
import pytest

from support.node_case import NodeCase, integers

RANDOM = np.random.default_rng(3)
POOL = {
    "pool_int64s": [0, 2, 0, 1, 2, 2, 1, 0, 2],
    "ngram_counts": [0, 2, 6],
    "ngram_indexes": [4, 0, 3, 1, 2],
    "weights": [0.5, 2.0, 3.0, 4.0, 5.0],
    "max_gram_length": 3,
    "max_skip_count": 2,
}
TOKENS = RANDOM.integers(0, 3, (3, 20))


@pytest.mark.parametrize(
    "case",
    [
        NodeCase(
            "Col2Im", (2, 18, 24), integers(7, 8), integers(2, 3), strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 2]
        ),
        NodeCase("Det", (2, 3, 6, 6)),
        NodeCase("Det", np.float32([[[0, 1], [1, 0]], [[1, 2], [2, 4]]]), opset=11),
        NodeCase(
            "SoftmaxCrossEntropyLoss", (3, 3, 20), TOKENS, np.float32([1, 2, 3]), ignore_index=1, outputs=2, opset=13
        ),
        NodeCase("TfIdfVectorizer", TOKENS, **POOL, mode="TF", min_gram_length=2),
        NodeCase("TfIdfVectorizer", TOKENS, **POOL, mode="TFIDF", min_gram_length=1),
        NodeCase("TfIdfVectorizer", TOKENS[0, :4], **POOL, mode="IDF", min_gram_length=1),
    ],
    ids=str,
)
def test_matches_onnxruntime(toolkit, tmp_path, case):
    case.check(toolkit, tmp_path)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (NodeCase("Col2Im", (1, 4, 5), integers(3, 3), integers(2, 2)), "[batch, channels * 4, 4]"),
        (NodeCase("Det", (2, 3)), "square"),
        (NodeCase("NegativeLogLikelihoodLoss", (2, 3), integers(0, -100)), "a label is -100"),
        (NodeCase("TfIdfVectorizer", TOKENS, **{**POOL, "ngram_indexes": [0]}, mode="TF", min_gram_length=1), "pool"),
    ],
    ids=str,
)
def test_refusals(toolkit, tmp_path, case, message):
    assert message in case.error(toolkit, tmp_path)

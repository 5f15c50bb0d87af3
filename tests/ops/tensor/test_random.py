"""The random operators: NumPy's numbers for a seed, and the right distribution without one."""

import numpy as np
import pytest

from support.node_case import NodeCase
from support.onnx_models import parse_model, save_model


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (NodeCase("RandomUniform", shape=[3, 5], low=-2.0, high=4.0, seed=7.0), lambda r: r.uniform(-2, 4, (3, 5))),
        (NodeCase("RandomUniformLike", (9,), seed=7.0), lambda r: r.uniform(0, 1, 9)),
        (NodeCase("RandomNormal", shape=[7], mean=3.0, scale=2.0, seed=7.0), lambda r: r.normal(3, 2, 7)),
        (NodeCase("RandomNormalLike", (2, 4), seed=7.0), lambda r: r.normal(0, 1, (2, 4))),
    ],
)
def test_seed_gives_numpys_numbers(toolkit, tmp_path, case, expected):
    case.check(toolkit, tmp_path, [expected(np.random.RandomState(7)).astype("f4")])


def test_draws_are_neither_merged_nor_folded(toolkit, tmp_path):
    text = "() => (float[99] y) { a = RandomNormal<shape=[99]>()  b = RandomNormal<shape=[99]>()  y = Sub(a, b) }"
    model = toolkit.convert(save_model(parse_model(text), tmp_path), tmp_path / "model")
    [first], [second] = toolkit.run(model, {}), toolkit.run(model, {})
    assert first.any()
    assert (first != second).any()


def test_uniform_never_rounds_up_to_its_bound(toolkit, tmp_path):
    [y] = NodeCase("RandomUniformLike", (999,), low=2.0**23, high=2.0**23 + 2).run(toolkit, tmp_path)
    assert set(y) == {2**23, 2**23 + 1}


def test_bernoulli(toolkit, tmp_path):
    chances = np.float32([0, 0.2, 0.9, 1])
    [y] = NodeCase("Bernoulli", np.tile(chances, (40_000, 1))).run(toolkit, tmp_path)
    assert set(y.flat) == {0, 1}
    assert (y[:, [0, 3]] == [0, 1]).all()
    np.testing.assert_allclose(y.mean(0), chances, atol=0.02)


def test_multinomial(toolkit, tmp_path):
    logarithms = np.float32([[-np.inf, 500, 500 + np.log(3), -np.inf], [0, 0, 0, 0]])
    [y] = NodeCase("Multinomial", logarithms, sample_size=40_000).run(toolkit, tmp_path)
    assert (y.dtype, set(y[0])) == (np.int32, {1, 2})
    shares = [np.bincount(row, minlength=4) / row.size for row in y]
    np.testing.assert_allclose(shares, [[0, 0.25, 0.75, 0], [0.25] * 4], atol=0.02)
    assert "no possible class" in NodeCase("Multinomial", logarithms[:1, :1]).error(toolkit, tmp_path)

"""Random ops have their distributions, and repeat only with a seed."""

import numpy as np
import plumb
import pytest

COUNT = 20001
pytestmark = pytest.mark.filterwarnings("ignore:.*dropout is in training mode")


def draw_twice(write_model, node, x):
    model = plumb.compile(write_model(f"(float[a, b] x) => (float y) {{ y = {node} }}"))
    return [model.run({"x": np.float32(x)})["y"] for _ in range(2)]


@pytest.mark.parametrize(
    "node, mean, deviation",
    [
        ("RandomUniformLike<low = 2.0, high = 5.0>(x)", 3.5, 0.75**0.5),
        (f"RandomUniform<shape = [{COUNT}], dtype = 10>()", 0.5, 12**-0.5),
        ("RandomNormalLike<mean = -1.0, scale = 0.5, dtype = 11>(x)", -1, 0.5),
        (f"RandomNormal<shape = [1, {COUNT}]>()", 0, 1),
        ("Bernoulli(x)", 0.2, 0.4),
    ],
)
def test_each_run_draws_anew(write_model, node, mean, deviation):
    first, second = draw_twice(write_model, node, np.full((1, COUNT), 0.2))
    assert first.size == COUNT
    assert first.mean(dtype=float) == pytest.approx(mean, abs=0.05)
    assert first.std(dtype=float) == pytest.approx(deviation, abs=0.05)
    assert (first != second).mean() > 0.25


def test_a_seed_repeats(write_model):
    node = f"Multinomial<seed = 3.0, sample_size = {COUNT}>(x)"
    logits = [[0, -np.inf, np.log(3)], [5, 5, -np.inf]]
    first, second = draw_twice(write_model, node, logits)
    np.testing.assert_array_equal(first, second)
    shares = np.array([np.bincount(row, minlength=3) / COUNT for row in first])
    np.testing.assert_allclose(shares, [[0.25, 0, 0.75], [0.5, 0.5, 0]], rtol=0.05)


def test_seeded_dropout_draws_as_numpy_does(write_model):
    model = plumb.compile(
        write_model(
            """(float[n, 3] x, bool training) => (float y) {
              y = Dropout<seed = 4000000000>(x, , training)
            }"""
        )
    )
    for rows in (0, 1, 500):
        x = np.ones((rows, 3), np.float32)
        (y,) = model.run({"x": x, "training": np.True_}).values()
        kept = np.random.RandomState(4000000000).uniform(size=x.shape) >= 0.5
        np.testing.assert_array_equal(y, kept * 2)


def test_dropout_follows_its_inputs(write_model):
    model = plumb.compile(
        write_model(
            """(float[n] x, float ratio, bool training) => (float y, bool kept) {
              y, kept = Dropout(x, ratio, training)
            }"""
        )
    )
    x = np.ones(COUNT, np.float32)

    def run(ratio, training):
        inputs = {"x": x, "ratio": np.float32(ratio), "training": np.bool_(training)}
        return model.run(inputs).values()

    y, kept = run(0.75, True)
    assert kept.mean() == pytest.approx(0.25, abs=0.03)
    np.testing.assert_array_equal(y, kept * 4)
    y, kept = run(0.75, False)
    assert kept.all() and (y == x).all()
    with pytest.raises(plumb.ModelError, match="'ratio' must be from 0"):
        run(1, True)

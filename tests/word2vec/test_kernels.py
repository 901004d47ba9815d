"""The real kernels, on every instruction set, against NumPy and against numerical gradients."""

import numpy as np
import pytest
from word2vec_reference import GO_ON, SEED, Problem

from wordkiln._native import kernels
from wordkiln.runtime.blocks import deal

OBJECTIVES = ["negative", "nce", "hierarchical", "hierarchical+negative"]


def assert_moved_alike(start, found, expected, tolerance):
    for name in start:
        change = expected[name] - start[name]
        np.testing.assert_allclose(
            found[name] - start[name], change, atol=tolerance * np.abs(change).max(), err_msg=name
        )


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("architecture", kernels.ARCHITECTURES)
def test_training_matches_numpy(simd, architecture, objective, shared):
    problem = Problem(architecture, objective, shared=shared)
    _, _, weights = problem.train(simd, 5e-4)
    assert_moved_alike(problem.weights, weights, problem.descend(5e-4), 0.01)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
@pytest.mark.parametrize(
    "shape",
    [{"width": width} for width in (1, 7, 16, 33, 100, 300)]
    + [{"negative": negative} for negative in (1, 2, 3, 4, 6, 17, 64, 65)]
    + [{"window": 1}, {"window": 20}, {"words": 2}]
    + [{"length": 400, "negative": 17}],  # long enough to draw noise again
    ids=str,
)
def test_every_shape_matches_numpy(simd, architecture, shape):
    problem = Problem(architecture, **shape)
    loss, count, unmoved = problem.train(simd, 0)
    assert loss == pytest.approx(problem.loss(problem.weights), rel=1e-3)
    assert count == sum(map(len, problem.batches()))
    assert all(np.array_equal(unmoved[name], problem.weights[name]) for name in unmoved)
    _, _, weights = problem.train(simd, 1e-4)
    assert_moved_alike(problem.weights, weights, problem.descend(1e-4), 0.02)


def test_later_steps_see_earlier_ones(simd):
    """At a high rate, stale or lost updates would show."""
    problem = Problem(shared=False, length=60)
    assert_moved_alike(problem.weights, problem.train(simd, 0.2)[2], problem.descend(0.2), 0.005)


def numerical_slope(problem, name, direction):
    def loss_at(distance):
        weights = {key: matrix.astype(np.float64) for key, matrix in problem.weights.items()}
        weights[name] += distance * direction
        return problem.loss(weights)

    return (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow-sum", "cbow-mean-exact"])
def test_steps_are_the_gradient_of_the_loss(simd, architecture, objective):
    problem, rate = Problem(architecture, objective, length=12), 2e-4
    _, _, weights = problem.train(simd, rate)
    for name in ("inputs", "outputs", "nodes"):
        gradient = (problem.weights[name].astype(np.float64) - weights[name]) / rate
        noise = np.random.default_rng(0).normal(size=gradient.shape)
        for direction in (gradient, noise):
            scale = np.linalg.norm(gradient) * np.linalg.norm(direction)
            assert numerical_slope(problem, name, direction) == pytest.approx(
                np.vdot(gradient, direction), abs=0.005 * scale
            )


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow-sum"])
def test_each_part_of_a_word_gets_the_gradient_of_its_vector(simd, architecture, grouped):
    problem, rate = Problem(architecture, subwords=True, grouped=grouped, length=70), 1e-4
    assert problem.train(simd, 0)[0] == pytest.approx(problem.loss(problem.weights), rel=1e-3)
    _, _, weights = problem.train(simd, rate)
    moved = {name: (problem.weights[name] - weights[name]) / rate for name in weights}
    starts, rows = problem.ngrams
    parts = 1 + np.diff(np.append(0, np.cumsum(problem.sizes))[starts])
    gradient = moved["inputs"] / parts[:, None]
    assert numerical_slope(problem, "inputs", gradient) == pytest.approx(
        np.vdot(gradient, gradient), rel=0.02
    )
    expected = np.zeros_like(gradient)
    np.add.at(expected, rows, np.repeat(moved["inputs"], np.diff(starts), axis=0))
    np.testing.assert_allclose(moved["ngrams"], expected, atol=0.01 * np.abs(expected).max())


def assert_moved_at_rates(start, found, plain, rates):
    """Each row moved by its rate's share of its plain move, and at 0 kept even a zero's sign."""
    expected = {
        name: start[name] + rates[name][:, None] * (plain[name] - start[name]) for name in rates
    }
    assert_moved_alike({name: start[name] for name in rates}, found, expected, 0.02)
    for name, factors in rates.items():
        assert found[name][factors == 0].tobytes() == start[name][factors == 0].tobytes()


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("negative", [2, 7])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
def test_each_row_moves_at_its_own_rate(simd, architecture, negative, subwords):
    problem = Problem(
        architecture, "hierarchical+negative", length=70, negative=negative, subwords=subwords
    )
    names = ["inputs", "outputs", "nodes"] + ["ngrams"] * subwords
    factors = np.resize(np.float32([0, 0.4, 1, 2]), problem.words)
    rates = {name: np.roll(factors, shift) for shift, name in enumerate(names)}
    for name in names:
        problem.weights[name][:, 0] = -0.0
    plain = problem.train(simd, 1e-4)[2]
    assert_moved_at_rates(problem.weights, problem.train(simd, 1e-4, rates)[2], plain, rates)


def test_each_row_of_a_block_moves_at_its_own_rate(simd):
    problem, names = Problem(words=8, length=90), ("inputs", "outputs")
    episode = kernels.Episode([problem.sample.pairs(2)], 2)
    tables = np.stack([kernels.alias_table([1, 2, 3, 4])] * 2)
    rates = np.float32([[0, 1, 0.5, 2], [0.3, 0, 1, 1]]), np.float32([[1, 0, 2, 1], [0, 1, 1, 0.2]])
    for name in names:
        problem.weights[name][:, 0] = -0.0

    def trained(rate, rates):
        dealt = [deal(problem.weights[name], 2) for name in names]
        blocks = kernels.Schedule(np.int32([[0, 1], [1, 0]]), 2, GO_ON)
        episode.train(simd, blocks, *dealt, problem.width, tables, 7, True, rates, rate, SEED)
        return {name: rows.reshape(8, -1) for name, rows in zip(names, dealt, strict=True)}

    by_name = {name: factors.ravel() for name, factors in zip(names, rates, strict=True)}
    assert_moved_at_rates(trained(0, None), trained(1e-4, rates), trained(1e-4, None), by_name)


@pytest.mark.parametrize("score", [*np.linspace(-12, 12, 49), -1e4, 1e4])
def test_the_sigmoid_table_is_accurate_and_saturates(simd, score):
    problem = Problem(objective="hierarchical", width=1, words=2, length=2, window=1, text=[0, 1])
    problem.weights["inputs"][:], problem.weights["nodes"][:] = score, 1
    loss, _, _ = problem.train(simd, 0)
    assert loss == pytest.approx(problem.loss(problem.weights), abs=1e-3, rel=1e-6)
    # Each word is the input of one pair, so its move shows one value of the sigmoid.
    problem.weights["inputs"][:], problem.weights["nodes"][:] = score / 1e4, 1e4
    moves = problem.train(simd, 1e-5)[2]["inputs"][:, 0] - problem.weights["inputs"][:, 0]
    chance = (1 + np.tanh(score / 2)) / 2
    np.testing.assert_allclose(np.sort(moves) * 10, [-chance, 1 - chance], atol=2e-4)


def test_nan_in_the_weights_reaches_the_loss(simd):
    problem = Problem()
    problem.weights["outputs"][:] = np.nan
    assert np.isnan(problem.train(simd, 0.01)[0])


@pytest.mark.parametrize(("shared", "group"), [(True, 8), (False, 1)])
def test_a_block_matches_numpy(simd, shared, group):
    problem, rate, buckets = Problem(words=10, length=90), 2e-4, 2
    starts, pairs = problem.sample.pairs(buckets)
    tables = np.stack([kernels.alias_table([1, 2, 3, 4, 5]), kernels.alias_table([5, 1, 1, 1, 1])])
    inputs, outputs = (deal(problem.weights[name], buckets) for name in ("inputs", "outputs"))
    x, y = inputs[0].astype(np.float64), outputs[1].astype(np.float64)
    start = {"x": x.copy(), "y": y.copy()}
    loss, count = kernels.Episode([(starts, pairs)], buckets).train(
        *(
            simd,
            kernels.Schedule(np.int32([[0, 1]]), buckets, GO_ON),
            inputs,
            outputs,
            problem.width,
        ),
        *(tables, 5, shared, None, rate, SEED),
    )

    block, expected_loss = pairs[starts[1] : starts[2]], 0
    noise = kernels.draw_noise(tables[1], kernels.fork_seed(SEED, 1), 5 * len(block))
    steps = -(-len(block) // group)
    for number, (a, b) in enumerate(block):
        drawn = noise.reshape(-1, 5)[number % steps]
        for row, sign in [(b, 1), *((word, -1) for word in drawn if word != b)]:
            z = sign * x[a] @ y[row]
            expected_loss += np.logaddexp(0, -z)
            step = rate * sign / (1 + np.exp(z))
            x[a], y[row] = x[a] + step * y[row], y[row] + step * x[a]
    assert (loss, count) == (pytest.approx(expected_loss, rel=2e-3), len(block))
    assert_moved_alike(start, {"x": inputs[0], "y": outputs[1]}, {"x": x, "y": y}, 0.01)

"""The kernels on 16-bit weights, against NumPy, numerical gradients and each other."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from word2vec_reference import ONE, Problem

from wordkiln._native import kernels
from wordkiln.runtime.memory import in_kernel_layout, with_padding

SHAPES = (
    [{"objective": name} for name in ("negative", "nce", "hierarchical", "hierarchical+negative")]
    + [{"width": width} for width in (7, 16, 33, 100, 300)]
    + [{"negative": negative} for negative in (1, 2, 3, 4, 6, 17)]
    + [{"window": 1}, {"window": 20, "words": 40}, {"shared": False}]
)


def changes(problem, weights):
    return np.concatenate([weights[name] - start for name, start in problem.weights.items()])


def assert_alike(found, expected):
    """Rounding adds a little noise to each weight, but must not change the size of the step."""
    assert np.linalg.norm(found - expected) < 0.2 * np.linalg.norm(expected)
    assert np.vdot(found, expected) == pytest.approx(np.vdot(expected, expected), rel=0.05)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_training_matches_numpy(simd, architecture, shape):
    problem = Problem(architecture, fixed_point=True, **shape)
    loss, _, unmoved = problem.train(simd, 0)
    assert loss == pytest.approx(problem.loss(problem.weights), rel=2e-3)
    assert not changes(problem, unmoved).any()
    found = changes(problem, problem.train(simd, 0.006)[2])
    assert_alike(found, changes(problem, problem.descend(0.006)))


@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
def test_subwords_move_as_they_do_in_floats(simd, architecture):
    problem = Problem(architecture, subwords=True, grouped=True, fixed_point=True)
    in_floats = replace(problem, fixed_point=False)
    in_floats.weights = problem.weights
    assert_alike(*(changes(problem, each.train(simd, 0.005)[2]) for each in (problem, in_floats)))


def test_a_step_is_the_gradient_of_the_loss(simd):
    problem, rate = Problem(fixed_point=True, length=12), 0.002
    moved = problem.train(simd, rate)[2]
    for name in ("inputs", "outputs"):
        step = (moved[name] - problem.weights[name]).astype(np.float64)
        ahead, behind = (
            problem.loss({**problem.weights, name: problem.weights[name] + distance * step})
            for distance in (1e-3, -1e-3)
        )
        assert (behind - ahead) / 2e-3 == pytest.approx(np.vdot(step, step) / rate, rel=0.1)


def test_changes_far_below_the_last_bit_are_right_on_average():
    # This objective draws no noise words, so a seed decides only how changes are rounded.
    problem, rate = Problem(objective="hierarchical", fixed_point=True), 2e-5
    expected = changes(problem, problem.descend(rate))
    assert np.abs(expected).max() < 0.5 / ONE
    runs = [changes(problem, problem.train("scalar", rate, seed=seed)[2]) for seed in range(600)]
    mean = np.mean(runs, axis=0)
    assert np.linalg.norm(mean - expected) < 0.3 * np.linalg.norm(expected)
    assert np.vdot(mean, expected) == pytest.approx(np.vdot(expected, expected), rel=0.05)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
@pytest.mark.parametrize("subwords", [False, True])
def test_every_instruction_set_gives_the_same_bytes(simd, architecture, subwords):
    problem = Problem(architecture, width=100, length=2000, subwords=subwords, fixed_point=True)
    found, expected = (changes(problem, problem.train(name, 0.05)[2]) for name in (simd, "scalar"))
    assert expected.any()
    assert found.tobytes() == expected.tobytes()


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 4), st.integers(1, 70)),
        elements=st.floats(-15, 15, width=32),
    )
)
def test_conversion_rounds_once_and_is_then_exact(matrix):
    rows = with_padding(in_kernel_layout(matrix.copy()))
    start = rows.copy()
    kernels.to_fixed_point(rows)
    largest = kernels.largest_fixed_point(rows)
    kernels.to_floats(rows)
    np.testing.assert_allclose(rows, start, rtol=0, atol=0.502 / ONE)
    assert largest == np.abs(rows).max()
    rounded = rows.copy()
    kernels.to_fixed_point(rows)
    kernels.to_floats(rows)
    assert rows.tobytes() == rounded.tobytes()

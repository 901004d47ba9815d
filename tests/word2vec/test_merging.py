"""Copies of rows that train side by side, and how they are merged: against NumPy."""

import numpy as np
import pytest
from planted import grid_sentences
from word2vec_reference import GO_ON, SEED, Problem

import wordkiln as wk
from wordkiln._native import kernels
from wordkiln.engine import rounds
from wordkiln.runtime.memory import aligned_zeros, in_kernel_layout, with_padding

NAMES = ("inputs", "outputs", "nodes", "ngrams")


def padded(matrix):
    return with_padding(in_kernel_layout(np.float32(matrix)))


def partners(width, variances):
    """Rows whose principal directions are known."""
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    draws = np.linalg.qr(np.random.default_rng(1).normal(size=(256, width)))[0] * 16
    return (draws * np.sqrt(variances)) @ basis.T, basis


def share(h, copies, lag=1):
    return np.maximum((1 + h / 2 / copies) / np.maximum(1 + h / 2, lag * h), 1 / copies)


@pytest.mark.parametrize("width", [3, 20, 100])
def test_a_sum_is_damped_by_the_curvature_in_each_direction(simd, width):
    variances = np.append([9, 1, 0.3], np.full(width - 3, 0.02))
    rows, basis = partners(width, variances)
    spectrum = kernels.Spectrum(simd, padded(rows), width)
    np.testing.assert_allclose(spectrum.variances[:3], variances[:3], rtol=0.01)
    random, copies = np.random.default_rng(2), np.array([1, 2, 8, 8, 8])
    rows, curvatures = np.repeat(np.int32(range(5)), copies), np.float32([50, 2, 2, 1e5, 0.1])
    changes = random.normal(size=(len(rows), width)) / 3
    changes[rows == 4] += 5 * random.normal(size=width)  # these copies agree
    changes, known, every = np.float32(changes), np.zeros(changes.shape, "f4"), np.int32(range(27))
    _, packed = kernels.take_changes(changes, every, known, every, np.zeros(27, "f4"), False)
    found = np.zeros((5, width), np.float32)
    kernels.add_changes(found, every[:5], spectrum.merged(packed, rows, curvatures, 1.5), 1)
    for row in range(5):
        own = changes[rows == row] @ basis
        shares = share(curvatures[row] * variances, copies[row], 1.5)
        shares[1:] = np.minimum(
            shares[1:], 2 * (own[:, 1:] ** 2).sum() / (own.sum(0)[1:] ** 2).sum()
        )
        expected = (own.sum(axis=0) * shares) @ basis.T
        np.testing.assert_allclose(found[row], expected, atol=0.06 * np.abs(expected).max())


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow-mean"])
def test_local_rows_train_as_the_matrix_would_and_are_merged(simd, architecture, parts):
    problem = Problem(architecture, "hierarchical+negative", words=60, subwords=True)
    rates, start = [0.01, 0.03], problem.weights
    changes = [problem.train(simd, rate)[2] for rate in rates]
    kernel, weights = problem.kernel(simd)
    curvatures = np.linspace(0, 30, 60, dtype=np.float32)
    local_rows = {
        name: kernels.LocalRows(with_padding(weights[name]), aligned_zeros(2, 61, 32), curvatures)
        for name in NAMES
    }
    spectrum = kernels.Spectrum(simd, padded(partners(20, np.full(20, 0.5))[0]), 20)
    for _ in range(2):  # nothing may be left over from the first time
        for name in NAMES:
            weights[name][:] = start[name]
        for job, rate in enumerate(rates):
            kernel.train(problem.sample, rate, rate, SEED, GO_ON, local_rows, job)
        assert all(np.array_equal(weights[name], start[name]) for name in NAMES)
        for name in NAMES:
            for part in range(parts):
                local_rows[name].merge(2, part, parts, spectrum, 0.2, 0)
            summed = sum(trained[name] - start[name] for trained in changes)
            expected = share(0.2 * curvatures * 0.5, 2)[:, None] * summed
            np.testing.assert_allclose(weights[name] - start[name], expected, atol=2e-5)


def test_a_lone_thread_gets_the_same_from_hot_rows(simd):
    problem = Problem(objective="hierarchical")
    kernel, weights = problem.kernel(simd)
    kernel.use_hot_rows("nodes", np.array([7, 2, 6]))
    kernel.train(problem.sample, 0.05, 0.05, SEED, GO_ON)
    for name, expected in problem.train(simd, 0.05)[2].items():
        np.testing.assert_allclose(weights[name], expected, atol=1e-6)


@pytest.fixture(scope="module")
def topics():
    return wk.Corpus(grid_sentences(20_000))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (wk.Word2Vec, {"architecture": "cbow"}),
        (wk.Word2Vec, {"architecture": "cbow", "cbow_mean": False, "window": "sentence"}),
        (wk.FastText, {"bucket": 5000}),
    ],
)
def test_rounds_give_the_same_bytes_on_any_threads(topics, kind, options, monkeypatch, tmp_path):
    def model(workers):
        return kind(
            topics, vector_size=16, epochs=20, deterministic=True, workers=workers, **options
        )

    def watched(self, chunks, *rest):
        widths.append(len(chunks))
        if len(widths) == stop_at:
            raise KeyboardInterrupt
        return run(self, chunks, *rest)

    run, widths, stop_at = rounds.Rounds._round, [], 0
    monkeypatch.setattr(rounds.Rounds, "_round", watched)
    expected = model(1).train()
    assert max(widths) == 4
    widths, stop_at = [], 100
    saving = {"checkpoint": tmp_path / "checkpoint.kiln", "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        model(3).train(**saving)
    found = model(2).train(**saving)
    assert found.wv.vectors.tobytes() == expected.wv.vectors.tobytes()
    assert found.history[-1].loss == expected.history[-1].loss
    plain = kind(topics, vector_size=16, epochs=20, workers=1, **options).train()
    assert found.history[-1].loss == pytest.approx(plain.history[-1].loss, rel=0.03)


@pytest.mark.parametrize("kind", [wk.Word2Vec, wk.FastText])
@pytest.mark.parametrize("mean", [True, False])
def test_rounds_do_not_diverge_on_repetitive_text(kind, mean):
    leaves = np.random.default_rng(0).integers(30, size=(2000, 20))
    star = [[word for leaf in walk for word in ("hub", f"n{leaf}")] for walk in leaves]
    options = {"architecture": "cbow", "cbow_mean": mean, "vector_size": 16, "sample": 0}
    model = kind([*star, ["buy", "now"] * 4000], deterministic=True, epochs=25, **options).train()
    assert model.history[-1].loss < 6 * np.log(2)

"""The encoder's kernel against plain NumPy, and against numerical gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkiln._native.kernels import ENCODER_PHASES, EncoderKernel, copy_passages
from wordkiln.data.dataset import Dataset
from wordkiln.runtime.memory import kernel_rows, with_padding

WORDS, PAIRS, SCALE, TARGET_WEIGHT = 12, 64, 10, 3


def make_batch(width):
    random = np.random.default_rng(width)
    count = 2 * PAIRS + 5
    passages = [random.integers(WORDS, size=random.integers(7)).tolist() for _ in range(count)]
    targets = random.normal(size=(4, width))
    return {
        "table": random.normal(size=(WORDS, width)).astype(np.float32),
        "passages": passages,
        "groups": random.integers(50, size=count).astype(np.uint32),
        "targets": targets / np.linalg.norm(targets, axis=1, keepdims=True),
        "target_rows": random.integers(-1, 4, size=count).astype(np.int32),
    }


def reference_loss(table, passages, groups, targets, target_rows):
    sums = np.array([table[passage].sum(axis=0) for passage in passages], np.float64)
    present = np.array([len(passage) > 0 for passage in passages])
    vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-30)
    first = np.flatnonzero(present[:PAIRS] & present[PAIRS : 2 * PAIRS])
    second = first + PAIRS
    scores = np.exp(SCALE * vectors[first] @ vectors[second].T)
    own = scores.diagonal().copy()
    for side in first, second:
        scores[groups[side, None] == groups[side]] = 0
    np.fill_diagonal(scores, own)
    loss = -np.log(own / scores.sum(axis=0)).sum() - np.log(own / scores.sum(axis=1)).sum()
    taught = np.flatnonzero(present & (target_rows >= 0))
    return (
        loss + TARGET_WEIGHT * (1 - (vectors[taught] * targets[target_rows[taught]]).sum(1)).sum()
    )


def padded(matrix):
    rows = kernel_rows(*matrix.shape)
    rows[:] = matrix
    return with_padding(rows)


def step(simd, table, passages, groups, targets, target_rows, rates=None, parts=1):
    """The loss, the table after a step at the rate 0.5, and the accumulators."""
    rows, squares, texts = padded(table), np.zeros(WORDS, np.float32), Dataset.of(passages)
    rates = np.ones(WORDS, np.float32) if rates is None else rates
    kernel = EncoderKernel(simd, rows, squares, rates, padded(targets), SCALE, TARGET_WEIGHT)
    losses = kernel.load(texts.ids, texts.offsets, PAIRS, groups, target_rows, 0.5, parts)
    for phase in ENCODER_PHASES:
        for part in range(parts):
            kernel.run(phase, part)
    assert not rows[:, table.shape[1] :].any()
    return losses.sum(), rows[:, : table.shape[1]], squares


@pytest.mark.parametrize("width", [3, 40, 150])
def test_the_loss_and_its_gradient(simd, width):
    batch = make_batch(width)
    loss, after, squares = step(simd, **batch)
    assert loss == pytest.approx(reference_loss(**batch), rel=1e-4)
    gradient = (batch["table"] - after) * np.sqrt(squares)[:, None] / 0.5
    np.testing.assert_allclose((gradient**2).sum(axis=1), squares, rtol=1e-3)
    for direction in np.random.default_rng(0).normal(size=(4, WORDS, width)):
        up, down = (
            reference_loss(**batch | {"table": batch["table"] + shift * direction})
            for shift in (1e-5, -1e-5)
        )
        slope = pytest.approx((up - down) / 2e-5, abs=1e-3 * float(np.linalg.norm(gradient)))
        assert (gradient * direction).sum() == slope


def test_threads_change_no_byte_and_a_rate_of_zero_holds_a_row(simd):
    batch, rates = make_batch(20), (np.arange(WORDS) % 3).astype(np.float32)
    alone, shared = (step(simd, **batch, rates=rates, parts=parts)[1] for parts in (1, 3))
    assert alone.tobytes() == shared.tobytes()
    moved = np.linalg.norm(alone - batch["table"], axis=1)
    np.testing.assert_allclose(moved, 0.5 * rates, rtol=1e-4)


@pytest.mark.parametrize(
    "wrong",
    [
        {"passages": [[WORDS]] * (2 * PAIRS + 5)},
        {"passages": [[0]] * PAIRS},
        {"target_rows": np.full(2 * PAIRS + 5, 4, np.int32)},
        {"groups": np.zeros(3, np.uint32)},
    ],
)
def test_what_would_be_read_out_of_bounds_is_refused(wrong):
    with pytest.raises(ValueError, match="bad argument"):
        step("scalar", **make_batch(3) | wrong)


@given(st.lists(st.integers(-3, 4), max_size=20), st.data())
def test_passages_are_copied_without_their_gaps_and_unknown_words(ids, data):
    new_ids = np.array([7, -1, 5, 0, -1], np.int32)
    cuts = st.lists(st.integers(0, len(ids)), min_size=4, max_size=4).map(sorted)
    bounds = data.draw(st.lists(cuts, min_size=1, max_size=5))
    found = Dataset(*copy_passages(np.array(ids, np.int32), new_ids, np.array(bounds, np.int64)))
    kept = [[new_ids[id] for id in ids[a:b] + ids[c:d] if id >= 0] for a, b, c, d in bounds]
    assert [text.tolist() for text in found] == [[id for id in text if id >= 0] for text in kept]

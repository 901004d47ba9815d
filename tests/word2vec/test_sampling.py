from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkiln._native.kernels import Sample, alias_table, draw_noise
from wordkiln.engine.plan import Plan, TextPlan
from wordkiln.models.word2vec.sampling import keep_chances, noise_chances

KEEP_ALL = np.array([[word, 2**31] for word in range(1000)], np.uint32)
sentences = st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=12), min_size=1, max_size=8)


def encode(sentences):
    return np.array([word for sentence in sentences for word in [*sentence, -1]], np.int32)


def pairs_of(sample):
    centres, offsets, contexts = sample.windows()
    return Counter(
        zip(np.repeat(centres, np.diff(offsets)).tolist(), contexts.tolist(), strict=True)
    )


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=50).filter(any))
def test_the_alias_table_holds_the_distribution(counts):
    table, size = alias_table(counts), len(counts)
    own = table[:, 0] / 2**32
    chances = (own + np.bincount(table[:, 1], 1 - own, size)) / size
    np.testing.assert_allclose(chances, np.divide(counts, sum(counts)), atol=1e-8)


def test_noise_follows_counts_to_the_three_quarters():
    counts = np.array([10_000, 1296, 81, 16, 0])
    drawn = draw_noise(alias_table(noise_chances(counts, 0.75)), 1, 400_000)
    expected = np.array([1000, 216, 27, 8, 0]) / 1251
    np.testing.assert_allclose(np.bincount(drawn, minlength=5) / len(drawn), expected, rtol=0.06)


def test_frequent_words_are_thinned_by_the_formula():
    chances = keep_chances(np.array([900_000, 99_900, 100]), 1e-3)
    np.testing.assert_allclose(chances, [1 / 30 + 1 / 900, 0.11006, 1], rtol=1e-4)
    entries = np.array([[0, 2**31 // 10], [1, 2**31], [2, 0]], np.uint32)
    ids = encode([[0, 1, 2] * 20_000])
    centres, _, _ = Sample(ids, 0, len(ids), entries, 1, 0).windows()
    np.testing.assert_allclose(np.bincount(centres, minlength=3), [2000, 20_000, 0], rtol=0.07)


def test_the_window_shrinks_evenly():
    ids = encode([range(1000)] * 30)
    distances = Counter()
    for (centre, context), count in pairs_of(Sample(ids, 0, len(ids), KEEP_ALL, 4, 0)).items():
        distances[abs(centre - context)] += count / 60_000
    assert distances == pytest.approx({1: 1, 2: 0.75, 3: 0.5, 4: 0.25}, abs=0.01)


@given(sentences, st.integers(1, 9))
def test_chunks_lose_no_pair_and_cross_no_sentence_end(sentences, length):
    ids, found = encode(sentences), Counter()
    for begin in range(0, len(ids), length):
        found += pairs_of(Sample(ids, begin, min(begin + length, len(ids)), KEEP_ALL, 1, 0))
    forward = [(s[i], s[i + 1]) for s in sentences for i in range(len(s) - 1)]
    assert found == Counter(forward + [pair[::-1] for pair in forward])


@given(sentences, st.sampled_from([1, 2, 4]))
def test_blocks_hold_exactly_the_pairs_of_the_windows(sentences, shards):
    ids, found = encode(sentences), Counter()
    sample = Sample(ids, 0, len(ids), KEEP_ALL, 3, 5)
    for shard in range(shards):
        starts, pairs = sample.pairs(4, shard, shards)
        blocks = np.repeat(np.arange(16), np.diff(starts))
        words = 4 * pairs + np.stack([blocks // 4, blocks % 4], axis=1)
        assert (words[:, 0] % shards == shard).all()
        found.update(map(tuple, words.tolist()))
    assert found == pairs_of(sample)


@given(st.sampled_from([Plan, TextPlan]), st.integers(1, 10**5), st.integers(1, 40))
def test_each_epoch_covers_the_corpus_once(kind, length, steps):
    plan = kind(length, 256, epochs=2, alpha=0.05, min_alpha=0.01, steps=steps)
    spans = sorted((c.begin, c.end) for step in range(steps) for c in plan.chunks(1, step))
    assert [begin for begin, _ in spans] + [length] == [0] + [end for _, end in spans]
    rates = plan.rate_at(0), plan.rate_at(1), plan.chunks(1, steps - 1)[-1].rates[1]
    assert rates == pytest.approx((0.05, 0.03, 0.01))


def test_full_windows_do_not_shrink():
    ids = encode([range(50)])
    expected = {(a, b): 1 for a in range(50) for b in range(50) if 0 < abs(a - b) <= 4}
    assert pairs_of(Sample(ids, 0, len(ids), KEEP_ALL, 4, 0, "full")) == expected


@given(sentences, st.integers(1, 9))
def test_sentence_windows_hold_the_whole_sentence_wherever_chunks_end(sentences, length):
    ids, found = encode(sentences), Counter()
    for begin in range(0, len(ids), length):
        end = min(begin + length, len(ids))
        found += pairs_of(Sample(ids, begin, end, KEEP_ALL, 11, begin, "sentence"))
    assert found == Counter(pair for words in sentences for pair in permutations(words, 2))


@pytest.mark.parametrize("length", [1000, 10_000, 10_001, 25_000])
def test_a_long_sentence_costs_linear_time_and_its_order_means_nothing(length):
    ids = encode([np.arange(length) % 1000])
    edges = [*range(0, len(ids), 4000), len(ids)]
    found = [Sample(ids, *span, KEEP_ALL, 3, 1, "sentence").windows() for span in pairwise(edges)]
    centres = np.concatenate([centres for centres, _, _ in found])
    assert sorted(centres) == sorted(ids[:-1])
    assert sum(len(contexts) for _, _, contexts in found) < 6 * length
    assert np.abs(np.diff(centres)).mean() == pytest.approx(1000 / 3, rel=0.1)

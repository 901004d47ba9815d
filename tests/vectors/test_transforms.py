import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import wordkiln as wk
from wordkiln.formats.kiln import kiln_in_memory
from wordkiln.formats.quantized import pack_rows, quantize_rows, unpack_rows
from wordkiln.vectors.keyed import keyed, table_of
from wordkiln.vectors.ngrams import ngram_rows
from wordkiln.vectors.table import Ngrams, Table


def made(rows=2000, width=50, buckets=0):
    random = np.random.default_rng(0)
    matrix = random.normal(1, 1, (rows + buckets, width)) @ random.normal(size=(width, width))
    ngrams = Ngrams(matrix[rows:], 3, 4) if buckets else None
    counts = 10**6 // np.arange(1, rows + 1)
    return keyed(Table([f"word{n}" for n in range(rows)], matrix[:rows], None, counts, ngrams))


def test_a_word_of_running_text_has_mean_zero_and_unit_covariance():
    vectors = made(width=6)
    for counts in None, {f"word{n}": n % 7 for n in range(2000)}:
        weights = list(counts.values()) if counts else table_of(vectors).counts
        rows = vectors.whitened(counts).vectors
        np.testing.assert_allclose(np.average(rows, 0, weights), 0, atol=1e-5)
        np.testing.assert_allclose(np.cov(rows.T, aweights=weights, ddof=0), np.eye(6), atol=1e-5)


def test_whitening_moves_unknown_words_as_it_moves_keys():
    vectors = made(width=6, buckets=99)
    whitened = vectors.whitened()
    affine = np.linalg.lstsq(np.c_[vectors.vectors, np.ones(2000)], whitened.vectors, rcond=None)[0]
    np.testing.assert_allclose(whitened["other"], [*vectors["other"], 1] @ affine, atol=1e-4)


def test_whitening_keeps_zero_rows_and_removed_directions():
    matrix, axis = made(width=6).vectors.copy(), np.ones(6) / 6**0.5
    matrix -= np.outer(matrix @ axis, axis)
    matrix[3] = 0
    whitened = wk.KeyedVectors(range(2000), matrix).whitened()
    assert not whitened[3].any()
    assert np.abs(whitened.vectors @ axis).max() < 1e-5
    with pytest.raises(wk.OptionError, match="two different vectors"):
        wk.KeyedVectors(["ab"], [[1, 2]]).whitened()


@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=19),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
    st.integers(1, 8),
)
def test_any_quantized_matrix_comes_back_exactly(matrix, bits):
    rounded, grid = quantize_rows(matrix, bits)
    back, _ = unpack_rows(kiln_in_memory("Kind", {}, pack_rows("m", rounded, grid)), "m")
    np.testing.assert_array_equal(back, rounded)
    assert np.isfinite(back).all() and not back[~matrix.any(axis=1)].any()
    assert all(len(set(row)) <= 2**bits for row in back.tolist())


@pytest.mark.parametrize(
    ("bits", "error"), [(1, 0.65), (2, 0.36), (4, 0.1), (6, 0.025), (8, 0.007)]
)
def test_the_error_is_near_that_of_the_best_even_grid(bits, error):
    matrix = np.random.default_rng(0).normal(size=(3000, 50)).astype(np.float32)
    assert np.std(quantize_rows(matrix, bits)[0] - matrix) < error


@pytest.mark.parametrize(("width", "buckets"), [(32, 0), (50, 0), (100, 0), (20, 30_000)])
def test_a_quantized_file_is_a_quarter_of_the_size_and_loses_nothing_more(width, buckets, tmp_path):
    vectors = made(width=width, buckets=buckets)
    vectors.save(tmp_path / "whole")
    (small := vectors.quantize()).save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size <= (tmp_path / "whole").stat().st_size / 4
    words = ["word7", *["word7word1"] * bool(buckets)]
    assert small.similarity("word7", vectors["word7"]) > 0.99
    for copy in wk.load(tmp_path / "small"), pickle.loads(pickle.dumps(small)):
        assert (list(copy), copy[words].tolist()) == (list(small), small[words].tolist())
        assert table_of(copy).counts.tolist() == table_of(vectors).counts.tolist()
    wk.KeyedVectors.load(tmp_path / "small", keys=["word9"]).save(tmp_path / "part")
    assert wk.load(tmp_path / "part")["word9"].tolist() == small["word9"].tolist()


def test_only_ngrams_that_no_key_has_are_pruned():
    vectors = made(rows=50, buckets=5000)
    kept = [table_of(vectors.quantize(prune=p)).ngrams.matrix.any(axis=1) for p in (True, False)]
    assert set(np.flatnonzero(kept[0])) == set(ngram_rows(list(vectors), 3, 4, 5000)[1])
    assert kept[1].all()


def test_quantized_glove_scores_as_well(data):
    vectors = wk.KeyedVectors.load(data / "vectors/glove.6B.50d.top20k.txt")
    before, after = (
        wk.evaluate.word_pairs(v, data / "eval/men.txt") for v in (vectors, vectors.quantize())
    )
    assert after.spearman > before.spearman - 0.005


def test_too_few_anchors_for_a_rotation_are_refused():
    vectors = wk.KeyedVectors(list("abcd"), np.random.default_rng(0).normal(size=(4, 9)))
    with pytest.raises(wk.OptionError, match="3 anchors cannot fix"):
        wk.align(vectors, vectors, anchors=list("abcc"))
    mirrored = wk.KeyedVectors(list("abcd"), -vectors.vectors)  # Every key is an anchor.
    np.testing.assert_allclose(wk.align(mirrored, vectors).vectors, vectors.vectors, atol=1e-4)

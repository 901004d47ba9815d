"""Programs change gensim's objects by hand, and pass options that only gensim would take."""

import copy
import logging
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.compat.gensim import FastText, KeyedVectors, Word2Vec
from wordkiln.compat.gensim.models import fasttext
from wordkiln.models.word2vec import huffman, trees
from wordkiln.vectors import search, sketch, table

RANDOM = np.random.default_rng(0)
TEXT = [RANDOM.choice(list(("abcdefgh", "stuvwxyz")[n % 2]), 12).tolist() for n in range(200)]
SMALL = {"vector_size": 12, "min_count": 1, "workers": 1, "sample": 0}
MODELS = [(Word2Vec, {}), (Word2Vec, {"hs": 1, "sg": 1}), (FastText, {"bucket": 500})]


def train(model, text=TEXT, **options):
    return model.train(text, **{"total_examples": len(text), "epochs": 2, **options})


def keep_rows(vectors, rows):
    vectors.index_to_key = [vectors.index_to_key[row] for row in rows]
    vectors.key_to_index = {key: row for row, key in enumerate(vectors.index_to_key)}
    vectors.vectors = vectors.vectors[list(rows)]


EDITS = {
    "cut": lambda vectors: keep_rows(vectors, range(12)),
    "thinned": lambda vectors: keep_rows(vectors, range(15, 0, -2)),
    "sorted": lambda vectors: keep_rows(vectors, np.argsort(vectors.index_to_key)),
    "by frequency": lambda vectors: vectors.sort_by_descending_frequency(),
    "added": lambda vectors: vectors.add_vectors("new", np.ones(12) / 9),
    "assigned": lambda vectors: setattr(vectors, "vectors", vectors.get_normed_vectors().tolist()),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_an_edited_model_answers_saves_and_trains(tmp_path, kind, options, edit):
    model = kind(TEXT, **SMALL | options)
    outputs = dict(zip(model.wv.index_to_key, model.syn1neg.copy(), strict=True))
    EDITS[edit](model.wv)
    keys, matrix = list(model.wv.index_to_key), model.wv.vectors.copy()
    model.save(tmp_path / "model")
    model.wv.save(tmp_path / "v.kv")
    model.wv.save_word2vec_format(tmp_path / "v.txt")
    assert len(KeyedVectors.load_word2vec_format(tmp_path / "v.txt")) == len(keys)
    twins = [model, kind.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for vectors in (KeyedVectors.load(tmp_path / "v.kv"), *(twin.wv for twin in twins)):
        assert vectors.index_to_key == keys
        np.testing.assert_array_equal(vectors.vectors, matrix)
    for twin in twins:
        for key in outputs.keys() & set(keys):
            np.testing.assert_array_equal(twin.syn1neg[twin.wv.get_index(key)], outputs[key])
        train(twin)
        np.testing.assert_array_equal(twin.wv.vectors, model.wv.vectors)
    first = next(key for key in keys if key in "abcdefgh")
    assert model.wv.most_similar(first)[0][0] in "abcdefgh"


def test_half_an_edit_is_refused_before_anything_is_written(tmp_path):
    cut, shuffled = Word2Vec(TEXT, **SMALL), Word2Vec(TEXT, **SMALL)
    cut.wv.vectors = cut.wv.vectors[:4]
    shuffled.wv.index_to_key.sort()
    for model in (cut, shuffled):
        for call in (model.save, model.wv.save, model.wv.save_word2vec_format):
            with pytest.raises(wk.StateError, match="alike"):
                call(tmp_path / "file")
        with pytest.raises(wk.StateError, match="alike"):
            train(model)
    with pytest.raises(wk.StateError, match="16 keys"):
        cut.wv.most_similar("a")
    assert not list(tmp_path.iterdir())


@given(st.permutations(range(-3, 9)), st.integers(1, 12))
def test_a_tree_for_other_words_keeps_each_nodes_question(shuffled, kept):
    links, rows = huffman.tree_for(np.arange(9, 0, -1)), np.maximum(shuffled[:kept], -1)
    tree, nodes = trees.for_words(links, rows, np.ones(kept, np.int64))
    (starts, paths), (old_starts, old_paths) = map(huffman.paths_of, (huffman.checked(tree), links))
    assert len(tree) == 2 * kept - 1
    for word in np.flatnonzero(rows >= 0):
        path = paths[starts[word] : starts[word + 1]]
        asked = [2 * nodes[link >> 1] + link % 2 for link in path if link >> 1 < len(nodes)]
        before = old_paths[old_starts[rows[word]] : old_starts[rows[word] + 1]]
        assert asked == [link for link in before if link >> 1 in nodes]


WRITES = [
    lambda matrix: matrix.__setitem__(501, 3),
    lambda matrix: matrix[501].__imul__(-4),
    lambda matrix: matrix.T[:, 501].fill(2),
    lambda matrix: np.copyto(matrix[501], 7),
    lambda matrix: np.add.at(matrix, 501, 9),
    lambda matrix: np.negative(matrix[500], out=matrix[501]),
    lambda matrix: np.asarray(matrix).__iadd__(5),  # as another library would
]


@pytest.mark.parametrize("write", WRITES)
def test_norms_are_kept_while_vectors_is_read_and_not_once_it_is_written(monkeypatch, write):
    computed = []
    monkeypatch.setattr(sketch, "SMALLEST_SKETCHED", 0)
    monkeypatch.setattr(
        table, "inverse_norms", lambda rows: computed.append(1) or search.inverse_norms(rows)
    )
    vectors = KeyedVectors(4)
    vectors.add_vectors(range(1000), RANDOM.normal(size=(1000, 4)))
    held, twin = vectors.vectors, copy.copy(vectors)
    for row in range(8):
        assert vectors.most_similar([vectors.vectors[row] * 2])[0][0] == row
    assert len(computed) == 1 and type(held * 2) is type(pickle.loads(pickle.dumps(held)))
    twin.most_similar(0)
    write(held)
    for one in (vectors, twin):
        assert one.most_similar([held[501]], topn=1) == [(501, pytest.approx(1))]
        np.testing.assert_allclose(one.norms, np.linalg.norm(held, axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 999999},
        {"max_vocab_size": 1e7, "min_count": 5.0, "epochs": 5.0},
        {"alpha": 0, "min_alpha": 0.025},
        {"shrink_windows": False},
    ],
    ids=str,
)
@pytest.mark.parametrize(("kind", "more"), MODELS)
def test_what_gensim_accepts_trains(kind, more, options):
    vectors = kind(TEXT, **SMALL | more | options).wv
    assert {key for key, _ in vectors.most_similar("a", topn=7)} == set("bcdefgh")


def test_a_huge_window_is_the_whole_sentence():
    huge = Word2Vec(TEXT, **SMALL, window=999999)
    whole = Word2Vec(TEXT, **SMALL, window=11, shrink_windows=False)
    np.testing.assert_array_equal(huge.wv.vectors, whole.wv.vectors)
    assert not np.allclose(whole.wv.vectors, Word2Vec(TEXT, **SMALL, window=11).wv.vectors)


def test_a_rate_of_zero_moves_nothing():
    model = Word2Vec(**SMALL, alpha=0, min_alpha=0)
    model.build_vocab(TEXT)
    before = model.wv.vectors.copy()
    train(model)
    np.testing.assert_array_equal(model.wv.vectors, before)


def test_locks_scale_the_rate():
    model = Word2Vec(TEXT, **SMALL, epochs=1)
    moves = []
    for lock in (1, 0.25):
        twin = copy.deepcopy(model)
        twin.wv.vectors_lockf = np.full(16, lock)
        train(twin, start_alpha=1e-4, end_alpha=1e-4)
        moves.append(np.linalg.norm(twin.wv.vectors - model.wv.vectors))
    assert moves[1] / moves[0] == pytest.approx(0.25, rel=0.1)


def test_fasttext_locks_words_and_ngrams_apart():
    model = FastText(TEXT, **SMALL, bucket=50)
    words, ngrams = model.wv.vectors_vocab.copy(), model.wv.vectors_ngrams.copy()
    model.wv.vectors_ngrams_lockf = np.zeros(1)
    train(model)
    assert (model.wv.vectors_ngrams == ngrams).all() and (model.wv.vectors_vocab != words).any()


def test_sample_int_decides_which_words_are_thinned_out(tmp_path):
    model = Word2Vec(**SMALL)
    model.build_vocab(TEXT)
    model.wv.set_vecattr("a", "sample_int", 0)
    model.save(tmp_path / "model")
    model, before = Word2Vec.load(tmp_path / "model"), model.wv.vectors.copy()
    kept, read = train(model, epochs=1)
    assert read - kept == model.wv.get_vecattr("a", "count")
    still = (model.wv.vectors == before).all(axis=1)
    assert np.flatnonzero(still).tolist() == [model.wv.get_index("a")]


def test_an_array_of_integers_is_a_vector_if_it_is_as_long_as_one():
    vectors = KeyedVectors(2)
    vectors.add_vectors("abc", [[1, 0], [0, 1], [-1, 0]])
    assert vectors.most_similar(np.array([0, 2]), topn=1) == [("b", 1)]
    assert vectors.most_similar(np.array([0]), topn=1) == [("b", 0)]


def test_progress_is_logged_only_if_logging_is_on(caplog):
    Word2Vec(TEXT, **SMALL)
    assert not caplog.text
    with caplog.at_level(logging.INFO, "gensim"):
        Word2Vec(TEXT, **SMALL)
    assert "collected 16 word types from a corpus of 2400 raw words" in caplog.text
    assert "EPOCH 4: training on 2400 raw words (2400 effective words)" in caplog.text


def subword_vectors():
    return FastText([["cat", "dog"]] * 20, vector_size=4, min_count=1, sample=0, bucket=50).wv


def test_adjusting_keeps_the_vectors_of_added_keys():
    vectors = subword_vectors()
    vectors.add_vector("yak", np.ones(4))
    vectors.vectors_vocab[0] += 1
    cat = vectors.vectors[0].copy()
    vectors.adjust_vectors()
    np.testing.assert_allclose(vectors["yak"], 1, atol=1e-4)
    assert (vectors.vectors[0] > cat).all()


def test_vectors_without_the_words_own_rows_are_saved_sorted_and_adjusted(tmp_path):
    for action in ("adjust_vectors", "sort_by_descending_frequency", "resize_vectors", "__len__"):
        vectors = subword_vectors()
        expected, vectors.vectors_vocab = vectors[["cat", "cats"]], None
        getattr(vectors, action)()
        vectors.save(str(tmp_path / "small"))
        loaded = type(vectors).load(str(tmp_path / "small"))
        np.testing.assert_allclose(loaded[["cat", "cats"]], expected, atol=1e-5)
    with pytest.raises(wk.WordkilnError, match="must be a NumPy array"):
        vectors.vectors_ngrams = {"a": "compressed matrix"}


def test_a_bin_without_ngrams_gives_its_vectors(tmp_path):
    model = FastText([["cat", "dog"]] * 20, vector_size=4, min_count=1, sample=0, max_n=0)
    fasttext.save_facebook_model(model, tmp_path / "m.bin")
    loaded = fasttext.load_facebook_vectors(tmp_path / "m.bin")
    np.testing.assert_allclose(loaded["cat"], model.wv["cat"])
    assert "cats" not in loaded

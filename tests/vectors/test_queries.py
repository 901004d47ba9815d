import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wordkiln as wk
from wordkiln import KeyedVectors
from wordkiln._native.search import fasttext_hash
from wordkiln.vectors import search
from wordkiln.vectors.ngrams import ngram_rows


@pytest.fixture(scope="module")
def vectors():
    matrix = np.random.default_rng(0).normal(size=(3000, 12))
    return KeyedVectors([f"w{n}" for n in range(3000)], matrix)


@pytest.mark.parametrize("queries", [1, 5, 300])
def test_search_equals_sorting(vectors, queries, monkeypatch):
    monkeypatch.setattr(search, "_PRODUCTS_FOR_A_THREAD", 1000)
    unit = vectors.vectors / np.linalg.norm(vectors.vectors, axis=1, keepdims=True)
    found = vectors.most_similar_batch(vectors.index_to_key[:queries], 7)
    for cosines, neighbours in zip(unit[:queries] @ unit.T, found, strict=True):
        assert [s for _, s in neighbours] == pytest.approx(np.sort(cosines)[-2:-9:-1], abs=1e-5)
        assert all(abs(cosines[int(key[1:])] - score) < 1e-5 for key, score in neighbours)


def test_queries_agree_with_gensim(vectors):
    peer = pytest.importorskip("gensim").models.KeyedVectors(12)
    peer.add_vectors(vectors.index_to_key, vectors.vectors)
    terms = ["w1", ("w2", 0.3), vectors["w3"]], ["w4"]
    for ours, theirs in [
        (
            vectors.most_similar(*terms, restrict_vocab=99),
            peer.most_similar(*terms, restrict_vocab=99),
        ),
        (vectors.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"])),
        (
            vectors.analogy("w1", "w2", "w3", method="3cosmul"),
            peer.most_similar_cosmul(["w2", "w3"], ["w1"]),
        ),
    ]:
        assert dict(ours) == pytest.approx(dict(theirs), rel=1e-4)
    assert vectors.doesnt_match(vectors.index_to_key[:9]) == peer.doesnt_match(
        peer.index_to_key[:9]
    )


def test_integer_keys_zero_vectors_and_unknown_words():
    vectors = KeyedVectors([7, 0, "king"], [[1, 0], [0, 0], [3, 3]])
    assert vectors.most_similar(0) == [(7, 0), ("king", 0)]
    assert vectors.similarity(0, 7) == 0
    with pytest.raises(KeyError, match="not a position"):
        vectors[1]
    with pytest.raises(KeyError, match="Did you mean 'king'"):
        vectors["kinng"]
    matrix, found = vectors.lookup(["x", 7], unknown="zeros")
    assert (matrix.tolist(), found.tolist()) == ([[0, 0], [1, 0]], [False, True])


@pytest.mark.parametrize(
    ("keys", "matrix"), [("aa", [[1], [2]]), ("ab", [[1]]), ("a", [[np.nan]]), ("a", [[1e60]])]
)
def test_bad_rows_are_refused(keys, matrix):
    with pytest.raises(wk.OptionError):
        KeyedVectors(list(keys), matrix)


def test_copies_and_threads_give_the_same(vectors):
    copies = [pickle.loads(pickle.dumps(vectors)), copy.deepcopy(vectors)] * 8
    with ThreadPoolExecutor(8) as threads:
        assert (
            list(threads.map(lambda v: v.most_similar("w5"), copies))
            == [vectors.most_similar("w5")] * 16
        )
    assert not any(each.vectors.flags.writeable for each in copies)


def test_alignment_undoes_a_rotation_and_finds_what_moved(vectors):
    matrix = vectors.vectors @ np.linalg.qr(np.random.default_rng(1).normal(size=(12, 12)))[0]
    matrix[9] *= -1
    turned = KeyedVectors(vectors.index_to_key, matrix)
    np.testing.assert_allclose(wk.align(turned, vectors)["w1"], vectors["w1"], atol=1e-4)
    assert wk.most_moved(turned, vectors, 1) == [("w9", pytest.approx(2, abs=1e-4))]


def test_text_vectors(vectors):
    np.testing.assert_allclose(
        vectors.embed("W1, w2 other"), vectors[["w1", "w2"]].mean(0), atol=1e-6
    )
    texts, counts = [["w1", "w2"], ["w2"], ["w3", "w1"]], {"w1": 900, "w2": 99, "w3": 1}
    means = np.array([np.mean([vectors[w] / (1 + counts[w]) for w in t], 0) for t in texts])
    common = np.linalg.svd(means)[2][0]
    found = vectors.embed(texts, weighting="sif", counts=counts, common_from=texts, smoothing=0.001)
    np.testing.assert_allclose(found, means - np.outer(means @ common, common), atol=1e-6)
    with pytest.warns(wk.WordkilnWarning, match="no known word"):
        assert not vectors.embed(["other"], weighting="sif").any()


def test_ngrams_are_fasttexts():
    assert fasttext_hash("é".encode()) == 1023043777
    offsets, rows = ngram_rows(["éa", 3], 1, 2, 1000)
    assert offsets.tolist() == [0, 5, 5]
    assert rows.tolist() == [fasttext_hash(g.encode()) % 1000 for g in ["<é", "é", "éa", "a", "a>"]]


def test_subwords_survive_saving_and_aligning(data, tmp_path):
    vectors = KeyedVectors.load(data / "vectors/fasttext_0.9.bin")
    vectors.save(tmp_path / "v")
    assert KeyedVectors.load(tmp_path / "v").most_similar("histroy") == vectors.most_similar(
        "histroy"
    )
    aligned = wk.align(vectors, KeyedVectors(vectors.index_to_key, -vectors.vectors))
    np.testing.assert_allclose(aligned["histroy"], -vectors["histroy"], atol=1e-3)


def test_subwords_equal_the_real_fasttext(data):
    path = data / "vectors/fasttext_0.9.bin"
    real, vectors = pytest.importorskip("fasttext").load_model(str(path)), KeyedVectors.load(path)
    words = [*real.words, "histroy", "café", "猫"]
    np.testing.assert_allclose(vectors[words], [real[word] for word in words], atol=1e-6)


def test_approximate_index_finds_most_neighbours(vectors):
    pytest.importorskip("usearch")
    index, keys = vectors.approximate_index(workers=1), vectors.index_to_key[:50]
    both = zip(index.most_similar_batch(keys), vectors.most_similar_batch(keys), strict=True)
    assert sum(len(dict(a).keys() & dict(b).keys()) for a, b in both) >= 475
    assert dict(index.most_similar("w1")) == pytest.approx(
        dict(vectors.most_similar("w1")), abs=1e-5
    )


def test_running_out_of_memory_is_our_error(vectors, monkeypatch):
    with pytest.raises(wk.OutOfMemoryError, match="copy vectors"):
        KeyedVectors(["a"], np.broadcast_to(1.0, (2**30, 2**28)))

    def refuse(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(np, "empty", refuse)
    for call in vectors.quantize, vectors.neighbours, lambda: vectors.embed(["w1"]):
        with pytest.raises(wk.OutOfMemoryError):
            call()

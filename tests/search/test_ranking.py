"""What an index finds, and with which scores."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numpy as np
import pytest
import Stemmer

import wordkiln as wk
from wordkiln.data.languages import STOP_WORDS
from wordkiln.search import clusters, collection
from wordkiln.search.index import collection_of

QUERIES = ["lost card", "the fees for transfers abroad", "roses roses spade", "stolen purse"]


def stems(text):
    words = [word for word in text.split() if word not in STOP_WORDS["english"]]
    return Stemmer.Stemmer("english").stemWords(words)


def idf(frequency, count):
    return math.log(1 + (count - frequency + 0.5) / (frequency + 0.5))


def bm25(texts, query, terms=stems):
    bags, lengths = [Counter(terms(text)) for text in texts], [len(stems(text)) for text in texts]
    norms, scores = 1.2 * (0.25 + 0.75 * np.array(lengths) / np.mean(lengths)), np.zeros(len(texts))
    for term in terms(query):
        counts = np.array([bag[term] for bag in bags])
        scores += idf(np.count_nonzero(counts), len(texts)) * counts / (counts + norms)
    return scores


def cosines(vectors, texts, query):
    rows = vectors.embed([*texts, query])
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows[:-1] @ rows[-1]


def assert_ranked_by(hits, expected, tolerance):
    keys, scores = zip(*hits, strict=True)
    assert scores == pytest.approx(expected[list(keys)], abs=tolerance)
    assert scores == pytest.approx(np.sort(expected)[::-1][:10], abs=tolerance)
    assert list(scores) == sorted(scores, reverse=True)


@pytest.mark.filterwarnings("ignore:.*no known word")
@pytest.mark.parametrize("query", QUERIES)
def test_each_method_scores_by_its_formula(simd, index, texts, vectors, query):
    keywords, near = bm25(texts, query), cosines(vectors, texts, query)
    assert_ranked_by(index.search(query, method="keywords"), keywords, 1e-5)
    assert_ranked_by(index.search(query, method="vectors"), near, 0.01)
    if "fees" not in query:  # the vectors lack that word
        pairs = bm25(texts, query, lambda text: list(pairwise(stems(text))))
        total = sum(idf(sum(s in stems(text) for text in texts), len(texts)) for s in stems(query))
        assert_ranked_by(
            index.search(query), 0.6 * (keywords + 0.2 * pairs) / total + 0.4 * near, 0.005
        )


def test_vectors_find_what_shares_no_word(index):
    assert index.search("tulips", method="keywords") == []
    assert {key % 3 for key, _ in index.search("tulips")} == {2}


@pytest.mark.parametrize("weight", [0.3, 1])
def test_a_code_that_only_keywords_know_is_found(index, weight):
    index.add(["roses weeds ERR-4012 soil"], ["wanted"])
    index.weight = weight
    assert [key for key, _ in index.search("err 4012")] == ["wanted"]
    assert index.search("card ERR-4012")[0][0] == "wanted"


@pytest.mark.parametrize("rare", ["zx4012", "okonkwo"])
def test_a_code_or_a_name_that_the_vectors_saw_once_is_found(texts, rare):
    index = wk.TextIndex([*texts, f"roses weeds {rare} soil"], weight=0.5).train()
    assert rare in index.wv
    assert index.search(f"card {rare}")[0][0] == 120


@pytest.mark.parametrize("method", ["hybrid", "keywords", "vectors"])
@pytest.mark.parametrize("query", ["xyzzy", "the xyzzy", "", "?!", []])
def test_a_query_with_no_known_word_gets_nothing(index, query, method):
    assert index.search(query, method=method) == []


@pytest.mark.filterwarnings("ignore:The vectors have collapsed")
def test_n_grams_make_no_word_known(texts):
    subwords = wk.FastText(texts, vector_size=8, epochs=1, bucket=100).train()
    assert subwords.wv.embed("xyzzy").any()
    assert wk.TextIndex(texts, vectors=subwords, weight=0.5).train().search("xyzzy") == []


def test_a_query_of_stop_words_alone_is_matched(index):
    index.add(["guidelines of the WHO"], ["who"])
    assert index.search("WHO")[0][0] == "who"


def test_filters_change_no_score(index):
    everything = index.search("lost card", 1000)
    odd = [hit for hit in everything if hit[0] % 2]
    assert index.search("lost card", 5, among=range(1, 1000, 2)) == odd[:5]
    assert index.search("lost card", 5, exclude=range(0, 120, 2)) == odd[:5]
    assert index.search("lost card", among=[odd[0][0], odd[1][0]], exclude=odd[0][0]) == [odd[1]]
    assert index.search("lost card", among=[]) == index.search("lost card", 0) == []
    with pytest.warns(wk.WordkilnWarning, match="No key in among"):
        assert index.search("lost card", among=["3"]) == []


def test_a_batch_equals_its_single_queries(index, texts):
    queries = [*texts, *texts[:30], ""]
    assert index.search_batch(queries, 4) == [index.search(query, 4) for query in queries]
    own = [[number] for number in range(len(queries))]
    expected = [
        index.search(query, 4, exclude=keys) for query, keys in zip(queries, own, strict=True)
    ]
    assert index.search_batch(iter(queries), 4, exclude=own) == expected
    assert index.search_batch([]) == []


def test_threads_can_search_while_texts_are_added(index, texts):
    among = range(len(texts))
    expected = index.search("lost card", method="vectors")
    with ThreadPoolExecutor(3) as pool:
        adding = pool.submit(lambda: [index.add([text]) for text in texts[:30]])
        found = pool.map(lambda _: index.search("lost card", method="vectors", among=among), among)
        assert all(hits == expected for hits in found)
        adding.result()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(["lost card", "new pin"]), "search_batch"),
        (lambda index: index.search(None), "A query is"),
        (lambda index: index.search_batch("lost card"), "must be a list"),
        (lambda index: index.search("card", method="bm25"), "method"),
        (lambda index: index.search("card", -1), "topn"),
        (lambda index: index.search("card", among=np.ones(120, bool)), "A key must be"),
        (lambda index: index.search_batch(["a", "b"], exclude=[[1]]), "1 lists of keys for 2"),
    ],
)
def test_a_wrong_argument_is_named(index, call, message):
    with pytest.raises(wk.OptionError, match=message):
        call(index)


def test_a_large_index_searches_clusters(monkeypatch, make_texts, vectors, tmp_path):
    monkeypatch.setattr(clusters, "FEWEST_CLUSTERED", 1000)
    monkeypatch.setattr(collection, "_LEAST_BUDGET", 300)
    monkeypatch.setattr(collection, "_KEYWORD_CANDIDATES", 20)
    texts, queries = [*make_texts(3000), "soil x99"], make_texts(50, seed=1)
    index = wk.TextIndex(texts, vectors=vectors, weight=0.6).train()
    index.remove(range(0, 3000, 10))
    assert len(collection_of(index).segments[0].contents.clusters.starts) > 50
    for options in {}, {"method": "vectors"}, {"among": range(0, 3000, 3)}, {"among": range(40)}:
        found, exact = (index.search_batch(queries, exact=x, **options) for x in (False, True))
        shared = sum(len(set(a) & set(b)) for a, b in zip(found, exact, strict=True))
        assert shared >= 0.9 * sum(map(len, exact))
        assert list(map(len, found)) == list(map(len, exact))
    assert index.search("card x99")[0][0] == 3000  # it is in a far cluster
    index.save(tmp_path / "index.kiln")
    assert wk.load(tmp_path / "index.kiln").search_batch(queries) == index.search_batch(queries)


def test_the_weight_falls_for_long_texts_and_for_harmful_vectors():
    """Each text has a subject of its own, with 30 words that good vectors put together."""
    chance = np.random.default_rng(0)
    words = ["".join(letters) for letters in product("bcdfghjklm", repeat=4)][: 300 * 30]
    good = wk.KeyedVectors(words, chance.normal(size=(300, 16)).repeat(30, axis=0))
    noise = wk.KeyedVectors(words, chance.normal(size=(len(words), 4)))

    def weight(length, vectors, count=300):
        texts = [" ".join(chance.choice(own, length)) for own in np.reshape(words, (300, 30))]
        return wk.TextIndex(texts[:count], vectors=vectors).train().weight

    assert weight(8, good) == 0.5
    assert weight(100, good) == pytest.approx(0.225, abs=0.006)
    assert weight(100, good, count=100) == pytest.approx(0.375, abs=0.006)
    assert weight(8, noise) < 0.15

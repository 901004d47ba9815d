from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data import phrases
from wordkiln.data.corpus import corpus_like, encoded_of, pipeline_of

SENTENCES = st.lists(st.lists(st.sampled_from(["a", "b", "a_b", "c", 1]), min_size=1), min_size=1)


@given(SENTENCES)
def test_counting_and_joining_match_plain_python(sentences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "STRETCH", 3)
        patch.setattr(phrases, "FOLLOWERS_AT_ONCE", 4)
        text = encoded_of(wk.Corpus(sentences))
        rows, distinct = phrases.frequent_pairs(text, 2)
        corpus = wk.Corpus(sentences, phrases=wk.Phrases(min_count=1, threshold=0.01, passes=2))
        joined = list(corpus)
    pairs = Counter(pair for sentence in sentences for pair in pairwise(sentence))
    found = {(text.types[a], text.types[b]): count for a, b, count in rows}
    assert (found, distinct) == ({pair: n for pair, n in pairs.items() if n > 1}, len(pairs))
    assert joined == list(map(corpus.tokenize, sentences))
    assert joined == list(corpus_like(sentences, pipeline_of(corpus)))
    assert encoded_of(corpus).types == encoded_of(wk.Corpus(joined)).types


@given(st.lists(st.lists(st.sampled_from(["a", "b", "of", "of", 1]), min_size=1), min_size=1))
@example([["a", *["of"] * count, "b"] for count in (14, 15, 16, 17)] * 2)
def test_connector_words_stand_only_inside_phrases(sentences):
    options = wk.Phrases(min_count=1, threshold=1e-9, connector_words=["of", 1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "STRETCH", 3)
        patch.setattr(phrases, "FOLLOWERS_AT_ONCE", 4)
        corpus = wk.Corpus(sentences, phrases=options)
        assert list(corpus) == list(map(corpus.tokenize, sentences))
    spans = Counter(
        "_".join(map(str, sentence[left : right + 1]))
        for sentence in sentences
        for left, right in pairwise(n for n, word in enumerate(sentence) if word in ("a", "b"))
        if right - left < 16
    )
    assert set(corpus.phrases) == {span for span, count in spans.items() if count > 1}


@pytest.mark.parametrize(
    ("scoring", "threshold", "connectors"),
    [("mikolov", 10, ()), ("npmi", 0.5, ()), ("mikolov", 10, "english")],
)
def test_the_same_phrases_as_gensim(data, scoring, threshold, connectors):
    models = pytest.importorskip("gensim.models")
    sentences = [s for s in wk.Corpus(data / "corpus/prose.txt") if "_" not in "".join(s)][:1500]
    theirs = models.Phrases(
        sentences,
        5,
        threshold,
        scoring=scoring.replace("mikolov", "default"),
        connector_words=models.phrases.ENGLISH_CONNECTOR_WORDS if connectors else frozenset(),
    )
    corpus = wk.Corpus(sentences, phrases=wk.Phrases(scoring=scoring, connector_words=connectors))
    assert len(corpus.phrases) > 50
    assert corpus.phrases == pytest.approx(theirs.export_phrases())
    assert list(corpus) == list(theirs[sentences])


def test_a_model_joins_phrases_with_connectors_in_later_text(tmp_path):
    texts = [f"x{i} Bank of the West y{i} New York z{i}" for i in range(50)]
    corpus = wk.Corpus(texts, phrases=wk.Phrases(threshold=1, connector_words="english"))
    wk.Word2Vec(corpus, vector_size=4, epochs=1).train().save(tmp_path / "a.kiln")
    kv = wk.load(tmp_path / "a.kiln").wv
    assert set(kv) == {"bank_of_the_west", "new_york"}
    assert kv.embed("the Bank of the West").tolist() == kv["bank_of_the_west"].tolist()


def test_phrases_are_saved(tmp_path):
    texts = [f"x{i} New York City y{i}" for i in range(50)]
    wk.Corpus(texts, phrases=wk.Phrases(threshold=1, passes=2)).save(tmp_path / "a.kiln")
    assert wk.load(tmp_path / "a.kiln").tokenize("in New York City") == ["in", "new_york_city"]


@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 0},
        {"scoring": "pmi"},
        {"threshold": 5, "scoring": "npmi"},
        {"x": 1},
        {"connector_words": "of"},
    ],
)
def test_bad_options(options):
    with pytest.raises(wk.OptionError, match=next(iter(options))):
        wk.Phrases(**options)

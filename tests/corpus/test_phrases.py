from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.corpus import phrases

SENTENCES = st.lists(st.lists(st.sampled_from(["a", "b", "a_b", "c", 1]), min_size=1), min_size=1)


@given(SENTENCES)
def test_counting_and_joining_match_plain_python(sentences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases, "STRETCH", 3)
        patch.setattr(phrases, "FOLLOWERS_AT_ONCE", 4)
        text = wk.Corpus(sentences)._encoded()
        rows, distinct = phrases.frequent_pairs(text, 2)
        corpus = wk.Corpus(sentences, phrases=wk.Phrases(min_count=1, threshold=0.01, passes=2))
        joined = list(corpus)
    pairs = Counter(pair for sentence in sentences for pair in pairwise(sentence))
    found = {(text.types[a], text.types[b]): count for a, b, count in rows}
    assert (found, distinct) == ({pair: n for pair, n in pairs.items() if n > 1}, len(pairs))
    assert joined == list(map(corpus.tokenize, sentences))
    assert joined == list(wk.Corpus._like(sentences, corpus._pipeline))
    assert corpus._encoded().types == wk.Corpus(joined)._encoded().types


@pytest.mark.parametrize(("scoring", "threshold"), [("mikolov", 10), ("npmi", 0.5)])
def test_the_same_phrases_as_gensim(data, scoring, threshold):
    models = pytest.importorskip("gensim.models")
    sentences = [s for s in wk.Corpus(data / "corpus/prose.txt") if "_" not in "".join(s)][:1500]
    theirs = models.Phrases(sentences, 5, threshold, scoring=scoring.replace("mikolov", "default"))
    corpus = wk.Corpus(sentences, phrases=wk.Phrases(scoring=scoring))
    assert len(corpus.phrases) > 50
    assert corpus.phrases == pytest.approx(theirs.export_phrases())
    assert list(corpus) == list(theirs[sentences])


def test_phrases_are_saved(tmp_path):
    texts = [f"x{i} New York City y{i}" for i in range(50)]
    wk.Corpus(texts, phrases=wk.Phrases(threshold=1, passes=2)).save(tmp_path / "a.kiln")
    assert wk.load(tmp_path / "a.kiln").tokenize("in New York City") == ["in", "new_york_city"]


@pytest.mark.parametrize(
    "options", [{"min_count": 0}, {"scoring": "pmi"}, {"threshold": 5, "scoring": "npmi"}, {"x": 1}]
)
def test_bad_options(options):
    with pytest.raises(wk.OptionError, match=next(iter(options))):
        wk.Phrases(**options)

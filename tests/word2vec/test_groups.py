"""Training n-grams in groups gives the vectors that training each of them would."""

import numpy as np
import pytest
from planted import grid_sentences

import wordkiln as wk
from wordkiln.models.word2vec import groups
from wordkiln.models.word2vec.config import Word2VecConfig

TEXT = grid_sentences(300)
PLAIN = {"vector_size": 20, "epochs": 2, "min_count": 1, "workers": 1, "alpha": 0.02, "sample": 0}


def assert_grouping_changes_nothing(monkeypatch, job):
    def vectors():
        found = job().wv
        unseen = [key + "s" for key in found.index_to_key[:20]]
        return np.vstack([found.vectors, *(found[key] for key in unseen)])

    monkeypatch.setattr(Word2VecConfig, "suits_fixed_point", False)  # its rounding is random
    grouped = vectors()
    monkeypatch.setattr(Word2VecConfig, "groups_ngrams", False)
    single = vectors()
    assert not np.array_equal(grouped, single)  # they round differently, so both ran
    np.testing.assert_allclose(grouped, single, atol=1e-3 * np.abs(single).max())


@pytest.mark.parametrize(
    "options",
    [
        {"bucket": 5000},
        {"bucket": 30},  # a word has some rows twice
        {"bucket": 5000, "architecture": "cbow"},
        {"bucket": 5000, "objective": "hierarchical"},
        {"bucket": 5000, "vector_size": 16},  # rows without padding
    ],
    ids=str,
)
def test_training_in_groups(monkeypatch, options):
    monkeypatch.setattr(groups, "_GROUPS_AT_ONCE", 7)
    assert_grouping_changes_nothing(
        monkeypatch, lambda: wk.FastText(TEXT, **PLAIN | options).train()
    )


@pytest.mark.parametrize("freeze", [None, TEXT[0]])
def test_updating_in_groups_keeps_each_row_at_its_own_rate(monkeypatch, freeze):
    def job():
        model = wk.FastText(TEXT, bucket=5000, **PLAIN).train()
        model.update([[*words, words[2] + "ing"] for words in TEXT[:100]], freeze=freeze)
        return model

    assert_grouping_changes_nothing(monkeypatch, job)


def test_words_too_short_for_any_ngram_still_train():
    model = wk.FastText(TEXT, min_n=9, max_n=9, bucket=10, **PLAIN).train()
    assert model.history[-1].loss < model.history[0].loss

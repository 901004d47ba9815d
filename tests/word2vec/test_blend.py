"""CBOW with both of its matrices, and when it is chosen."""

import pickle

import numpy as np
import pytest
from planted import analogy_accuracy, baskets, grid_sentences

import wordkiln as wk
from wordkiln.models.word2vec import blend

TEXT = grid_sentences()


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(blend, "_FEWEST_TOKENS", 0)
    monkeypatch.setattr(blend, "_FEWEST_WORDS", 10)


def trained(**options):
    return wk.Word2Vec(TEXT, vector_size=16, workers=1, **options).train()


def test_it_finds_the_planted_analogies_with_the_matrices_of_cbow():
    model = trained(architecture="blend")
    cbow = trained(architecture="cbow", alpha=model.alpha, epochs=model.epochs)
    assert analogy_accuracy(model.wv) > 0.8
    for side in ("input", "output"):
        np.testing.assert_array_equal(model.embedding(side).vectors, cbow.embedding(side).vectors)
    assert model.predict(TEXT[0][:2]) == cbow.predict(TEXT[0][:2])
    outputs = cbow.embedding("output").vectors
    expected = cbow.wv.vectors + 1.5 * (outputs - outputs.mean(axis=0))
    ratios = np.linalg.norm(model.wv.vectors, axis=1) / np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(model.wv.vectors, expected * ratios[:, None], atol=1e-5)


def test_a_small_text_keeps_skipgram():
    assert trained().architecture == "skipgram"


def test_only_a_large_text_of_a_natural_language_suits_it():
    zipf = (1.2e6 / np.arange(1, 70_000)).astype(np.int64)
    assert blend.suits_blend(zipf)
    assert not blend.suits_blend(zipf // 10)
    assert not blend.suits_blend((1e5 / np.arange(1, 70_000) ** 0.6).astype(np.int64))


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    "options",
    [{"alpha": 0.025}, {"epochs": 9}, {"window": "sentence"}, {"objective": "nce"}],
    ids=str,
)
def test_settings_that_were_tuned_keep_skipgram(options):
    assert trained(**options).architecture == "skipgram"


@pytest.mark.usefixtures("any_size")
def test_baskets_and_subwords_keep_skipgram():
    assert wk.Word2Vec(baskets(2000, 0), vector_size=8).train().architecture == "skipgram"
    assert wk.FastText(TEXT[:500], vector_size=8).train().architecture == "skipgram"


@pytest.mark.usefixtures("any_size")
def test_the_choice_lasts_through_saving_and_updates(tmp_path):
    model = trained()
    assert model.architecture == "blend"
    model.save(tmp_path / "m.kiln")
    before = model.wv
    np.testing.assert_array_equal(wk.KeyedVectors.load(tmp_path / "m.kiln").vectors, before.vectors)
    for twin in wk.load(tmp_path / "m.kiln"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(twin.wv.vectors, before.vectors)
        twin.update([["novel", *TEXT[0]]] * 9, epochs=2)
        assert twin.architecture == "blend"
        absent = [key for key in before if key not in TEXT[0]]
        assert twin.wv[absent].tobytes() == before[absent].tobytes()
        assert analogy_accuracy(twin.wv) > 0.8
    model.update(TEXT[:200], freeze="old")
    assert model.wv.vectors.tobytes() == before.vectors.tobytes()


@pytest.mark.parametrize(
    ("kind", "options"), [(wk.FastText, {}), (wk.Word2Vec, {"objective": "hierarchical"})]
)
def test_what_has_nothing_to_blend_is_refused(kind, options):
    with pytest.raises(wk.OptionError, match="blend"):
        kind(TEXT, architecture="blend", **options)

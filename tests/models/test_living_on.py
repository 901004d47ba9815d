"""Updates, and starting from given vectors."""

import copy

import numpy as np
import pytest
from model_zoo import (
    TEXT,
    data_for,
    every_model,
    iterative_models,
    learnt,
    make,
    trained,
    vector_models,
)
from samples import topic_purity

import wordkiln as wk

BATCH = TEXT[:60] + [["t1w1", "t1w2", "newcomer", "t1w3", "t1w4"]] * 4


@every_model
def test_counts_add_up_across_updates_and_files(name, tmp_path):
    model = make(name, TEXT + BATCH, min_count=9).train()
    assert model.update(data_for(name, BATCH)).added == []
    model.save(tmp_path / "model.kiln")
    loaded = wk.load(tmp_path / "model.kiln")
    report = loaded.update(data_for(name, BATCH))
    assert (report.added, report.n_added, report.n_words) == (["newcomer"], 1, 41)
    assert loaded.counts == wk.Corpus(TEXT + 3 * BATCH).counts
    model.update(data_for(name, BATCH))
    assert learnt(loaded) == learnt(model)


@vector_models
def test_an_update_places_new_words_and_keeps_the_old(name):
    model = copy.deepcopy(trained(name))
    before = model.wv
    model.update(
        data_for(name, [[word.replace("t2w0", "t2w99") for word in line] for line in TEXT])
    )
    assert model.wv.index_to_key == [*before.index_to_key, "t2w99"]
    assert model.wv.most_similar("t2w99", topn=1)[0][0].startswith("t2")
    assert topic_purity(model.wv) >= 0.9
    np.testing.assert_array_equal(before.vectors, trained(name).wv.vectors)


@every_model
def test_a_failed_update_changes_nothing(name):
    model = copy.deepcopy(trained(name))
    with pytest.raises(ZeroDivisionError):
        model.update(data_for(name, BATCH * 2), callbacks=[lambda model, epoch: 1 / 0])
    assert learnt(model) == learnt(trained(name))


@iterative_models
def test_an_update_can_set_its_own_epochs(name):
    model = copy.deepcopy(trained(name))
    model.update(data_for(name, BATCH), epochs=2)
    assert len(model.history) == model.epochs + 2
    with pytest.raises(wk.OptionError, match="vector_size"):
        model.update(data_for(name, BATCH), vector_size=3)


def test_an_update_tokenizes_like_the_first_corpus(tmp_path):
    first = wk.Corpus(["Red Green, Blue"] * 9, tokenizer="whitespace")
    wk.Word2Vec(first).train().save(tmp_path / "model.kiln")
    assert wk.load(tmp_path / "model.kiln").update(["Red Pink! Blue"] * 9).added == ["Pink!"]


def test_an_update_with_only_rare_words_keeps_their_counts():
    model = copy.deepcopy(trained("skipgram"))
    with pytest.warns(wk.WordkilnWarning, match="Only the counts"):
        model.update([["x", "y"]] * 4)
    assert model.update([["x", "y"]] * 4).added == ["x", "y"]


def pretrained(name):
    keys = ["t0w0", "t0w1", "absent", "rare", 7]
    shape = len(keys), make(name).vector_size
    return wk.KeyedVectors(keys, np.random.default_rng(0).normal(0, 0.3, shape))


@iterative_models
def test_init_loses_no_word_and_freeze_keeps_exactly_its_own(name, tmp_path):
    init, text = pretrained(name), [*TEXT, ["t0w0", "rare", "t0w2"]]
    model = make(name, text, init=init, freeze=["t0w0"]).train()
    assert set(model.wv.index_to_key) == set(trained(name).wv.index_to_key) | set(init.index_to_key)
    assert model.wv.similarity("absent", init["absent"]) > 0.95
    model.save(tmp_path / "model.kiln")
    loaded = wk.load(tmp_path / "model.kiln")
    loaded.update(data_for(name, BATCH * 2))
    for vectors in (model.wv, loaded.wv):
        assert vectors["t0w0"].tobytes() == init["t0w0"].tobytes()
        assert not np.array_equal(vectors["t0w1"], init["t0w1"])
        assert not np.array_equal(vectors["rare"], init["rare"])


@iterative_models
def test_training_starts_from_init(name):
    rates = {"alpha": 1e-9, "epochs": 1}
    model = make(name, init=pretrained(name), **rates).train()
    np.testing.assert_allclose(
        model.wv[pretrained(name).index_to_key], pretrained(name).vectors, atol=1e-5
    )


@iterative_models
def test_init_and_freeze_are_checked(name):
    with pytest.raises(wk.OptionError, match=r"init has \d dimensions"):
        make(name, init=pretrained(name), vector_size=9)
    with pytest.raises(wk.UnknownWordError, match="'absent'"):
        make(name, init=pretrained(name), freeze=["absnt"])
    with pytest.raises(wk.OptionError, match="list of words"):
        make(name, init=pretrained(name), freeze="rare")

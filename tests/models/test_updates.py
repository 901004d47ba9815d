"""With no options, an update keeps what a model knows, and learns what is new."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from model_zoo import TEXT, ZOO, make, trained
from planted import baskets, group_purity

import wordkiln as wk

KINDS = {
    "skipgram": (wk.Word2Vec, {}),
    "blocks": (wk.Word2Vec, {"deterministic": True}),
    "cbow": (wk.Word2Vec, {"architecture": "cbow"}),
    "hierarchical": (wk.Word2Vec, {"objective": "hierarchical"}),
    "fasttext": (wk.FastText, {"min_n": 5}),
    "glove": (wk.GloVe, {}),
}
OTHER_KINDS = "Classifier", "Doc2Vec", "NGramLM"
WORD_MODELS = [name for name, (kind, _) in ZOO.items() if kind not in OTHER_KINDS]
every_kind = pytest.mark.parametrize("name", KINDS)


@cache
def _trained(name):
    kind, options = KINDS[name]
    return kind(baskets(6000, 0), vector_size=32, epochs=15, workers=1, **options).train()


def shop(name):
    return copy.copy(_trained(name))


@every_kind
def test_small_updates_keep_old_items_and_place_new_ones(name):
    model = shop(name)
    old, new = model.wv.index_to_key, []
    before = group_purity(model.wv, old)
    for night in range(1, 8):
        new += model.update(baskets(300, night, members=11)).added
    assert group_purity(model.wv, old) > max(0.9, before - 0.02)
    assert len(new) == 30 and group_purity(model.wv, new) > 0.6  # by chance, 0.03


def test_one_rate_for_all_words_does_make_the_model_forget():
    model = shop("skipgram")
    model.update(baskets(300, 1), alpha=0.05, epochs=40)
    assert group_purity(model.wv, model.wv.index_to_key) < 0.9


@every_kind
def test_an_item_whose_use_has_changed_moves_and_is_reported(name):
    model, random = shop(name), np.random.default_rng(0)
    moved = [[0, *(700 + random.integers(10, size=2)).tolist()] for _ in range(500)]
    drift = model.update(baskets(600, 1) + moved).drift
    assert sum(item // 100 == 7 for item, _ in model.wv.most_similar(0)) >= 5
    assert drift.most_moved[0][0] == 0 and drift.most_moved[0][1] > 10 * drift.mean > 0


@pytest.mark.parametrize("name", ["skipgram", "blocks", "hierarchical", "glove"])
def test_words_that_the_text_lacks_do_not_move(name):
    model = shop(name)
    absent = [item for item in model.wv if item >= 100]
    model.update([[0, 1, 2, 3]] * 20)
    assert model.wv[absent].tobytes() == _trained(name).wv[absent].tobytes()


@pytest.mark.parametrize("name", [name for name in WORD_MODELS if "epochs" in ZOO[name][1]])
def test_frozen_old_vectors_keep_their_bytes_while_new_words_learn(name, tmp_path):
    trained(name).save(tmp_path / "model.kiln")
    model, before = wk.load(tmp_path / "model.kiln"), trained(name).wv
    renamed = [[word.replace("t2w0", "novel") for word in line] for line in TEXT]
    report = model.update(renamed, freeze="old")
    assert model.wv.vectors[:40].tobytes() == before.vectors.tobytes()
    assert (report.drift.mean, report.drift.most_moved) == (0, [])
    assert model.wv.most_similar("novel", topn=1)[0][0].startswith("t2")
    model.update(TEXT, freeze=["t0w0"])
    assert model.wv["t0w0"].tobytes() == before["t0w0"].tobytes()
    assert model.wv["t0w1"].tobytes() != before["t0w1"].tobytes()


@pytest.mark.parametrize("name", WORD_MODELS)
def test_drift_is_one_minus_the_cosine(name):
    model, before = copy.copy(trained(name)), trained(name).wv
    drift = model.update(TEXT[:100]).drift
    expected = {word: 1 - model.wv.similarity(word, before[word]) for word in before}
    assert drift.mean == pytest.approx(np.mean(list(expected.values())), abs=1e-6)
    assert dict(drift.most_moved) == pytest.approx(
        {word: expected[word] for word, _ in drift.most_moved}, abs=1e-6
    )
    assert drift.most_moved[0][1] == pytest.approx(max(expected.values()), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "freeze", "message"),
    [
        ("ppmi", "old", "cannot freeze"),
        ("cbow", "all", '"old" or a list'),
        ("cbow", ["t0"], "lacks"),
    ],
)
def test_a_freeze_that_cannot_be_kept_is_refused(name, freeze, message):
    with pytest.raises((wk.OptionError, wk.UnknownWordError), match=message):
        copy.copy(trained(name)).update(TEXT, freeze=freeze)


def test_a_table_is_read_by_its_column():
    rows = [{"id": str(number), "text": " ".join(line)} for number, line in enumerate(TEXT)]
    model = make("cbow", rows, column="text").train(validation=rows[:50])
    assert model.counts == trained("cbow").counts
    assert model.update([{"body": "t0w0 novel"}] * 5, column="body").added == ["novel"]


def test_predictions_can_leave_out_their_context():
    context, model = ["t0w0", "t0w1"], trained("skipgram")
    rest = {word: chance for word, chance in model.predict(context, 40) if word not in context}
    expected = {word: chance / sum(rest.values()) for word, chance in rest.items()}
    assert dict(model.predict(context, 40, exclude_context=True)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["cbow", "dbow", "glove", "ngram"])
def test_a_second_update_is_refused_even_while_the_first_only_reads(name):
    def first_text():
        with ThreadPoolExecutor(1) as other:
            refusals.append(other.submit(model.update, [["second", "t0w1"]] * 9).exception())
        yield from [["first", "t0w1"]] * 9

    model, refusals = copy.copy(trained(name)), []
    model.update(first_text())
    assert [type(refusal) for refusal in refusals] == [wk.StateError]
    model.update([["second", "t0w1"]] * 9)
    assert model.counts["first"] == model.counts["second"] == 9

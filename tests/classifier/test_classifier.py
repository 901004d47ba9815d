"""The classifier as a user meets it."""

import copy
import csv
import json
import pickle
import warnings
from itertools import pairwise

import numpy as np
import pytest
from labelled_samples import (
    LABELS,
    NAMES,
    OBJECTIVES,
    TEST,
    TEXTS,
    examples,
    lines_of,
    make,
    trained,
    weights_of,
)

import wordkiln as wk


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_it_learns_the_rule_with_default_options(objective):
    model = wk.Classifier(TEXTS, LABELS, objective=objective).train()
    assert model.evaluate(*TEST).accuracy >= 0.98
    assert model.history[-1].loss < model.history[0].loss / 2
    assert model.wv.most_similar("red1", topn=1)[0][0].startswith("red")
    assert model.labels[0] == "red"
    explanation = model.explain("wörd1 blue2 wörd5 red3 blue4")
    assert {word for word, _ in explanation[:2]} == {"blue2", "blue4"}
    assert explanation[-1][0] == "red3" and explanation[-1][1] < 0
    assert model.explain("blue2 red3", "red", topn=1)[0][0] == "red3"


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_high_rate_and_a_repetitive_text_do_no_harm(objective):
    model = make([*TEXTS, "buy now " * 3000], [*LABELS, "red"], objective=objective, alpha=5)
    assert model.train().evaluate(*TEST).accuracy >= 0.95


def test_every_source_gives_the_same_model(tmp_path):
    pd = pytest.importorskip("pandas")
    expected, columns = weights_of(make().train()), {"column": "text", "label": "kind"}
    frame = pd.DataFrame({"kind": LABELS, "text": TEXTS})
    frame.to_csv(tmp_path / "a.csv", sep=";", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    (tmp_path / "a.txt").write_text(lines_of(TEXTS, LABELS).replace("\n", "\r\n\r\n"), "utf-8-sig")
    at_the_end = [f"{text}\t__label__{label}" for text, label in zip(TEXTS, LABELS, strict=True)]
    for model in [
        make(iter(TEXTS), iter(LABELS), workers=3),
        make(frame["text"], frame["kind"].astype("category")),
        make([text.split() for text in TEXTS], np.array(LABELS)),
        make(wk.Corpus(TEXTS)),
        make(["", *TEXTS, "..."], ["red", *LABELS, "blue"]),
        make(frame, None, **columns),
        *(make(tmp_path / f"a.{end}", None, **columns) for end in ("csv", "parquet", "jsonl")),
        make(tmp_path / "a.txt", None),
        make(at_the_end, None),
    ]:
        assert weights_of(model.train()) == expected


@pytest.mark.parametrize("kinds", [[7, -1], ["7", "two words"], [True, False]])
def test_labels_come_back_as_given(kinds, tmp_path):
    make(labels=np.array([kinds[label != "red"] for label in LABELS])).train().save(tmp_path / "m")
    [(label, _)] = wk.load(tmp_path / "m").predict("Red1, red2!")
    assert label == kinds[0] and type(label) is type(kinds[0])


def test_a_text_may_have_several_labels_or_none():
    texts = [f"{a} {b}" for a, b in pairwise(TEXTS)] + ["wörd1 wörd2"] * 20
    labels = [{a, b} for a, b in pairwise(LABELS)] + [[]] * 20
    model = wk.Classifier(texts, labels).train()
    assert model.objective == "one-vs-all"
    assert {label for label, _ in model.predict("red1 red2 pink0 pink3", 5, 0.5)} == {"red", "pink"}
    assert model.predict("wörd1 wörd2", threshold=0.5) == []
    assert min(part.f1 for part in model.evaluate(texts, labels).by_label.values()) > 0.95


def test_names_get_character_ngrams():
    random = np.random.default_rng(0)
    labels = random.choice(["ov", "sen"], 500).tolist()
    names = ["".join(random.choice(list("abcdefghik"), 6)) + ending for ending in labels]
    model = wk.Classifier(names[:400], labels[:400]).train()
    assert model.evaluate(names[400:], labels[400:]).accuracy == 1
    assert model.wv["unheardov"].any()


def test_scores_count_each_label():
    texts = ["red1 red2", "red1 red2", "blue1 blue2", "blue1 blue2"]
    with pytest.warns(wk.WordkilnWarning, match="not trained on the labels.*mauve"):
        score = trained().evaluate(texts, ["red", "blue", "blue", "mauve"])
    assert (score.accuracy, score.total) == (0.5, 4)
    assert score.by_label["red"] == wk.PrecisionRecall(0.5, 1, 2 / 3, 1)
    assert score.by_label["mauve"] == wk.PrecisionRecall(0, 0, 0, 1)
    assert score.confusion[-1, score.labels.index("blue")] == 1 and score.confusion.sum() == 4
    pytest.importorskip("matplotlib")
    [ax] = wk.plot.confusion(score, topn=3).axes
    assert {tick.get_text() for tick in ax.get_yticklabels()} == {"red", "blue", "mauve"}
    assert [text.get_text() for text in ax.texts] == ["1"] * 4


def test_a_batch_keeps_its_order_on_several_threads():
    model, texts = make(workers=3).train(), TEXTS * 9
    assert model.predict_batch(iter(texts), 2) == [model.predict(text, 2) for text in texts]
    assert model.predict_batch([]) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make(labels=["a"] * 300).train(), "at least two classes"),
        (lambda: make(labels=None).train(), "No text has a label"),
        (lambda: make([], []).train(), "There are no texts"),
        (lambda: make(labels=LABELS[1:]), "300 texts and 299 labels"),
        (lambda: make(iter(TEXTS[5:])).train(), "295 texts and 300 labels"),
        (lambda: make(labels=[0.5] * 300).train(), "a string or an integer"),
        (lambda: make(labels="kind"), "label="),
        (lambda: make(bucket=0), "bucket=0"),
        (lambda: make().predict("a"), "not trained"),
        (lambda: trained().predict(TEXTS), "predict_batch"),
        (lambda: trained().predict(None), "A text is"),
        (lambda: trained().predict_batch("red1 red2"), "use predict"),
        (lambda: trained().predict("a", topn=0), "topn"),
        (lambda: trained().explain("a", "gren"), "green"),
        (lambda: trained().quantize().update(TEXTS, LABELS), "quantized"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(wk.WordkilnError, match=message):
        call()


@pytest.mark.parametrize("other", ["RÉD", "réd ", "réd.", "re\u0301d", "\uff52éd"])
def test_a_label_typed_in_two_ways_is_never_two_classes(other):
    labels = ["réd", other, *LABELS[2:]]
    if other in ("réd ", "re\u0301d"):
        assert len(make(TEXTS, labels).train().labels) == 6
        return
    with pytest.raises(wk.CorpusError, match="look alike"):
        make(TEXTS, labels).train()
    with pytest.raises(wk.CorpusError, match="look alike"):
        wk.evaluate.labels(trained().wv, TEXTS, labels)


def test_labels_that_differ_in_their_symbols_get_no_warning():
    with warnings.catch_warnings(action="error"):
        model = make(TEXTS, ["c", "c++", "c#"] * (len(TEXTS) // 3)).train()
    assert len(model.predict("red1", topn=9)) == 3


def test_a_missing_label_is_left_out_with_a_warning():
    with pytest.warns(wk.WordkilnWarning, match="1 of 301 texts have no label"):
        model = make(["red1", *TEXTS], [None, *LABELS]).train()
    assert weights_of(model) == weights_of(make().train())


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_it_survives_saving_pickling_and_copying(objective, tmp_path):
    for model in (trained(objective, max_n=3), trained(objective).quantize()):
        model.save(tmp_path / "m")
        loaded = wk.load(tmp_path / "m"), wk.load(tmp_path / "m", mmap=True)
        for twin in (*loaded, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
            assert twin.predict_batch(TEST[0], 5) == model.predict_batch(TEST[0], 5)
        assert np.array_equal(wk.KeyedVectors.load(tmp_path / "m").vectors, model.wv.vectors)
    assert weights_of(pickle.loads(pickle.dumps(make())).train()) == weights_of(make().train())


def test_it_resumes_from_a_checkpoint(tmp_path):
    def fail(model, epoch):
        assert model.predict("red1") and 1 / (epoch.number - 3)

    with pytest.raises(ZeroDivisionError):
        make().train(checkpoint=tmp_path / "c", callbacks=[fail])
    with pytest.raises(wk.OptionError, match="another corpus"):
        make(labels=LABELS[::-1]).train(checkpoint=tmp_path / "c")
    assert weights_of(make().train(checkpoint=tmp_path / "c")) == weights_of(make().train())


def test_it_stops_when_held_out_texts_get_worse():
    model = make(epochs=50).train(validation=(TEST[0], TEST[1][::-1]), patience=2)
    losses = [epoch.validation_loss for epoch in model.history]
    assert len(losses) == np.argmin(losses) + 3 < 50


def test_pretrained_vectors_carry_labels_to_unseen_words():
    words = [f"{name}{n}" for name in NAMES for n in range(7)]
    init = wk.KeyedVectors(words, np.repeat(4 * np.eye(5), 7, axis=0))
    model = wk.Classifier(TEXTS, LABELS, init=init, freeze=words).train()
    assert [model.predict(f"{name}6 {name}6")[0][0] for name in NAMES] == NAMES
    assert np.array_equal(model.wv["red1"], init["red1"])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_update_adds_words_and_labels(objective):
    model = make(objective=objective).train()
    texts, labels = examples(200, seed=2)
    update = model.update(texts + ["mauve0 wörd1 mauve1"] * 30, labels + ["mauve"] * 30)
    assert set(update.added) == {"mauve0", "mauve1"}
    assert model.predict("mauve1 mauve0")[0][0] == "mauve"
    assert model.evaluate(*TEST).accuracy >= 0.95


def test_it_meets_its_targets_on_banking77(data, tmp_path):
    table = {"column": "text", "label": "category"}
    model = wk.Classifier(data / "banking77/train.csv", deterministic=True, **table).train()
    with open(data / "banking77/test.csv", encoding="utf-8", newline="") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    score = model.evaluate(data / "banking77/test.csv")
    assert (accuracy := score.accuracy) >= 0.91 and score.calibration_error <= 0.03
    model.save(tmp_path / "whole")
    model.quantize().save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size <= (tmp_path / "whole").stat().st_size / 10
    assert wk.load(tmp_path / "small").evaluate(texts, labels).accuracy >= accuracy - 0.005

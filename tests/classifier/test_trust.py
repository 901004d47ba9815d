"""Probabilities, uneven data, many labels and updates: results that must be right by default."""

import lzma

import numpy as np
import pytest
from labelled_samples import LABELS, OBJECTIVES, TEST, TEXTS, make, trained, weights_of

import wordkiln as wk
from wordkiln.models.base import state_of
from wordkiln.models.classifier.calibration import Trial, calibrated


def noisy(count, shares, seed=0, clue=0.25, length=12):
    """A `clue` of a text's words comes from its label's own, and the rest from all."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), count, p=np.divide(shares, sum(shares)))
    own = 100 * labels[:, None] + random.integers(100, size=(count, length))
    anywhere = random.integers(100 * len(shares), size=own.shape)
    words = np.where(random.random(own.shape) < clue, own, anywhere)
    return [" ".join(f"w{word}" for word in row) for row in words], labels.tolist()


def separable(labels, each, seed):
    random, own = (
        np.random.default_rng(seed),
        np.random.default_rng(0).integers(9000, size=(labels, 6)),
    )
    numbers = np.repeat(np.arange(labels), each)
    words = own[numbers[:, None], random.integers(6, size=(len(numbers), 4))]
    return [" ".join(f"w{word}" for word in row) for row in words], [[n] for n in numbers.tolist()]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_calibration_undoes_overconfidence(objective, tmp_path):
    train, test = noisy(4000, [1, 1, 1]), noisy(3000, [1, 1, 1], seed=1)
    options = {"objective": objective, "epochs": 10, "alpha": 0.5, "dropout": 0, "workers": 1}
    raw = wk.Classifier(*train, calibrate=False, **options).train().evaluate(*test)
    wk.Classifier(*train, **options).train().save(tmp_path / "m")
    score = wk.load(tmp_path / "m").evaluate(*test)
    assert score.calibration_error < 0.06 < 0.12 < raw.calibration_error
    assert score.accuracy > raw.accuracy - 0.02


def test_clear_texts_are_no_surer_than_their_labels_are():
    """Half of the texts are clear, but a fifth of all labels are drawn at random."""

    def sample(count, seed):
        parts = [noisy(count // 2, [1] * 6, seed + n, clue) for n, clue in enumerate((1, 0.2))]
        texts, labels = (first + second for first, second in zip(*parts, strict=True))
        random = np.random.default_rng(seed)
        return texts, np.where(random.random(count) < 0.2, random.integers(6, size=count), labels)

    model = wk.Classifier(*sample(16000, 0), word_ngrams=1, epochs=4, workers=1).train()
    assert state_of(model).weights.curve is not None
    assert model.evaluate(*sample(4000, 7)).calibration_error < 0.035
    assert sum(p for _, p in model.predict("w1 w2 w300", threshold=0)) == pytest.approx(1)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("text", ["", "qwzx zzkq", []])
def test_a_text_without_a_known_word_gets_the_labels_shares(objective, text):
    shares = {label: LABELS.count(label) / len(LABELS) for label in LABELS}
    assert dict(trained(objective).predict(text, threshold=0)) == pytest.approx(shares, abs=0.01)


def test_one_word_does_not_convince_a_model_of_long_texts():
    model = wk.Classifier(*noisy(300, [1, 1], length=200), epochs=3, workers=1).train()
    assert max(model.predict(f"w{word}")[0][1] for word in range(200)) < 0.9


def test_weights_lift_a_rare_label(tmp_path):
    (texts, labels), test = noisy(3000, [20, 1]), noisy(2000, [1, 1], seed=1)
    weights = [20 if label else 1 for label in labels]
    rows = (f"{t};{n};{w},0" for t, n, w in zip(texts, labels, weights, strict=True))
    (tmp_path / "a.csv").write_text("\n".join(["text;kind;worth", *rows]))

    def recall(*data, **options):
        model = wk.Classifier(*data, epochs=8, workers=1, **options).train()
        return model.evaluate(*test).by_label[model.labels[1]].recall

    assert recall(texts, labels) < 0.2
    assert recall(texts, labels, class_weight="balanced") > 0.45
    assert (
        recall(texts, labels, class_weight={1: 20}) == recall(texts, labels, weights=weights) > 0.45
    )
    assert recall(tmp_path / "a.csv", column="text", label="kind", weight="worth") > 0.45


def test_a_text_of_no_weight_teaches_nothing():
    model = make(TEXTS * 2, LABELS + LABELS[::-1], weights=[1] * 300 + [0] * 300).train()
    assert model.evaluate(*TEST).accuracy > 0.95
    assert model.predict("red1 red2")[0][1] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1] * 299}, "300 texts and 299 weights"),
        ({"weights": [-1] * 300}, "weight of text 1 is -1"),
        ({"weights": [1, None] * 150}, "weight of text 2"),
        ({"weights": [0] * 300}, "weight of zero"),
        ({"weights": "worth"}, "weight="),
        ({"class_weight": {"gren": 2}}, "green"),
        ({"class_weight": "even"}, "balanced"),
    ],
)
def test_bad_weights_are_named(options, message):
    with pytest.raises(wk.WordkilnError, match=message):
        make(**options).train()


def test_a_threshold_gives_every_label_that_reaches_it():
    everything = trained().predict("red1 blue1", topn=5)
    assert trained().predict("red1 blue1", threshold=everything[1][1]) == everything[:2]
    assert (
        trained().predict("red1 blue1", 1, 0.1) == trained().predict("red1 blue1") == everything[:1]
    )


@pytest.mark.parametrize("labels", [200, 1010])
@pytest.mark.parametrize("second_label", [False, True])
def test_many_labels_are_learnt(labels, second_label):
    texts, numbers = separable(labels, 8, seed=1)
    numbers[0] += [1] * second_label
    model = wk.Classifier(texts, numbers, epochs=12, vector_size=48, workers=1).train()
    assert bool(model.negative) == (labels > 1000)
    score = model.evaluate(*separable(labels, 1, seed=2))
    assert score.accuracy > 0.9 and score.micro_f1 > 0.8


def test_the_few_texts_of_each_of_thousands_of_labels_are_not_slowed():
    model = wk.Classifier(*separable(3000, 8, seed=1), vector_size=32, negative=32, workers=1)
    assert model.train().evaluate(*separable(3000, 1, seed=2)).accuracy > 0.9


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_an_update_with_only_a_new_label_keeps_the_old_ones(objective, tmp_path):
    def part(seed, is_new):
        pairs = zip(*noisy(2000, [1] * 5, seed, clue=0.6), strict=True)
        return list(zip(*[pair for pair in pairs if (pair[1] == 4) == is_new], strict=True))

    wk.Classifier(*part(0, False), objective=objective, epochs=15, workers=1).train().save(
        tmp_path / "m"
    )
    model = wk.load(tmp_path / "m")
    before = model.evaluate(*part(1, False)).accuracy
    assert model.update(*part(0, True)).forgotten < 0.05
    assert model.evaluate(*part(1, False)).accuracy > before - 0.02
    assert model.evaluate(*part(1, True)).accuracy > 0.85


def test_an_update_that_contradicts_the_model_says_so():
    model = make().train()
    swapped = [{"red": "blue", "blue": "red"}.get(label, label) for label in LABELS]
    assert model.update(TEXTS * 5, swapped * 5).forgotten > 0.2


def test_a_column_is_not_taken_for_one_text():
    pd = pytest.importorskip("pandas")
    for column in pd.Series(["red1", "blue1"]), np.array(TEXTS), iter(TEXTS):
        with pytest.raises(wk.OptionTypeError, match="predict_batch"):
            trained().predict(column)


def test_character_ngrams_survive_a_checkpoint(tmp_path):
    assert weights_of(make(max_n=3).train(checkpoint=tmp_path / "c")) == weights_of(
        make(max_n=3).train()
    )


def test_it_meets_its_targets_on_goemotions(data):
    def rows(name):
        with lzma.open(data / f"goemotions/{name}.tsv.xz", "rt", encoding="utf-8") as file:
            return list(zip(*(line.rstrip("\n").split("\t") for line in file), strict=True))

    model = wk.Classifier(*rows("train"), deterministic=True).train()
    assert len(model.labels) == 28 and max(model.thresholds.values()) < 0.5
    assert model.evaluate(*rows("test")).micro_f1 > 0.52


def test_a_bias_that_would_cost_accuracy_is_left_out():
    # The lead of label 0, how many texts have that lead, and how many of those have label 0.
    groups = [(0.1, 2000, 1900), (-0.1, 200, 0), (5, 100, 80), (-5, 100, 20)]
    leads = np.concatenate([np.full(count, lead) for lead, count, _ in groups])
    is_first = np.concatenate([np.arange(count) < firsts for _, count, firsts in groups])
    scores, truths = np.column_stack([leads, 0 * leads]), np.column_stack([is_first, ~is_first])
    trial, prior = Trial(scores, 1.0 * truths, np.ones((2400, 1)), True), np.array([[1.0, -1.0]])
    assert trial.fitted(prior)[1] < trial.fitted(prior[:0])[1] - 100
    model = state_of(wk.Classifier(*noisy(40, [1, 1])).train()).weights
    assert not calibrated(model, trial, "softmax", prior).shift.any()

"""The stand-in for the `fasttext` package, beside the real one where that is installed."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from labelled_samples import LABELS, TEST, TEXTS, lines_of

import wordkiln as wk
from wordkiln.compat import fasttext as ours
from wordkiln.compat.fasttext import _autotune
from wordkiln.formats.product_codes import product_codes

SMALL = {"dim": 7, "wordNgrams": 2, "minn": 2, "maxn": 3, "bucket": 20_000, "thread": 1}
ODD = ["", "red1 __label__blue x", "red1 </s> blue1", "wörd1\xa0red1\tunheard\rblue2"]


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("fasttext")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.txt").write_text(lines_of(TEXTS, LABELS), "utf-8")
    test = lines_of(TEST[0], TEST[1][:50] + ["red"] * 50)
    test += "no label\n__label__unheard red1\n__label__red blue1 __label__blue\n"
    Path("test.txt").write_text(test, "utf-8")


def assert_predicts_alike(model, theirs, texts=(*TEST[0][:20], *ODD)):
    for text in texts:
        # Through `f`, since fastText's own wrapper needs NumPy 1.
        expected = {label: p for p, label in theirs.f.predict(text + "\n", -1, 0.01, "strict")}
        found = dict(zip(*model.predict(text, k=-1, threshold=0.01), strict=True))
        assert found == pytest.approx(expected, abs=1e-4)


def assert_same_vectors(model, theirs):
    assert model.words == theirs.words and model.get_dimension() == theirs.get_dimension()
    assert np.array_equal(model.get_input_matrix(), theirs.get_input_matrix())
    assert np.array_equal(model.get_output_matrix(), theirs.get_output_matrix())
    for word in ("red1", "unheärd", "</s>"):
        assert model[word] == pytest.approx(theirs[word], abs=1e-5)
        assert model.get_word_id(word) == theirs.get_word_id(word)
    (parts, rows), expected = model.get_subwords("wörd1"), theirs.get_subwords("wörd1")
    assert (parts, rows.tolist()) == (expected[0], expected[1].tolist())
    vector = model.get_sentence_vector("red1 unheard")
    assert vector == pytest.approx(theirs.get_sentence_vector("red1 unheard"), abs=1e-5)
    for call in (
        lambda m: m.get_nearest_neighbors("red1", 3),
        lambda m: m.get_analogies(*m.words[1:4], 3),
    ):
        assert [s for s, _ in call(model)] == pytest.approx([s for s, _ in call(theirs)], abs=1e-4)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_a_classifier_is_the_same_in_fasttext(real, loss):
    model = ours.train_supervised(input="train.txt", loss=loss, **SMALL)
    (label,), probabilities = model.predict("blue1 blue2")
    assert label == "__label__blue" and probabilities.shape == (1,)
    model.save_model("m.bin")
    theirs = real.load_model("m.bin")
    assert model.labels == theirs.labels
    assert model.test("test.txt", k=2) == pytest.approx(theirs.test("test.txt", k=2))
    for label, scores in theirs.test_label("test.txt", 2, 0.1).items():
        found = model.test_label("test.txt", 2, 0.1)[label]
        assert found["precision"] == pytest.approx(scores["precision"])
        # fastText 0.9.2 miscounts each label's texts, and gives an F1 above 1.
        precision, recall, f1 = found.values()
        assert 0 < recall <= 1 and f1 == pytest.approx(2 / (1 / precision + 1 / recall))
    assert model.predict(np.array(TEST[0]))[0] == theirs.predict(TEST[0])[0]
    assert model.get_line("__label__red a") == theirs.get_line("__label__red a")
    assert_predicts_alike(model, theirs)
    assert_same_vectors(model, theirs)


@pytest.mark.parametrize("k", [-1, 1])
def test_the_meter_draws_fasttexts_curves(real, k):
    ours.train_supervised("train.txt", epoch=1, **SMALL).save_model("m.bin")
    model = ours.load_model("m.bin")
    meter, theirs = (
        model.get_meter("test.txt", k),
        real.load_model("m.bin").get_meter("test.txt", k),
    )
    for number, label in enumerate(model.labels):
        expected = np.array(theirs.m.scoreVsTrue(number))
        assert np.column_stack(meter.score_vs_true(label)) == pytest.approx(expected, abs=1e-4)
        expected = np.array(theirs.m.precisionRecallCurveLabel(number))
        assert np.column_stack(meter.precision_recall_curve(label)) == pytest.approx(expected)
    for label in None, "__label__red":
        for level in 0.3, 0.7, 1.0:
            for name in "precision_at_recall", "recall_at_precision":
                found, expected = (getattr(each, name)(level, label) for each in (meter, theirs))
                assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"qnorm": True, "qout": True, "dsub": 3},
        {"cutoff": 400, "qnorm": True, "retrain": True, "input": "train.txt", "dsub": 9},
    ],
)
def test_fasttext_opens_a_quantized_model(real, options):
    model = ours.train_supervised("train.txt", **SMALL)
    model.save_model("m.bin")
    model.quantize(**options)
    model.save_model("m.ftz")
    theirs = real.load_model("m.ftz")
    assert theirs.is_quantized() and model.is_quantized()
    assert os.path.getsize("m.ftz") < os.path.getsize("m.bin") / 4
    assert theirs.test("train.txt")[1] > 0.95
    for each in model, ours.load_model("m.ftz"), pickle.loads(pickle.dumps(model)):
        assert_predicts_alike(each, theirs)
        assert each["wörd1"] == pytest.approx(theirs["wörd1"], abs=1e-5)
        each.save_model("again.ftz")
        assert Path("again.ftz").read_bytes() == Path("m.ftz").read_bytes()


def test_fasttexts_own_quantized_model_is_saved_as_it_was(real, data):
    path = str(data / "fasttext/lid.176.ftz")
    ours.load_model(path).save_model("again.ftz")
    assert os.path.getsize("again.ftz") == os.path.getsize(path)
    texts = ["Guten Morgen", "Доброе утро", "おはよう"]
    assert (
        real.load_model("again.ftz").predict(texts, 2)[0]
        == real.load_model(path).predict(texts, 2)[0]
    )
    assert_predicts_alike(ours.load_model("again.ftz"), real.load_model(path), texts)


@pytest.mark.parametrize(("part_width", "with_norms"), [(1, False), (2, True), (5, False)])
def test_product_codes_beat_rounding_to_as_many_bits(part_width, with_norms):
    matrix = np.random.default_rng(0).standard_normal((3_000, 10), np.float32)
    matrix[::9] = 0
    decoded = product_codes(matrix, part_width, with_norms).decoded()
    step = 2 * np.abs(matrix).max() / 2 ** (8 / part_width)
    assert np.mean((decoded - matrix) ** 2) < step**2 / 12
    assert not decoded[::9].any()


def test_a_label_prefix_lasts_through_saving_and_quantizing():
    lines = [f"{text}\t#{label}\n" for text, label in zip(TEXTS, LABELS, strict=True)]
    Path("train.csv").write_text("".join([*lines, "red1 #rare\n"]), "utf-8")
    model = ours.train_supervised("train.csv", label_prefix="#", minCountLabel=2, **SMALL)
    model.save_model("m.bin")
    (small := ours.load_model("m.bin")).quantize(cutoff=2_000)
    small.save_model("m.ftz")
    for each in model, ours.load_model("m.bin"), ours.load_model("m.ftz"):
        assert sorted(each.labels) == sorted({f"#{label}" for label in LABELS})
        assert each.test("train.csv") == pytest.approx((len(TEXTS), 1, 1), abs=0.03)
        assert each.predict("red1 #blue")[1] == each.predict("red1")[1]
    with pytest.raises(ValueError, match="Pass their prefix as label="):
        ours.train_supervised("train.csv")


def test_a_file_is_cut_into_the_words_that_fasttext_finds(real):
    lines = b"__label__A caf\xe9 a\xc2\xa0b\x1fc\rd\0e\x0bf\n\nA,b __label__a g\xe3\x80\x80h\r\n"
    Path("odd.tsv").write_bytes(lines * 5)
    options = {"dim": 2, "thread": 1, "minCount": 1, "verbose": 0, "bucket": 9}
    for train in "train_supervised", "train_unsupervised":
        model, theirs = (getattr(each, train)("odd.tsv", **options) for each in (ours, real))
        words = [m.get_words(on_unicode_error="replace") for m in (model, theirs)]
        assert sorted(words[0]) == sorted(words[1])


def test_labels_of_0_and_1_are_no_matrix():
    Path("two.txt").write_text("__label__0 __label__1 both\n__label__1 __label__1 one\n" * 9)
    model = ours.train_supervised("two.txt", loss="ova")
    assert model.predict("one", -1, 0.5)[0] == ("__label__1",) and len(model.labels) == 2


def test_the_arguments_are_attributes():
    model = ours.train_supervised("train.txt", 0.5, 6, ws=3, thread=1, loss="hs", verbose=0)
    assert (model.lr, model.dim, model.ws, model.thread, model.label) == (0.5, 6, 3, 1, "__label__")
    assert (str(model.loss), model.wordNgrams, model.bucket) == ("loss_name.hs", 1, 0)
    model.save_model("m.bin")
    loaded = ours.FastText._FastText("m.bin")
    assert (loaded.f.getArgs().ws, loaded.epoch) == (3, model.epoch)
    assert loaded.f.predict("red1\n", 1, 0.0, "strict")[0][1] == "__label__red"
    for call, error in [
        (lambda: ours.train_supervised("train.txt", 0.5, lr=0.5), TypeError),
        (lambda: ours.train_supervised("train.txt", epochs=5), TypeError),
        (lambda: ours.load_model("missing.bin"), ValueError),
        (lambda: model.test("missing.txt"), ValueError),
        (lambda: model.predict("two\nlines"), ValueError),
        (lambda: model.predict("red1", k=0), ValueError),
        (lambda: model.predict(["red1", None]), TypeError),
        (lambda: model.set_matrices(np.ones((2, 2)), np.ones((2, 2))), ValueError),
    ]:
        with pytest.raises(error):
            call()


@pytest.mark.parametrize("options", [{"bucket": 999}, {"model": "cbow", "loss": "hs", "maxn": 0}])
def test_word_vectors_are_the_same_in_fasttext(real, options):
    model = ours.train_unsupervised("train.txt", dim=8, **options)
    assert "</s>" in model and "__label__red" not in model and model.get_output_matrix().any()
    model.save_model("m.bin")
    for each in (model, ours.load_model("m.bin")):
        assert_same_vectors(each, real.load_model("m.bin"))
    assert wk.KeyedVectors.load("m.bin")["red1"] == pytest.approx(model["red1"], abs=1e-6)


def test_new_matrices_take_effect(real):
    model = ours.train_supervised("train.txt", **SMALL)
    before = model.predict("red1")
    model.set_matrices(model.get_input_matrix(), -model.get_output_matrix())
    assert model.predict("red1", k=-1)[0][-1] == before[0][0]
    model.set_matrices(model.get_input_matrix(), -model.get_output_matrix())
    assert ours.util.reduce_model(model, 4).predict("red1")[0] == before[0]
    model.save_model("m.bin")
    assert model.dim == len(model["red1"]) == 4
    assert_predicts_alike(model, real.load_model("m.bin"))


def write_task_that_needs_pairs_of_words():
    random = np.random.default_rng(0)
    for name in "train.txt", "test.txt":
        orders = [random.permutation(["x", "y"]) for _ in range(200)]
        lines = [f"__label__{a} w{random.integers(9)} {a} {b} z\n" for a, b in orders]
        Path(name).write_text("".join(lines))


@pytest.mark.parametrize("metric", ["f1", "f1:__label__x", "recallAtPrecision:90:__label__y"])
def test_autotuning_finds_what_the_task_needs(metric):
    write_task_that_needs_pairs_of_words()
    options = {"autotuneValidationFile": "test.txt", "autotuneMetric": metric, "verbose": 0}
    assert ours.train_supervised("train.txt").test("test.txt")[1] < 0.7
    model = ours.train_supervised("train.txt", autotuneModelSize="20K", epoch=20, **options)
    assert model.test("test.txt")[1] == 1 and model.wordNgrams > 1 and model.epoch == 20
    model.save_model("m.ftz")
    assert os.path.getsize("m.ftz") <= 20_000 and model.is_quantized()


def test_autotuning_keeps_to_its_time_and_to_the_given_arguments(monkeypatch):
    write_task_that_needs_pairs_of_words()
    trials, train = [], _autotune.trained_classifier
    monkeypatch.setattr(
        _autotune, "trained_classifier", lambda *a: trials.append(a[1]) or train(*a)
    )
    monkeypatch.setattr(_autotune, "monotonic", lambda: 10.0 * len(trials))
    options = {"autotuneValidationFile": "test.txt", "verbose": 0, "wordNgrams": 1, "epoch": 3}
    ours.train_supervised("train.txt", autotuneDuration=65, **options)
    assert 4 <= len(trials) <= 7 and {trial["wordNgrams"] for trial in trials} == {1}
    with pytest.warns(wk.WordkilnWarning, match="Nothing was tuned"):
        ours.train_supervised("train.txt", autotuneDuration=5, **options)
    with pytest.raises(ValueError, match="No model fits"):
        ours.train_supervised("train.txt", autotuneDuration=25, autotuneModelSize=500, **options)


UNCHANGED_LIBRARY = """
import importlib.metadata, importlib.util
import wordkiln.compat
wordkiln.compat.patch_fasttext()
import fasttext, fasttext.util
from fasttext.FastText import _FastText
assert importlib.util.find_spec("fasttext") and importlib.metadata.version("fasttext-numpy2-wheel")
model = fasttext.train_supervised("train.txt")
assert isinstance(model, _FastText) and isinstance(model.classifier, wordkiln.Classifier)
"""


def test_patching_gives_the_stand_in_to_other_libraries():
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", UNCHANGED_LIBRARY], check=True
    )

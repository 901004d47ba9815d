"""fastText's files and its calls, beside the real package where that is installed."""

import contextlib
import json
import warnings

import numpy as np
import pytest
from labelled_samples import LABELS, OBJECTIVES, TEST, TEXTS, lines_of, make, trained

import wordkiln as wk
from wordkiln.compat import fasttext as ours
from wordkiln.formats.kiln import read_kiln, write_kiln

ODD_TEXTS = ["", "red1 __label__blue x", "red1 </s> blue1", "wörd1\xa0red1\tunheard"]


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("fasttext")


def assert_predicts_alike(theirs, model, texts, topn=3):
    for text, guesses in zip(texts, model.predict_batch(texts, topn), strict=True):
        expected = theirs.f.predict(text + "\n", topn, 0, "strict")  # its wrapper needs NumPy 1
        assert [f"__label__{label}" for label, _ in guesses] == [label for _, label in expected]
        assert [p for _, p in guesses] == pytest.approx([p for p, _ in expected], abs=1e-4)


@pytest.mark.parametrize("name", ["bank_hs.bin", "bank_ova.bin", "bank_softmax.bin", "lid.176.ftz"])
def test_fasttexts_models_predict_the_same(data, name, tmp_path):
    path = data / "fasttext" / name
    wk.load(path).save(tmp_path / "copy.kiln")
    for model in (wk.load(path), wk.load(tmp_path / "copy.kiln")):
        for line in path.with_suffix(".expected.tsv").read_text("utf-8").split("\n")[:-1]:
            text, *cells = line.split("\t")
            guesses = model.predict(json.loads(text), topn=3)
            assert [f"__label__{label}" for label, _ in guesses] == cells[::2]
            assert [p for _, p in guesses] == pytest.approx(list(map(float, cells[1::2])), abs=1e-4)


@pytest.fixture(scope="module")
def quantized(real, tmp_path_factory):
    """Pruned, with quantized norms and outputs, and parts that do not divide the width."""
    folder = tmp_path_factory.mktemp("quantized")
    (folder / "train.txt").write_text(lines_of(TEXTS, np.arange(300) % 260), "utf-8")
    options = {"dim": 5, "bucket": 900, "wordNgrams": 2, "minn": 2, "maxn": 3, "thread": 11}
    model = real.train_supervised(str(folder / "train.txt"), lr=1, epoch=30, verbose=0, **options)
    model.quantize(qout=True, qnorm=True, cutoff=400)
    model.save_model(str(folder / "model.ftz"))
    return model, folder / "model.ftz"


def test_a_quantized_output_matrix_is_read(quantized):
    theirs, path = quantized
    assert_predicts_alike(theirs, wk.load(path), TEST[0][:30] + ODD_TEXTS)
    for word in ("red1", "unheard"):
        assert ours.load_model(path)[word] == pytest.approx(theirs[word], abs=1e-5)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_fasttext_predicts_the_same_from_our_file(real, objective, tmp_path):
    model = trained(objective, max_n=3)
    model.save(tmp_path / "model.bin", format="fasttext")
    theirs = real.load_model(str(tmp_path / "model.bin"))
    assert_predicts_alike(theirs, model, TEST[0], topn=1)
    # Calibration makes this model so sure that its unlikely labels would tie in fastText.
    trained(objective, max_n=3, calibrate=False).save(tmp_path / "plain.bin", format="fasttext")
    theirs = real.load_model(str(tmp_path / "plain.bin"))
    assert_predicts_alike(theirs, wk.load(tmp_path / "plain.bin"), TEST[0] + ODD_TEXTS, topn=4)


def test_a_model_that_fasttext_cannot_be_says_why(tmp_path):
    for model, why in [
        (make([f"{text.upper()}!" for text in TEXTS]), 'tokenizer="fasttext"'),
        (make(labels=[f"dark {label}" for label in LABELS]), "the label 'dark red'"),
    ]:
        with pytest.raises(wk.OptionError, match=why):
            model.train().save(tmp_path / "model.bin", format="fasttext")
    assert not list(tmp_path.iterdir())


def is_refused(path):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            model = wk.load(path)
        except (wk.FormatError, wk.OutOfMemoryError):
            return True
        with contextlib.suppress(wk.WordkilnError):
            model.predict("red1 unheard wörd2", 3)
            model.update(TEXTS[:9], LABELS[:9], epochs=1)
    return False


def test_a_damaged_fasttext_file_is_refused_or_safe(quantized, tmp_path):
    trained("hierarchical", max_n=3).save(tmp_path / "model.bin", format="fasttext")
    random = np.random.default_rng(0)
    for content in (quantized[1].read_bytes(), (tmp_path / "model.bin").read_bytes()):
        for length in (4, 60, 100, len(content) // 2, len(content) - 1):
            (tmp_path / "cut").write_bytes(content[:length])
            assert is_refused(tmp_path / "cut")
        for place in [*range(8, 92, 2), *random.integers(len(content), size=20)]:
            changed = bytearray(content)
            changed[place] = random.choice([0, 1, 0x80, 0xFF])
            (tmp_path / "changed").write_bytes(changed)
            is_refused(tmp_path / "changed")


def test_a_damaged_kiln_file_is_refused_or_safe(tmp_path):
    trained("hierarchical", max_n=3).save(tmp_path / "whole")
    file, refused = read_kiln(tmp_path / "whole"), 0
    for name, array in file.arrays.items():
        for changed in (array[1:], np.full_like(array, 99), array[::-1]):
            write_kiln(tmp_path / "m", file.kind, file.metadata, {**file.arrays, name: changed})
            refused += is_refused(tmp_path / "m")
    for part in ("options", "classifier"):
        for name in file.metadata[part]:
            for value in (None, 0, 1, [[]]):
                metadata = {**file.metadata, part: {**file.metadata[part], name: value}}
                write_kiln(tmp_path / "m", file.kind, metadata, file.arrays)
                refused += is_refused(tmp_path / "m")
    assert refused > 30

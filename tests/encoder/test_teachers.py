"""Learning from a teacher, and running a transformer as one."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from encoder_samples import DOCUMENTS, QUESTIONS, found_share

import wordkiln as wk
from wordkiln.models.encoder.transformer import Transformer
from wordkiln.runtime.threads import Pool

MINILM = "Xenova/all-MiniLM-L6-v2"
TEXTS = [*DOCUMENTS[:240], "", *QUESTIONS[:240]]
MEANINGS = np.random.default_rng(0).normal(size=(60, 48))


class Knower:
    """A teacher that knows that "q7" means "s7". It notes what it is asked, and can break down."""

    def __init__(self, most_calls=99):
        self.asked, self.calls_left = [], most_calls

    def __call__(self, texts):
        if not self.calls_left:
            raise ConnectionError
        self.asked += texts
        self.calls_left -= 1
        subjects = ([int(w[1:]) for w in text.lower().split() if w[0] in "qs"] for text in texts)
        return [MEANINGS[some].sum(axis=0) for some in subjects]


def taught(teacher, texts=TEXTS, **options):
    return wk.TextEncoder(texts, teacher=teacher, **{"vector_size": 32, **options})


def test_it_learns_what_the_teacher_knows_in_any_form(tmp_path):
    expected = taught(Knower()).train().wv
    assert found_share(expected, QUESTIONS[240:], DOCUMENTS[240:]) > 0.5  # guessing gets 1 in 60
    vectors = np.array(Knower()(TEXTS))
    np.save(tmp_path / "vectors.npy", vectors)
    (tmp_path / "texts.txt").write_text("".join(f"{text}\n" for text in TEXTS))
    for teacher, texts in [
        (vectors, TEXTS),
        (vectors.tolist(), iter(TEXTS)),
        (tmp_path / "vectors.npy", tmp_path / "texts.txt"),
        (Knower(), wk.Corpus(tmp_path / "texts.txt")),
    ]:
        np.testing.assert_array_equal(taught(teacher, texts).train().wv.vectors, expected.vectors)


def test_it_is_asked_once_about_a_sample_of_the_texts_as_they_were_written():
    written = [f"{text.upper()} ?" for text in DOCUMENTS]
    taught(everything := Knower(), written * 2).train()
    assert everything.asked == written
    taught(sampled := Knower(), written, teacher_texts=50).train()
    assert len(set(sampled.asked) & set(written)) == len(sampled.asked) == 50
    assert set(sampled.asked) & set(written[-100:])


def test_a_checkpoint_keeps_the_answers_of_a_teacher_that_breaks_down(tmp_path):
    with pytest.raises(ConnectionError):
        taught(first := Knower(most_calls=1)).train(checkpoint=tmp_path / "run.kiln")
    with pytest.raises(ZeroDivisionError):
        stop = [lambda model, epoch: 1 / 0]
        taught(second := Knower()).train(checkpoint=tmp_path / "run.kiln", callbacks=stop)
    model = taught(Knower(most_calls=0)).train(checkpoint=tmp_path / "run.kiln")
    whole = taught(unbroken := Knower()).train()
    assert first.asked and first.asked + second.asked == unbroken.asked
    np.testing.assert_array_equal(model.wv.vectors, whole.wv.vectors)


def test_a_teacher_serves_updates_and_validation():
    model = taught(Knower(), DOCUMENTS[:240]).train(validation=DOCUMENTS[240:])
    assert model.history[-1].validation_loss > 0
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(wk.OptionError, match="2 dimensions, and gave 48"):
        model.update(QUESTIONS[:9], teacher=np.ones((9, 2)))
    model.update(QUESTIONS[:240], teacher=Knower())
    assert found_share(model.wv, QUESTIONS[240:], DOCUMENTS[240:]) > 0.3  # guessing gets 1 in 60


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (7, "teacher must be"),
        (np.ones((5, 3)), "5 vectors, and there are 481 texts"),
        (np.full((481, 3), np.nan), "NaN"),
        (lambda texts: np.ones((2, 3)), r"shape \(2, 3\)"),
        (lambda texts: texts, "vector of numbers"),
        (Path("missing.npy"), "Cannot read"),
    ],
)
def test_a_bad_teacher_is_named(teacher, message):
    with pytest.raises(wk.OptionError, match=message):
        taught(teacher).train()


@pytest.fixture(scope="module")
def minilm():
    """Its folder in the hub's cache."""
    pytest.importorskip("onnxruntime")
    hub = pytest.importorskip("huggingface_hub")
    return Path(hub.snapshot_download(MINILM, allow_patterns=["*.json", "onnx/model.onnx"]))


def encoded(name, texts):
    with Pool(2) as pool:
        vectors = Transformer(str(name)).encode(texts, pool)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_minilm_gives_its_published_similarities_and_stops_at_its_limit(minilm):
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = encoded(MINILM, [*texts, "cat " * 254, "cat " * 254 + "dog " * 50])
    # As in the manual of sentence-transformers.
    np.testing.assert_allclose(vectors[1:3] @ vectors[0], [0.6660, 0.1046], atol=1e-3)
    np.testing.assert_allclose(vectors[3], vectors[4], atol=1e-6)


def test_a_folder_s_pooling_prompt_and_limit_are_followed(minilm, tmp_path):
    folder = tmp_path / "model"
    shutil.copytree(minilm, folder, copy_function=lambda source, to: Path(to).symlink_to(source))
    plain = encoded(folder, ["passage: one two", "one two"])
    steps = [{"type": "x.Transformer", "path": ""}, {"type": "x.Pooling", "path": "pooling"}]
    (folder / "modules.json").write_text(json.dumps(steps))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
    (folder / "config_sentence_transformers.json").write_text(
        '{"prompts": {"passage": "passage: "}}'
    )
    np.testing.assert_allclose(encoded(folder, ["one two three"]), plain[:1], atol=1e-5)
    (folder / "pooling").mkdir()
    (folder / "pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    assert encoded(folder, ["one two"])[0] @ plain[0] < 0.9
    (folder / "modules.json").write_text(json.dumps([*steps, {"type": "x.Dense"}]))
    with pytest.raises(wk.FormatError, match="further layers"):
        encoded(folder, ["one"])


def test_minilm_lends_words_that_the_texts_lack_and_is_asked_again(minilm, tmp_path):
    # Only its words that are spelt with these few letters are added, which keeps this quick.
    wk.TextEncoder(["a cat sat", "a star", "a car starts"], teacher=MINILM).train().save(
        tmp_path / "model.kiln"
    )
    model = wk.load(tmp_path / "model.kiln")
    assert model.wv.similarity("cars", "car") > model.wv.similarity("cars", "cats") + 0.2
    assert model.update(["automobile"]).added == ["automobile"]
    assert model.wv.similarity("automobile", "car") > model.wv.similarity("automobile", "cat") + 0.2


def test_a_model_that_cannot_serve_gets_a_clear_error(minilm, tmp_path, monkeypatch):
    with pytest.raises(wk.FormatError, match="no ONNX file"):
        taught(tmp_path).train()
    with pytest.raises(wk.FileError, match="no folder"):
        taught("minilm").train()
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: 1 / 0)
    with pytest.raises(wk.DownloadError, match=r"owner/model .* cannot be fetched"):
        taught("owner/model").train()

"""Every kind of object that the second release could store still opens, and gives its answers.

Never change the files in saved/second-release. That release wrote them, by running this module.
"""

import dataclasses
import json
import os
import pickle
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_pickles import internal_modules, with_relative_paths

import wordkiln as wk
from wordkiln.compat import fasttext, gensim
from wordkiln.compat.gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from wordkiln.compat.gensim.models.word2vec import Text8Corpus
from wordkiln.compat.gensim.similarities import WmdSimilarity

pytestmark = pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")

SAVED = Path(__file__).parent / "saved" / "second-release"
TEXTS = [
    "new york has a river and a park",
    "a cat and a dog",
    "the dog likes the café",
    "the river of new york",
] * 4
LABELS = ["city", "pet", "pet", "city"] * 4
TOKENS = [text.split() for text in TEXTS]
QUESTIONS = ["a dog and a cat", "new york river", "the café park rivers"]
SMALL = {"vector_size": 4, "min_count": 2, "workers": 1}
# Pickles of errors and of the fastText stand-in's models name these, so they cannot be renamed.
MODULES_THAT_STAY = {
    "wordkiln.errors",
    "wordkiln.compat.fasttext.FastText",
    "wordkiln.formats.fasttext",
}
EXTRAS = {"index": "usearch", "sklearn": "sklearn", "static": "tokenizers"}


def classifiers():
    small = {"vector_size": 8, "workers": 1, "bucket": 50, "epochs": 30}
    several = [
        [label, "short"][: 1 + (len(text) < 20)] for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    numbers = [0, 1, 2, 0] * 4
    start = wk.KeyedVectors(["cat"], np.ones((1, 8)))
    return {
        "classifier": wk.Classifier(TEXTS, LABELS, **small),
        "classifier-subwords": wk.Classifier(TEXTS, LABELS, min_n=2, max_n=4, **small),
        "classifier-multilabel": wk.Classifier(TEXTS, several, **small),
        "classifier-tree": wk.Classifier(TEXTS, numbers, objective="hierarchical", **small),
        "classifier-function": wk.Classifier(TEXTS, LABELS, tokenizer=shlex.split, **small),
        "classifier-frozen": wk.Classifier(TOKENS, LABELS, init=start, freeze=["cat"], **small),
        "classifier-lines": wk.Classifier("text.txt", **small),
        "classifier-table": wk.Classifier("table.csv", column="text", label="label", **small),
    }


def other_models():
    corpus = wk.Corpus(TEXTS, phrases=wk.Phrases(min_count=4, threshold=0.1))
    shared_tags = [[number, label] for number, label in enumerate(LABELS)]
    return {
        "doc2vec": wk.Doc2Vec(TEXTS, **SMALL),
        "doc2vec-dm": wk.Doc2Vec(TEXTS, shared_tags, architecture="dm", **SMALL),
        "doc2vec-no-words": wk.Doc2Vec(corpus, architecture="dbow", train_words=False, **SMALL),
        "doc2vec-table": wk.Doc2Vec("table.csv", "label", column="text", **SMALL),
        "word2vec": wk.Word2Vec(corpus, **SMALL),
        "cbow": wk.Word2Vec("text.txt", architecture="cbow", objective="softmax", **SMALL),
        "fasttext": wk.FastText(corpus, bucket=30, **SMALL),
        "glove": wk.GloVe(corpus, **SMALL),
        "glove-matrix": wk.GloVe.from_matrix(np.eye(3) + 1, ["a", "b", "c"], vector_size=2),
        "ppmi": wk.PPMI(wk.Cooccurrence(corpus, window=2, min_count=2), **SMALL),
        "lsa": wk.LSA(corpus, min_count=2, vector_size=2),
        "neural": wk.NeuralLM(corpus, hidden_size=4, **SMALL),
        "ngram": wk.NGramLM(corpus, min_count=2),
    }


def stand_ins():
    small = {"sample": 0, **SMALL}
    words = gensim.Word2Vec(TOKENS, hs=1, **small)
    tagged = [TaggedDocument(tokens, [f"d{number}"]) for number, tokens in enumerate(TOKENS)]
    connected = {"min_count": 1, "threshold": 0.1, "connector_words": frozenset(["of", "and"])}
    phrases = gensim.models.Phrases(TOKENS, **connected)
    pairs = [(word, word) for word in words.wv.index_to_key]
    supervised = {"dim": 4, "thread": 1, "epoch": 30, "verbose": 0}
    quantized = fasttext.train_supervised("text.txt", **supervised)
    quantized.quantize()
    return {
        "gensim-word2vec": words,
        "gensim-vectors": words.wv,
        "gensim-fasttext": gensim.FastText(TOKENS, bucket=30, **small),
        "gensim-doc2vec": gensim.models.Doc2Vec(tagged, **small),
        "gensim-dbow": gensim.models.Doc2Vec(tagged, dm=0, **small),
        "gensim-phrases": phrases,
        "gensim-npmi": gensim.models.Phrases(TOKENS, min_count=1, threshold=0.5, scoring="npmi"),
        "gensim-frozen-phrases": phrases.freeze(),
        "gensim-translation": gensim.models.TranslationMatrix(words.wv, words.wv, pairs),
        "gensim-wmd": WmdSimilarity(TOKENS[:4], words.wv),
        "gensim-tagged": tagged[:2],
        "gensim-tagged-lines": TaggedLineDocument("text.txt"),
        "gensim-text8": Text8Corpus("text.txt", 50),
        "facebook-supervised": fasttext.train_supervised("text.txt", **supervised),
        "facebook-ngrams": fasttext.train_supervised(
            "text.txt", wordNgrams=2, minn=2, maxn=3, bucket=30, **supervised
        ),
        "facebook-quantized": quantized,
        "facebook-unsupervised": fasttext.train_unsupervised(
            "text.txt", minCount=2, bucket=30, **supervised
        ),
    }


def results(trained):
    vectors, other = trained["word2vec"].wv, trained["glove"].wv
    return {
        "result-classifier": trained["classifier"].evaluate(TEXTS, LABELS),
        "result-update": pickle.loads(pickle.dumps(trained["word2vec"])).update(["a yak a yak"]),
        "result-health": wk.evaluate.health(vectors),
        "result-held-out": wk.evaluate.held_out(vectors, TOKENS, topn=2),
        "result-labels": wk.evaluate.labels(vectors, TEXTS, LABELS),
        "result-stability": wk.evaluate.stability([vectors, other], topn=2),
        "result-published": wk.list_pretrained()[0],
        "result-comparison": wk.compare(TEXTS * 30, TEXTS[::-1] * 30, seeds=2, min_count=2),
        "result-errors": [wk.OptionError("an option"), wk.UnknownWordError("yak")],
    }


def objects():
    trained = {name: model.train() for name, model in (classifiers() | other_models()).items()}
    vectors, subwords = trained["word2vec"].wv, trained["fasttext"].wv
    grown = vectors.approximate_index(connectivity=2, workers=1)
    grown.add(["yak", 7], [[1, 0, 0, 0], [1, 0, 0, 0]])
    wk.export.static_model(vectors, "static")
    static = wk.KeyedVectors.load("static")
    shutil.rmtree("static")
    return {
        **trained,
        **{f"untrained-{name}": model for name, model in (classifiers() | other_models()).items()},
        "classifier-quantized": trained["classifier"].quantize(bits=4),
        "classifier-pruned": trained["classifier-subwords"].quantize(rows=20),
        "mixture": wk.MixtureLM(trained["neural"], trained["ngram"], weight=0.25),
        "vectors-quantized": vectors.quantize(bits=4),
        "vectors-pruned": subwords.quantize(bits=8, prune=True),
        "vectors-whitened": subwords.whitened(),
        "vectors-static": static,
        "vectors-documents": trained["doc2vec-dm"].dv,
        "index": vectors.approximate_index(connectivity=2, workers=1),
        "index-grown": grown,
        "corpus": wk.Corpus(
            TEXTS, phrases=wk.Phrases(min_count=2, threshold=0.1, connector_words=["of"])
        ),
        "corpus-unread": wk.Corpus("table.csv", column="text"),
        "sklearn-classifier": wk.export.TextClassifier(vector_size=4, bucket=30).fit(TEXTS, LABELS),
        "sklearn-vectorizer": wk.export.TextVectorizer(subwords, weighting="sif").fit(TEXTS),
        "encoder": wk.export.TorchEncoder(vectors),
        **results(trained),
        **stand_ins(),
    }


def checkpointed_models():
    given = {"epochs": 5, "alpha": 0.025, **SMALL}
    return {
        "classifier": wk.Classifier(TEXTS, LABELS, bucket=50, **given),
        "doc2vec": wk.Doc2Vec(TEXTS, **given),
        "word2vec": wk.Word2Vec(TEXTS, **given),
        "fasttext": wk.FastText(TEXTS, bucket=30, **given),
        "glove": wk.GloVe(TEXTS, **given),
        "neural": wk.NeuralLM(TEXTS, hidden_size=4, **given),
    }


def answers(name, thing):
    """What a user can see of it. Nothing here depends on how today's release trains."""
    if name.startswith("untrained"):
        given = {key: value for key, value in thing.options.items() if value is not None}
        thing.train()
        labels, tags = getattr(thing, "label_counts", {}), list(getattr(thing, "dv", []))
        return {"options": given, "counts": thing.counts, "labels": labels, "tags": tags}
    if name.startswith("gensim"):
        return gensim_answers(name, thing)
    if name.startswith("facebook"):
        found = {"words": thing.words, "dim": thing.dim, "vector": thing["dog"]}
        if "unsupervised" not in name:
            found["predict"] = [thing.predict(text, k=2) for text in QUESTIONS]
        return found | {"quantized": thing.is_quantized()}
    if name == "result-errors":
        return [[type(error).__name__, error.args] for error in thing]
    if name == "result-comparison":
        return [list(thing), thing.row("dog"), [side.vectors[:2] for side in thing.vectors]]
    if name.startswith("result"):
        return thing
    if name.startswith("index"):
        return [len(thing), "yak" in thing, thing.most_similar("dog", topn=3)]
    if name.startswith("corpus"):
        return [list(thing), thing.tokenize("The river of New York")]
    if name == "sklearn-classifier":
        return [thing.classes_, thing.predict(QUESTIONS), thing.predict_proba(QUESTIONS)]
    if name == "sklearn-vectorizer":
        return thing.transform(QUESTIONS)
    if name == "encoder":
        return thing.key_to_index
    return model_answers(thing)


def model_answers(thing):
    found = {}
    if hasattr(thing, "history"):
        losses = [epoch.loss for epoch in thing.history[:3]]
        found |= {"options": thing.options, "counts": thing.counts, "losses": losses}
    if isinstance(thing, wk.Classifier):
        found["labels"] = thing.label_counts
        found["predict"] = [thing.predict(text, topn=3) for text in QUESTIONS]
    elif hasattr(thing, "perplexity"):
        found["perplexity"] = thing.perplexity(QUESTIONS)
    if isinstance(thing, wk.Doc2Vec):
        found["documents"] = [thing.dv.index_to_key, thing.dv.vectors]
    if isinstance(vectors := getattr(thing, "wv", thing), wk.KeyedVectors):
        found["words"] = [vectors.index_to_key, vectors.vectors]
        if {"a", "dog"} <= set(vectors.index_to_key):
            found["embed"] = vectors.embed(QUESTIONS, weighting="mean")
    return found


def gensim_answers(name, thing):
    if "phrases" in name or "npmi" in name:
        return [thing[tokens] for tokens in TOKENS[:4]]
    if "translation" in name:
        return thing.translate(["dog", "river"], topn=2)
    if "wmd" in name:
        return thing[["dog", "cat"]]
    if "tagged" in name or "text8" in name:
        return list(thing)[:2]
    vectors = getattr(thing, "wv", thing)
    found = {"type": type(thing).__name__, "words": [vectors.index_to_key, vectors.vectors]}
    found |= {"count": vectors.get_vecattr("dog", "count"), "output": getattr(thing, "syn1neg", 0)}
    if hasattr(thing, "dv"):
        found["documents"] = [thing.dv.index_to_key, thing.dv.vectors]
    return found | ({"unknown": vectors["rivers"]} if "fasttext" in name else {})


def plain(value):
    """The value in the types that JSON has."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def assert_matches(found, saved, where):
    """Numbers may differ by rounding, and a later release may have more fields and options."""
    if isinstance(saved, dict):
        for key, item in saved.items():
            assert_matches(found[key], item, f"{where}.{key}")
    elif isinstance(saved, list):
        assert len(found) == len(saved), where
        for place, item in enumerate(saved):
            assert_matches(found[place], item, f"{where}[{place}]")
    elif isinstance(saved, float):
        assert found == pytest.approx(saved, rel=1e-3, abs=1e-5, nan_ok=True), where
    else:
        assert found == saved, where


def open_saved(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    if path.stem.startswith("gensim"):
        return gensim.utils.SaveLoad.load(str(path))
    return (fasttext.load_model if path.stem.startswith("facebook") else wk.load)(path)


@pytest.fixture
def check(monkeypatch, path):
    for part, module in EXTRAS.items():
        if part in path.stem:
            pytest.importorskip(module)
    monkeypatch.chdir(SAVED)  # Untrained models and unread corpora name their files.
    saved = json.loads((SAVED / "answers.json").read_text("utf-8"))[path.stem]
    return lambda thing: assert_matches(plain(answers(path.stem, thing)), saved, path.name)


def every(*patterns):
    paths = sorted(path for pattern in patterns for path in SAVED.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@every("*.pickle", "*.kiln")
def test_it_opens_and_gives_the_same_answers(path, check):
    check(open_saved(path))


@every("*.pickle")
def test_pickled_again_it_is_whole_and_names_no_internal_module(path, check):
    data = pickle.dumps(open_saved(path))
    assert internal_modules(data) <= MODULES_THAT_STAY
    check(pickle.loads(data))


@every("classifier*.kiln", "doc2vec*.kiln", "vectors*.kiln", "index*.kiln")
def test_saved_again_it_is_whole(path, check, tmp_path):
    wk.load(path, mmap=True).save(tmp_path / path.name)
    check(wk.load(tmp_path / path.name))


@every("classifier.kiln", "classifier-subwords.kiln", "classifier-multilabel.kiln")
def test_a_classifier_goes_on_learning(path):
    model = wk.load(path)
    model.update(TEXTS + ["rain and snow"] * 8, LABELS + ["weather"] * 8)
    asked = ["rain and snow", TEXTS[0], TEXTS[2]]
    assert [model.predict(text)[0][0] for text in asked] == ["weather", "city", "pet"]


@every("doc2vec.kiln", "doc2vec-dm.kiln")
def test_a_doc2vec_infers_and_goes_on_learning(path):
    model = wk.load(path)
    inferred = model.infer(QUESTIONS)
    assert inferred.shape == (3, 4) and np.linalg.norm(inferred, axis=1).min() > 0
    assert model.update(["a yak and a yak"], tags=["new"]).added == ["yak"]
    assert model.dv.index_to_key[-1] == "new"


@every("index*.kiln")
def test_an_index_goes_on_growing(path, check):
    index = wk.load(path)
    index.add(["new"], [[0, 0, -1, 0]])
    assert index.most_similar(np.array([0, 0, -1.0, 0]), topn=1) == [("new", pytest.approx(1))]


@every("checkpoint-*.kiln")
def test_a_checkpoint_resumes(path, tmp_path):
    so_far, epochs = wk.load(path), []
    model = checkpointed_models()[path.stem.removeprefix("checkpoint-")]
    model.train(checkpoint=shutil.copy(path, tmp_path), callbacks=[lambda *_: epochs.append(1)])
    assert model.history[0].loss == so_far.history[0].loss
    assert 0 < len(epochs) < len(model.history) == model.epochs


def write_checkpoint(name, model):
    def stop_in_third_epoch(_, epoch):
        if epoch.number == 3:
            raise InterruptedError

    options = {"checkpoint_seconds": 1e-9, "callbacks": [stop_in_third_epoch]}
    with pytest.raises(InterruptedError):
        model.train(checkpoint=f"checkpoint-{name}.kiln", **options)
    return wk.load(f"checkpoint-{name}.kiln")


def write_all():
    lines = [f"__label__{label} {text}" for text, label in zip(TEXTS, LABELS, strict=True)]
    rows = [f"{label},{text}" for text, label in zip(TEXTS, LABELS, strict=True)]
    Path("text.txt").write_text("\n".join([*lines, ""]), "utf-8")
    Path("table.csv").write_text("\n".join(["label,text", *rows, ""]), "utf-8")
    found = {}
    for name, thing in objects().items():
        Path(f"{name}.pickle").write_bytes(with_relative_paths(pickle.dumps(thing)))
        save = getattr(thing, "save_model", getattr(thing, "save", None))
        if save and not re.search("untrained|function|unread", name):
            save(f"{name}.kiln")
        found[name] = answers(name, thing)
    for name, model in checkpointed_models().items():
        found[f"checkpoint-{name}"] = model_answers(write_checkpoint(name, model))
    entries = (f"{json.dumps(name)}: {json.dumps(plain(entry))}" for name, entry in found.items())
    Path("answers.json").write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")


if __name__ == "__main__":
    SAVED.mkdir()
    os.chdir(SAVED)
    write_all()

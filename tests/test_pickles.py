"""Pickles of the first release still open, whole, and new ones name only public things.

Never change the files in saved/pickles. Release 0.1.0 wrote them, by running this module.
"""

import copy
import json
import os
import pickle
import pickletools
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from test_saved_files import TEXT, facts

import wordkiln as wk
from wordkiln.compat import gensim

SAVED = Path(__file__).parent / "saved" / "pickles"
SENTENCES = [line.split() for line in TEXT]
MORE = [["a", "rare", "cat"]]


class Labelled(wk.KeyedVectors):
    """A user's subclass."""

    def __init__(self, keys, vectors, label):
        super().__init__(keys, vectors)
        self._label = label


def models(corpus):
    small = {"min_count": 2, "vector_size": 3, "workers": 1}
    frozen = {"init": wk.KeyedVectors(["cat", 5], [[1, 2, 3], [0, 1, 0]]), "freeze": ["cat"]}
    cells, rows = np.array([[0, 2, 1], [2, 0, 3], [1, 3, 1.0]]), ["x", "y", "z"]
    return {
        "word2vec": wk.Word2Vec(corpus, objective="hierarchical", negative=2, **small, **frozen),
        "cbow": wk.Word2Vec(wk.Corpus(TEXT, tokenizer=shlex.split), architecture="cbow", **small),
        "fasttext": wk.FastText(corpus, bucket=40, **small),
        "glove": wk.GloVe(corpus, memory_mb=64, **small),
        "ppmi": wk.PPMI(wk.Cooccurrence(corpus, window=2, min_count=2), **small),
        "lsa": wk.LSA(corpus, **small),
        "neural": wk.NeuralLM(corpus, **small),
        "ngram": wk.NGramLM(corpus, min_count=2),
        "glove-matrix": wk.GloVe.from_matrix(cells, rows, vector_size=2),
        "ppmi-matrix": wk.PPMI.from_matrix(cells[:, :2], rows, contexts=["p", "q"], vector_size=1),
        "lsa-matrix": wk.LSA.from_matrix(cells, rows, documents=[7, 8, "last"], vector_size=2),
    }


def drop_ins():
    small = {"vector_size": 3, "min_count": 2, "workers": 1, "sample": 0}
    model = gensim.Word2Vec(SENTENCES, hs=1, sg=1, **small)
    model.note = {"a set"}
    slots = gensim.KeyedVectors(2, count=3, dtype=np.float64)
    slots.add_vector("a", [0.1, 1])
    slots.set_vecattr("a", "tag", "noun")
    subwords = gensim.FastText(SENTENCES, bucket=40, **small)
    return {
        "dropin-word2vec": model,
        "dropin-untrained": gensim.Word2Vec(**small),
        "dropin-fasttext": subwords,
        "dropin-subwords": subwords.wv,
        "dropin-vectors": slots,
        "dropin-lines": gensim.LineSentence("text.txt", limit=2),
        "dropin-callback": gensim.CallbackAny2Vec(),
    }


def results(trained):
    rng = np.random.default_rng(0)
    words = [f"w{number}" for number in range(40)]
    vectors = wk.KeyedVectors(words, rng.normal(size=(40, 4)))
    score = wk.evaluate.AnalogyScore(0.5, 1, 2, 3)
    test = wk.debias.WeatTest(words[4:6], words[6:8], words[8:10], words[10:12])
    weat = wk.debias.weat(vectors, *test)
    clustering = wk.debias.Clustering(1.0, 0.75, 1.0, 0.5, 10)
    return {
        "epoch": trained.history[0],
        "update": copy.deepcopy(trained).update(MORE),
        "analogy-score": wk.evaluate.AnalogyScore(0.5, 1, 2, 3, {"capitals": score}),
        "pair-score": wk.evaluate.PairScore(0.5, 0.25, 2, 3),
        "weat-test": test,
        "report": wk.debias.Report(
            9, 0.5, 0.0, None, clustering, {"t": weat}, {"t": weat}, [], {"a": []}
        ),
    }


def objects():
    phrases = wk.Phrases(min_count=4, threshold=0.1)
    corpus = wk.Corpus(TEXT, phrases=phrases)
    trained = {name: model.train() for name, model in models(corpus).items()}
    trained["lsa"].note = "a user's own attribute"
    vectors, subwords = trained["glove"].wv, trained["fasttext"].wv
    return {
        **trained,
        **{f"untrained-{name}": model for name, model in models(corpus).items()},
        "untrained-files": wk.Word2Vec("text.txt", min_count=2, vector_size=3),
        "lambda": wk.LSA(
            wk.Corpus(TEXT, tokenizer=lambda text: text.split()), vector_size=2
        ).train(),
        "mixture": wk.MixtureLM(trained["neural"], trained["ngram"], weight=0.25),
        "vectors": vectors,
        "subwords": subwords,
        "subclass": Labelled(["a", 2], [[1, 0], [0, 1]], "mine"),
        "phrases": phrases,
        "corpus": corpus,
        "corpus-list": wk.Corpus(["a b", "", "b c"]),
        "corpus-function": wk.Corpus(TEXT, tokenizer=shlex.split),
        "corpus-unread": wk.Corpus("text.txt", tokenizer=shlex.split, phrases=phrases),
        "corpus-table": wk.Corpus("table.csv", column="text", encoding="cp1252", max_vocab_size=9),
        "cooccurrence": wk.Cooccurrence(corpus, window=2, weighting="harmonic", min_count=2),
        "vectorizer": wk.export.TextVectorizer(subwords, weighting="sif", smoothing=0.001).fit(
            TEXT
        ),
        "encoder": wk.export.TorchEncoder(vectors),
        **results(trained["word2vec"]),
        **drop_ins(),
    }


def answers(name, thing):
    """What a user can see of it: (exact values, numbers)."""
    if name.startswith("dropin"):
        return drop_in_answers(thing)
    if name.startswith("untrained"):
        given = {key: value for key, value in thing.options.items() if value is not None}
        return {
            "options": given,
            "repr": repr(thing),
            "counts": [*thing.train().counts.items()],
        }, []
    if isinstance(thing, wk.Corpus):
        return {"repr": repr(thing), **facts(thing)[0], "cut": thing.tokenize("'New york' A")}, []
    if isinstance(thing, wk.Cooccurrence):
        return {"keys": thing.keys}, thing.matrix.toarray().ravel().tolist()
    if name == "vectorizer":
        return {}, thing.transform(["Cat new york rivers"]).ravel().tolist()
    if name == "encoder":
        return {"rows": thing.key_to_index}, []
    if name == "lambda":
        with pytest.raises(wk.StateError, match="tokenizer function"):
            thing.wv.embed("a dog")
        return {}, thing.wv.embed([["a", "dog"]]).ravel().tolist()
    if name in ("subclass", "weat-test"):
        return {
            "type": type(thing).__name__,
            "own": getattr(thing, "_label", None),
            "": [*thing],
        }, []
    if hasattr(thing, "__dataclass_fields__") and not hasattr(thing, "train"):
        shown = "min_count threshold added n_words number seconds spearman correct"
        shown = {field: getattr(thing, field) for field in shown.split() if hasattr(thing, field)}
        return {**shown, "text": str(thing) if name in ("report", "analogy-score") else ""}, []
    if name == "ppmi-matrix":
        return {"contexts": thing.contexts}, thing.wv.vectors.ravel().tolist()
    exact, numbers = facts(thing)
    if hasattr(thing, "history"):
        exact["unsaved"] = [getattr(thing, key, None) for key in ("workers", "memory_mb", "note")]
        exact["seconds"] = [epoch.seconds for epoch in thing.history[:2]]
        exact["freeze"] = getattr(thing, "freeze", None), repr(getattr(thing, "init", None))
    return exact, numbers


def drop_in_answers(thing):
    exact = {"type": type(thing).__name__}
    if isinstance(thing, gensim.LineSentence):
        return {"sentences": list(thing)}, []
    if isinstance(thing, gensim.CallbackAny2Vec):
        return exact, []
    vectors = getattr(thing, "wv", thing)
    exact["keys"] = vectors.index_to_key
    exact["attributes"] = {name: values.tolist() for name, values in vectors.expandos.items()}
    exact["attributes"].pop("sample_int", None)
    exact["own"] = [repr(getattr(thing, key, None)) for key in ("note", "sg", "corpus_count")]
    numbers = [vectors.vectors, getattr(thing, "syn1neg", ())]
    if getattr(thing, "hs", 0):
        numbers.append(thing.score(SENTENCES[:2]))
    if isinstance(vectors, gensim.FastTextKeyedVectors):
        numbers.append(vectors["rivers"])
    return exact, np.concatenate(numbers, axis=None).tolist()


def check(name, thing, expected):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wk.WordkilnWarning)  # of how small the text is
        exact, numbers = json.loads(json.dumps(answers(name, thing)))
        wanted = dict(expected[0])
        # A later release may have more options.
        assert exact.pop("options", {}).items() >= wanted.pop("options", {}).items()
        assert exact == wanted
        np.testing.assert_allclose(numbers, expected[1], rtol=1e-4, atol=1e-6)
        if name.endswith("matrix") or name == "lambda":
            return
        if hasattr(thing, "update"):
            assert thing.update(MORE).added == ["rare"]
        elif hasattr(thing, "build_vocab"):
            thing.build_vocab(SENTENCES + MORE, update=len(thing.wv) > 0)
            before = thing.wv["rare"].copy()
            thing.train(SENTENCES + MORE, total_examples=thing.corpus_count, epochs=2)
            assert not np.array_equal(thing.wv["rare"], before)


def internal_modules(data):
    strings = [argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)]
    named = {text.split()[0] for text in strings if text.startswith("wordkiln")}
    gensims = {name for name in named if ".compat.gensim" in name and "._" not in name}
    return named - gensims - {"wordkiln", *(f"wordkiln.{name}" for name in wk.__all__)}


@pytest.fixture
def expected(monkeypatch, path):
    if path.stem == "vectorizer":
        pytest.importorskip("sklearn")
    monkeypatch.chdir(SAVED)  # unread corpora name their files
    return json.loads((SAVED / "answers.json").read_text("utf-8"))


every_pickle = pytest.mark.parametrize("path", sorted(SAVED.glob("*.pickle")), ids=lambda p: p.stem)


@every_pickle
def test_an_old_pickle_opens_whole(path, expected):
    check(path.stem, pickle.loads(path.read_bytes()), expected[path.stem])


def test_an_old_pickle_opens_before_wordkiln_is_imported():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).wv)"
    data = (SAVED / "dropin-word2vec.pickle").read_bytes()
    done = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True)
    assert done.stdout.startswith(b"KeyedVectors<vector_size=3"), done.stderr


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("path", sorted(SAVED.glob("*.joblib")), ids=lambda p: p.stem)
def test_an_old_joblib_file_opens_whole(path, mmap_mode, expected):
    joblib = pytest.importorskip("joblib")
    check(path.stem, joblib.load(path, mmap_mode), expected[path.stem])


@every_pickle
def test_a_new_pickle_is_whole_and_names_no_internal_module(path, expected):
    data = pickle.dumps(pickle.loads(path.read_bytes()))
    assert not internal_modules(data)
    check(path.stem, pickle.loads(data), expected[path.stem])


LATER = {
    "Doc2Vec": lambda: wk.Doc2Vec(TEXT, list(range(len(TEXT))), min_count=2, vector_size=3),
    "Classifier": lambda: wk.Classifier(TEXT, [len(line) % 2 for line in TEXT], vector_size=3),
}


@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
@pytest.mark.parametrize("name", LATER)
def test_later_models_name_no_internal_module_either(name):
    untrained = pickle.dumps(LATER[name]())
    model = pickle.loads(untrained).train()
    trained = pickle.dumps(model)
    assert not internal_modules(untrained) and not internal_modules(trained)
    np.testing.assert_array_equal(pickle.loads(trained).wv.vectors, model.wv.vectors)


def test_every_public_class_has_a_public_name():
    pytest.importorskip("sklearn")
    packages = [wk, wk.evaluate, wk.debias, wk.export]
    things = [getattr(package, name) for package in packages for name in package.__all__]
    classes = [
        kind for kind in things if isinstance(kind, type) and not issubclass(kind, Exception)
    ]
    assert not internal_modules(pickle.dumps(classes))


@every_pickle
def test_a_deep_copy_is_whole(path, expected):
    check(path.stem, copy.deepcopy(pickle.loads(path.read_bytes())), expected[path.stem])


def test_a_deep_copy_keeps_a_tokenizer_that_a_pickle_cannot():
    corpus = wk.Corpus(TEXT, tokenizer=lambda text: text.upper().split())
    model = wk.LSA(corpus, vector_size=2, min_count=1).train()
    assert copy.deepcopy(corpus).tokenize("a dog") == ["A", "DOG"]
    for twin in (copy.deepcopy(model).wv, copy.deepcopy(model.wv), copy.copy(model).wv):
        np.testing.assert_array_equal(twin.embed("dog"), model.wv.embed("dog"))


def with_relative_paths(data):
    """A corpus holds absolute paths, which would tie a saved pickle to one checkout."""
    operations = list(pickletools.genops(data))
    ends = [start for _, _, start in operations[1:]] + [len(data)]
    kept, in_folder = [], False
    for (operation, value, start), end in zip(operations, ends, strict=True):
        if operation.name == "SHORT_BINUNICODE":
            in_folder = value == "/" or (in_folder and value not in ("text.txt", "table.csv"))
        if in_folder and operation.name == "SHORT_BINUNICODE":
            kept.append(pickle.SHORT_BINUNICODE + b"\1.")
        elif operation.name != "FRAME":
            kept.append(data[start:end])
    return b"".join(kept)


if __name__ == "__main__":
    import joblib
    from test_pickles import objects  # so that the subclass is pickled under this module's name

    SAVED.mkdir()
    os.chdir(SAVED)
    Path("text.txt").write_text("\n".join(TEXT), "utf-8")
    Path("table.csv").write_text("\n".join(["id,text", *(f"1,{line}" for line in TEXT)]), "cp1252")
    found = {}
    for name, thing in objects().items():
        Path(f"{name}.pickle").write_bytes(data := pickle.dumps(thing))
        if name in (
            "fasttext",
            "lsa",
            "corpus",
            "vectorizer",
            "dropin-fasttext",
            "untrained-glove",
        ):
            joblib.dump(thing, f"{name}.joblib")
        found[name] = answers(name, pickle.loads(data))
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in found.items())
    Path("answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    for name in ("corpus-table", "corpus-unread", "untrained-files"):
        (file := Path(f"{name}.pickle")).write_bytes(with_relative_paths(file.read_bytes()))

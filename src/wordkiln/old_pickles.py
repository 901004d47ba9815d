"""Opens the pickles of release 0.1.0, which name that release's modules and private attributes.

Their state becomes the contents of a version 1 file, or a call of a public constructor, so nothing
here depends on today's internals. Later pickles need no migration: see `io/pickling.py`.
"""

import zlib
from functools import partial
from importlib.machinery import ModuleSpec
from inspect import signature
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import numpy as np

from wordkiln.formats.keys import pack_keys
from wordkiln.io.pickling import Call, loader_call

State = dict[str, Any]
Contents = tuple[dict[str, Any], dict[str, Any]]

# For each module of that release, its classes and the package that has them now.
# An internal class ("-") comes back as a bare record of its attributes.
_MODULES = {
    "corpus.contexts": "-Context",
    "corpus.cooccurrence": "Cooccurrence",
    "corpus.corpus": "Corpus",
    "corpus.encoded": "-Encoded",
    "corpus.phrases": "Phrases",
    "corpus.pipeline": "data.pipeline.Pipeline data.pipeline.lost_tokenizer",
    "corpus.reading": "-Reading",
    "corpus.vocabulary": "-Vocabulary",
    "vectors.keyed": "KeyedVectors",
    "vectors.subwords": "SubwordVectors",
    "models.training": "Epoch Update",
    "models.counts.lsa": "LSA",
    "models.counts.pmi": "PPMI",
    "models.counts.ready": "-ReadyCounts",
    "models.glove.model": "GloVe",
    "models.language.mixture": "MixtureLM",
    "models.language.neural": "NeuralLM",
    "models.language.ngram": "NGramLM",
    "models.word2vec.fasttext": "FastText",
    "models.word2vec.model": "Word2Vec",
    "debias.files": "debias.WeatTest",
    "debias.measures": "debias.Clustering debias.Weat",
    "debias.reports": "debias.Report",
    "evaluate._analogies": "evaluate.AnalogyScore",
    "evaluate._pairs": "evaluate.PairScore",
    "export.for_sklearn": "export.TextVectorizer",
    "export.for_torch": "export.TorchEncoder",
    "compat.fasttext_models": "Supervised Unsupervised",
    "compat.gensim._fasttext": "compat.gensim.FastText compat.gensim.FastTextKeyedVectors",
    "compat.gensim._keyed": "compat.gensim.KeyedVectors",
    "compat.gensim._sentences": "compat.gensim.LineSentence",
    "compat.gensim._training": "compat.gensim.CallbackAny2Vec",
    "compat.gensim._word2vec": "compat.gensim.Word2Vec",
}
_RENAMED = {"SubwordVectors": "KeyedVectors"}
_RENAMED |= dict.fromkeys(("Supervised", "Unsupervised"), "compat.fasttext.FastText._FastText")
_UNSAVED_OPTIONS = ("workers", "memory_mb", "init", "freeze")


def _public(name: str) -> Any:
    return resolve_name(f"wordkiln.{name}")


# Modules that are gone


class _Record:
    """An instance of an internal class of that release."""


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for entry in _MODULES.get(module.__name__.removeprefix("wordkiln."), "").split():
            name = entry.rpartition(".")[2].lstrip("-")
            kind = _Record if entry.startswith("-") else _public(_RENAMED.get(entry, entry))
            setattr(module, name, kind)


def retired_module(name: str) -> ModuleSpec | None:
    """How to import a module that old pickles name, and that no longer exists."""
    path = name.removeprefix("wordkiln.")
    is_package = any(module.startswith(f"{path}.") for module in _MODULES)
    loader: Any = _Loader()
    return (
        ModuleSpec(name, loader, is_package=is_package) if is_package or path in _MODULES else None
    )


# State


def migrated(thing: object, state: State) -> tuple[Call, State]:
    """The call that rebuilds what had this state, and the attributes to set afterwards."""
    state = dict(state)
    if "_matrix" in state:
        call = _vectors(state)
    elif "_reading" in state:
        call = _corpus(state)
    elif "_options" in state:
        call = partial(_public("Cooccurrence"), state.pop("_corpus"), **state.pop("_options"))
        _drop(state, "_context _vocabulary matrix")
    elif "_parts" in state:
        parts, weight = state.pop("_parts").values(), state.pop("_weight")
        call = partial(_public("MixtureLM"), *parts, weight=weight)
        _drop(state, "_vocabulary _pipeline")
    elif "_arrays" in state:
        names = (kind.__name__ for kind in type(thing).__mro__ if kind.__module__ == "wordkiln")
        call = _model(next(names), state)
    else:
        rows = {"_keys": [], "_matrix": np.zeros((0, 1), np.float32), "_counts": None}
        vectors = _vectors({**rows, "_pipeline": state.pop("_pipeline")})()
        call = partial(_public("export.TorchEncoder"), vectors)
    return call, state


def _drop(state: State, names: str) -> None:
    for name in names.split():
        state.pop(name, None)


def _loading(kind: str, metadata: State, arrays: State, pipeline: Any) -> Call:
    if pipeline is not None:
        name = pipeline.tokenizer if isinstance(pipeline.tokenizer, str) else None
        metadata["pipeline"] = {"tokenizer": name, "phrase_passes": len(pipeline.phrases)}
        for number, pairs in enumerate(pipeline.phrases):
            arrays |= pack_keys([word for pair in pairs for word in pair], f"phrases.{number}")
            arrays[f"phrases.{number}.scores"] = np.array(list(pairs.values()), np.float64)
    return loader_call(kind, {**metadata, "format_version": 1}, arrays, pipeline)


def _vectors(state: State) -> Call:
    metadata, arrays = {}, {**pack_keys(state.pop("_keys")), "vectors": state.pop("_matrix")}
    if (counts := state.pop("_counts")) is not None:
        arrays["counts"] = np.asarray(counts, np.int64)
    if "_ngrams" in state:
        arrays["ngrams"] = state.pop("_ngrams")
        metadata["subwords"] = {"min_n": state.pop("_min_n"), "max_n": state.pop("_max_n")}
    return _loading("KeyedVectors", metadata, arrays, state.pop("_pipeline"))


def _corpus(state: State) -> Call:
    old = dict(state)
    _drop(state, "_most_types _phrase_options _files _items _reading _given_pipeline _result")
    _drop(state, "_failure _counts _lock")
    if old["_result"] is None:  # only a corpus of plain files was pickled unread
        options = {"phrases": old["_phrase_options"], "max_vocab_size": old["_most_types"]}
        return partial(_public("Corpus"), old["_files"], **vars(old["_reading"]), **options)
    text, pipeline = old["_result"]
    arrays = {name: vars(text)[name] for name in ("counts", "ids", "empty_documents")}
    return _loading("Corpus", {}, pack_keys(text.types) | arrays, pipeline)


def _model(kind: str, state: State) -> Call:
    old, model = dict(state), _public(kind)
    _drop(state, "history _vocabulary _arrays _pipeline _chosen _cache _training _corpus")
    _drop(state, "_earlier_words")
    options = {name: state.pop(name) for name in signature(model).parameters if name in state}
    words, source = vars(old["_vocabulary"]), old["_corpus"]
    if old["_arrays"]:
        unsaved = {name: options.pop(name) for name in _UNSAVED_OPTIONS if name in options}
        metadata = {
            "options": options,
            "chosen": sorted(old["_chosen"]),
            "history": [[epoch.loss, epoch.validation_loss] for epoch in old["history"]],
            "unsaved": {"options": unsaved, "seconds": [e.seconds for e in old["history"]]},
        }
        if kind == "FastText":
            metadata["subwords"] = {name: options[name] for name in ("min_n", "max_n")}
        arrays = pack_keys(words["keys"]) | pack_keys(words["rare_keys"], "rare_keys")
        arrays |= {name: words[name] for name in ("counts", "rare_counts")}
        return _loading(kind, metadata, arrays | old["_arrays"], old["_pipeline"])
    if not hasattr(source, "matrix"):
        return partial(model, source, **options)
    if kind != "GloVe":
        options["documents" if kind == "LSA" else "contexts"] = source.columns
    return partial(model.from_matrix, source.matrix, words["keys"], **options)


def drop_in_state(state: State) -> State:
    """The state of one of the drop-in's objects, under gensim's names, which it has today."""
    state = dict(state)
    if "_lent" in state:
        state["vectors"] = state.pop("_matrix")
        checksum = zlib.crc32(np.asarray(state["vectors"], np.float32).tobytes())
        if state.pop("_composed", checksum) != checksum:  # `vectors` was written to
            del state["vectors_vocab"]
        _drop(state, "_lent _kept_scales")
    elif "_output_keys" in state:
        state["tree"] = state.pop("_tree")
        _drop(state, "_output_keys _vectors_only _subwords")
    return state

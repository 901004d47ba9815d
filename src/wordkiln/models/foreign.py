"""The models of gensim and fastText as the contents of our own files, so that they can train on."""

from io import BufferedIOBase
from typing import Any

import numpy as np

from wordkiln.errors import FormatError
from wordkiln.formats import fasttext, gensim
from wordkiln.formats.gensim import Saved
from wordkiln.formats.keys import pack_keys
from wordkiln.formats.kiln import Arrays, KilnFile, kiln_in_memory
from wordkiln.formats.pickles import looks_like_pickle
from wordkiln.io.atomic import PathLike
from wordkiln.limits import MAX_WINDOW
from wordkiln.models.word2vec import trees
from wordkiln.models.word2vec.sampling import sample_as_share
from wordkiln.vectors.ngrams import add_ngrams

State = dict[str, Any]


def read_foreign(path: PathLike, stream: BufferedIOBase, start: bytes) -> KilnFile | None:
    """A pickle of gensim's or a .bin of fastText's, or None if it holds only vectors.

    `start` is what has been read of the stream already.
    """
    if looks_like_pickle(start):
        return _model_file(path, gensim.read_gensim(path, start + stream.read()))
    model = fasttext.read_model(path, stream, start)
    if model.arguments.model == fasttext.MODELS["supervised"]:
        return None
    return _model_file(path, from_fasttext(model))


def from_fasttext(model: fasttext.FastTextModel) -> Saved:
    """An unsupervised model, with the attributes that gensim would give it."""
    found, words = model.arguments, len(model.words)
    has_ngrams = found.bucket > 0 and found.maxn >= max(found.minn, 1)
    vectors: State = {
        "index_to_key": list(model.words),
        "expandos": {"count": model.counts},
        "vectors_vocab": model.inputs[:words].copy(),
        "vectors_ngrams": model.inputs[words:] if has_ngrams else model.inputs[:0].copy(),
        "bucket": found.bucket * has_ngrams,
        "min_n": found.minn,
        "max_n": found.maxn,
    }
    sums, parts = _ngram_sums(vectors)
    vectors["vectors"] = (vectors["vectors_vocab"] + sums) / parts
    if model.version and fasttext.END in model.words:  # fastText gives it no n-grams
        end = model.words.index(fasttext.END)
        vectors["vectors"][end] = model.inputs[end]
        vectors["vectors_vocab"][end] = model.inputs[end] * parts[end] - sums[end]
    state: State = {
        "wv": Saved("FastTextKeyedVectors", vectors, True),
        "vector_size": found.dim,
        "sg": int(found.model == fasttext.MODELS["skipgram"]),
        "hs": int(found.loss == fasttext.LOSSES["hs"]),
        "negative": found.neg,
        "window": found.ws,
        "epochs": found.epoch,
        "min_count": found.min_count,
        "sample": found.t,
        "corpus_total_words": model.n_tokens,
        "syn1neg": model.outputs,
    }
    if state["hs"]:
        state |= {"syn1": state.pop("syn1neg"), "tree": trees.fasttext_tree(model.counts)}
        if found.neg:
            state["syn1neg"] = np.zeros_like(state["syn1"])
    return Saved("FastText", state, True)


def _ngram_sums(vectors: State) -> tuple[Any, Any]:
    """The sum of each word's n-gram rows, and a column of how many rows its mean is over."""
    keys, ngrams = vectors["index_to_key"], vectors["vectors_ngrams"]
    sums = np.zeros((len(keys), ngrams.shape[1]), np.float32)
    counts = add_ngrams(sums, keys, ngrams, vectors["min_n"], vectors["max_n"])
    return sums, 1 + counts.astype(np.float32)[:, None]


def _model_file(path: PathLike, saved: Saved) -> KilnFile | None:
    """The file of our model of that kind, or None if what was saved is no model."""
    if saved.kind not in ("Word2Vec", "FastText", "Doc2Vec"):
        return None
    with KilnFile(str(path), saved.kind, {}, {}).interpreting():
        state, vectors = saved.attributes, saved.attributes["wv"].attributes
        if not (keys := vectors["index_to_key"]):
            raise FormatError(f"{path} holds a {saved.kind} that has no vocabulary yet.")
        counts = np.asarray(vectors["expandos"]["count"][: len(keys)], np.int64)
        options, arrays = _options(state, counts), _weights(path, state, vectors)
        if "tree" in arrays and "output" in arrays and not arrays["output"].any():
            options["negative"] = 0  # fastText records a number that it did not use
        metadata: State = {
            "options": options,
            "chosen": ["alpha", "epochs", "min_alpha"],  # an update picks those that suit it
            "history": [],
            "pipeline": {"tokenizer": "whitespace", "phrase_passes": 0},
        }
        arrays |= pack_keys(keys) | pack_keys([], "rare_keys")
        arrays |= {"counts": counts, "rare_counts": counts[:0]}
        kind = "Word2Vec"
        if vectors.get("bucket"):
            kind, lengths = (
                "FastText",
                {"min_n": max(1, vectors["min_n"]), "max_n": vectors["max_n"]},
            )
            metadata["subwords"] = lengths
            options |= {**lengths, "bucket": vectors["bucket"]}
        if saved.kind == "Doc2Vec":
            kind = "Doc2Vec"
            _add_documents(path, state, metadata, arrays)
        return kiln_in_memory(kind, metadata, arrays, str(path))


def _options(state: State, counts: Any) -> State:
    most = state.get("max_final_vocab")
    return {
        "architecture": "skipgram" if state["sg"] else "cbow",
        "objective": "hierarchical" if state["hs"] else "negative",
        "window": min(max(1, int(state["window"])), MAX_WINDOW),  # PV-DBOW may have 0
        "min_count": int(np.ceil(state.get("min_count", 5))),
        "max_final_vocab": int(most) if most else None,
        "sample": sample_as_share(state.get("sample") or 0, counts),
        "ns_exponent": state.get("ns_exponent", 0.75),
        "cbow_mean": bool(state.get("cbow_mean", 1)),
        "seed": abs(state.get("seed") or 1),
        "alpha": max(state.get("alpha", 0.025), 1e-4),
        "min_alpha": 1e-4,
        **{name: int(state[name] or 0) for name in ("vector_size", "negative", "epochs")},
    }


def _weights(path: PathLike, state: State, vectors: State) -> Arrays:
    words = len(vectors["index_to_key"])
    arrays: State = {"vectors": vectors.get("vectors", vectors.get("vectors_vocab"))}
    if vectors.get("bucket"):
        sums, parts = _ngram_sums(vectors)
        arrays |= {"words": vectors["vectors_vocab"], "ngrams": vectors["vectors_ngrams"]}
        arrays["vectors"] = vectors.get("vectors", (arrays["words"] + sums) / parts)
    for used, theirs, ours, rows in [
        (state["negative"], "syn1neg", "output", words),
        (state["hs"], "syn1", "nodes", max(1, words - 1)),
    ]:
        if used and len(state.get(theirs, ())) < rows:
            raise FormatError(
                f"{path} lacks output weights ({theirs}) for some words, so it cannot train on. "
                "KeyedVectors.load opens its vectors."
            )
        if used:
            arrays[ours] = state[theirs][:rows]
    arrays = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
    if state["hs"]:
        codes = (vectors["expandos"].get(name, ()) for name in ("code", "point"))
        arrays["tree"] = state["tree"] if "tree" in state else trees.from_codes(*codes)
    if (
        not vectors.get("bucket")
        and (locks := np.asarray(vectors.get("vectors_lockf", 1)) == 0).any()
    ):
        arrays["frozen"] = np.resize(locks, words).astype(np.uint8)
    return arrays


def _add_documents(path: PathLike, state: State, metadata: State, arrays: Arrays) -> None:
    if state["hs"] or state.get("dm_concat") or not (state["sg"] or state.get("cbow_mean", 1)):
        raise FormatError(
            f"{path} is a Doc2Vec with hs=1, dm_concat=1 or dm_mean=0, which wordkiln.Doc2Vec does "
            "not have. Open it with wordkiln.compat.gensim.models.Doc2Vec.load."
        )
    documents, trains_words = state["dv"].attributes, not state["sg"] or bool(state["dbow_words"])
    # A column of ids with a gap gives floats. One that is not whole becomes its spelling.
    tags = [
        (int(float(tag)) if float(tag).is_integer() else str(tag))
        if isinstance(tag, float | np.floating)
        else tag
        for tag in documents["index_to_key"]
    ]
    arrays |= pack_keys(tags, "tags")
    arrays["documents"] = np.asarray(documents["vectors"], np.float32)
    if not trains_words:  # the input rows are still noise, and the output rows stand for the words
        arrays["vectors"] = arrays.pop("output")
    metadata["options"].update(
        architecture="dbow" if state["sg"] else "dm", train_words=trains_words
    )
    metadata["chosen"] = []  # inference goes by the epochs and the rate of training

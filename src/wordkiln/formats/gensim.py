"""gensim's saved objects, of any version, without gensim: their vectors, or all their state."""

import io
import pickle
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import FormatError, MissingFileError, OptionError, warn
from wordkiln.formats.keys import Key
from wordkiln.formats.pickles import Instance, Opaque, unpickled
from wordkiln.formats.stored import StoredVectors, Subwords
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.streams import damaged
from wordkiln.runtime.memory import Floats, require_memory

State = dict[str, Any]

#: Attributes that gensim derives from the others, or needs only while it runs.
UNUSED = {
    *("random", "cum_table", "neg_labels", "buckets_word", "mapfile_path"),
    *("load", "load_fasttext_format", "load_word2vec_format"),
    *("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads"),
}
_FINISHED = ("vectors_docs", "doctag_syn0", "vectors", "syn0")
_KEYS = ("index_to_key", "index2word", "index2entity")
# What older versions kept of the vectors, under names that gensim 4 has dropped.
_FORMER = {
    *(*_FINISHED, *_KEYS, "vocab", "doctags", "offset2doctag", "max_rawint", "count", "syn0norm"),
    *("vectors_norm", "vectors_docs_norm", "doctag_syn0norm", "hash2index", "num_ngram_vectors"),
    *("vectors_vocab", "vectors_ngrams", "syn0_vocab", "syn0_ngrams", "syn0_all", "ngrams"),
}
_LOCKS = {
    "syn0_lockf": ("wv", "vectors_lockf"),
    "vectors_lockf": ("wv", "vectors_lockf"),
    "vectors_vocab_lockf": ("wv", "vectors_vocab_lockf"),
    "vectors_ngrams_lockf": ("wv", "vectors_ngrams_lockf"),
    "vectors_docs_lockf": ("dv", "vectors_lockf"),
}


@dataclass(frozen=True)
class Saved:
    """An object as its class's name and its attributes, both as gensim 4 has them."""

    kind: str
    attributes: State
    is_foreign: bool = False  # whether another program wrote it
    needed: tuple[str, ...] = ()  # attributes that must not be left out of a file


# Vectors


def read_pickle(path: PathLike, data: bytes, documents: bool = False) -> StoredVectors:
    """The word vectors of a model or of keyed vectors, or the `documents` of a Doc2Vec."""
    with unpickled(path, data) as model:
        name = model.name
        chosen, of_documents = model.part("wv", "kv") or model, model.part("dv", "docvecs")
        if documents and not of_documents:
            raise OptionError(f"{path} holds a {name}, not a Doc2Vec. Leave out documents=True.")
        if of_documents and documents:
            chosen = of_documents
        elif of_documents and model.value("sg") and not model.value("dbow_words"):
            raise FormatError(
                f"{path} is a Doc2Vec that trained no word vectors (dm=0 without dbow_words), so "
                "they are random. documents=True gives the vectors of its documents."
            )
        return _stored(chosen, name)


def _stored(saved: Instance, owner: str) -> StoredVectors:
    keys, values, pending = _rows(saved, owner)
    matrix, counts = _floats(values), _expandos(saved, keys).get("count", np.zeros(0, object))
    has_counts = counts.shape == (len(keys),) and counts.dtype.kind in "iuf"
    used = slice(None) if None not in keys else np.array([key is not None for key in keys])
    return StoredVectors(
        [_key(saved.path, key) for key in keys if key is not None],  # None is a free slot
        matrix[used],
        counts[used].astype(np.int64) if has_counts else None,
        _subwords(saved, matrix.shape[1], pending),
    )


def _rows(saved: Instance, owner: str) -> tuple[list[Any], NDArray[Any], bool]:
    """The keys, their rows, and whether those have yet to be averaged with their n-grams'."""
    fields, path = saved.fields, saved.path
    if "Poincare" in owner:
        warn(f"{path} holds points of a hyperbolic space. Their cosines are not its distances.")
    if "offset2doctag" in fields:  # before gensim 4, integer tags were the first rows
        keys = [*range(min(fields["max_rawint"] + 1, fields["count"])), *fields["offset2doctag"]]
    else:
        listed: Any = next((saved.value(name) for name in _KEYS if name in fields), [])
        keys = listed.tolist() if isinstance(listed, np.ndarray) else list(listed)
    finished = saved.array(*_FINISHED)
    if (matrix := saved.array("vectors_vocab") if finished is None else finished) is None:
        raise FormatError(
            f"{path} is a pickle of a {owner}, which holds no trained word vectors of gensim's."
        )
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise damaged(path, "its vectors are no matrix")
    if len(matrix) != len(keys):
        raise damaged(path, f"it has {len(keys):,} keys and {len(matrix):,} vectors")
    return keys, matrix, finished is None


def _floats(values: NDArray[Any]) -> Floats:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32)


def _key(path: PathLike, key: Any) -> Key:
    if type(key) is str or type(key) is int:
        return key
    kind = getattr(key, "name", type(key).__name__)
    raise FormatError(f"{path} has a key of the type {kind}. Keys must be strings or integers.")


def _expandos(saved: Instance, keys: list[Any]) -> dict[str, NDArray[Any]]:
    """An array for each attribute of the keys. Before gensim 4, each key had an object."""
    if not isinstance(entries := saved.value("vocab"), dict) or not entries:
        return {name: np.asarray(a) for name, a in (saved.value("expandos") or {}).items()}
    states = [getattr(entries.get(key), "attributes", None) or {} for key in keys]
    columns = {}
    for name in sorted({name for state in states for name in state} - {"index"}):
        values = [state.get(name) for state in states]
        are_numbers = set(map(type, values)) <= {int, float}
        columns[name] = np.array(values) if are_numbers else np.fromiter(values, object)
    return columns


def _subwords(saved: Instance, width: int, pending: bool) -> Subwords | None:
    if saved.value("bucket") == 0 or not saved.has("vectors_ngrams", "syn0_ngrams", "syn0_all"):
        return None
    if not saved.value("compatible_hash"):
        if pending:
            raise FormatError(
                f"{saved.path} has no finished word vectors, and hashes n-grams as gensim did "
                "before 3.7. Open it with the gensim that wrote it, and call save_word2vec_format."
            )
        warn(
            f"{saved.path} hashes n-grams as gensim did before 3.7, unlike fastText. Its known "
            "words are read, and unknown words get no vector."
        )
        return None
    ngrams = saved.array("vectors_ngrams")
    buckets, min_n, max_n = (int(saved.value(name)) for name in ("bucket", "min_n", "max_n"))
    if ngrams is not None and (kept := saved.value("hash2index")):
        require_memory(4 * buckets * width, f"The n-grams of {saved.path}", "Use a larger machine.")
        ngrams = all_buckets(ngrams, buckets, kept)
    are_lengths = min_n in range(2**31) and max_n in range(2**31)
    if ngrams is None or ngrams.shape != (buckets, width) or not are_lengths:
        raise damaged(saved.path, "its n-grams do not match its words")
    return Subwords(_floats(ngrams), min_n, max_n, pending)


def all_buckets(rows: NDArray[Any], buckets: int, kept: dict[int, int]) -> NDArray[Any]:
    """A row for each bucket. gensim 3.7 kept only the rows of those that a known word uses."""
    matrix = np.zeros((buckets, rows.shape[1]), rows.dtype)
    matrix[list(kept)] = rows[list(kept.values())]
    return matrix


# Whole objects


def read_gensim(path: PathLike, data: bytes, mapped: bool = False) -> Saved:
    """A model, keyed vectors, phrases or a translation matrix."""
    with unpickled(path, data, mapped) as root:
        if root.has("phrasegrams", "min_reduce"):
            return _phrases(root)
        if root.has("translation_matrix"):
            return Saved(root.name.rpartition(".")[2], _attributes(root), True)
        if root.has("negative") and root.has("sg"):
            return _model(root)
        return _vectors(root.part("wv", "kv") or root, root.name)


def _attributes(saved: Instance, apart: Collection[str] = ()) -> State:
    state, lost = {}, []
    for name in [*saved.fields, *saved.fields.get("__numpys", ())]:
        if name in UNUSED or name in apart or name in ("callbacks", "hashfxn"):
            continue
        try:
            value = saved.value(name)
        except MissingFileError as error:
            warn(f"{error} Without it, the model cannot be trained further.")
            continue
        if not isinstance(value, Opaque):
            state[name] = value
        elif value.name.endswith("KeyedVectors") and (part := saved.part(name)):
            state[name] = _vectors(part, part.name)
        else:
            lost.append(name)
    if lost:
        warn(f"Attributes of {saved.path} are code, and were left out: {', '.join(lost)}.")
    return state


def _vectors(saved: Instance, owner: str, alone: bool = True) -> Saved:
    keys, matrix, pending = _rows(saved, owner)
    state = _attributes(saved, {*_FORMER, "expandos"}) if alone else {}
    state |= {"index_to_key": keys, "expandos": _expandos(saved, keys)}
    state["vectors_vocab" if pending else "vectors"] = matrix
    if not saved.has("vectors_vocab", "syn0_vocab", "syn0_all"):
        return Saved("KeyedVectors", state, True)
    subwords = _subwords(saved, matrix.shape[1], pending)
    state["vectors_ngrams"] = subwords.ngrams if subwords else np.zeros_like(_floats(matrix[:0]))
    state["bucket"] = len(state["vectors_ngrams"])
    if subwords and not pending and (own := saved.array("vectors_vocab")) is not None:
        state["vectors_vocab"] = own
    return Saved("FastTextKeyedVectors", state, True)


def _model(root: Instance) -> Saved:
    words, documents = root.part("wv"), root.part("dv", "docvecs")
    state = _attributes(root, {"wv", "dv", "docvecs", "vocabulary", "trainables", *_FORMER})
    for part in filter(None, map(root.part, ("vocabulary", "trainables"))):  # gensim 3.3 to 3.8
        state |= _attributes(part, ("bucket", "compatible_hash"))
    state["wv"] = _vectors(words or root, root.name, alone=bool(words))
    if documents:
        state["dv"] = _vectors(documents, root.name)
    for former, (owner, name) in _LOCKS.items():
        if (locks := state.pop(former, None)) is not None and (locks != 1).any():
            state[owner].attributes[name] = locks if locks.ndim == 1 else locks[:, 0]
    state.setdefault("epochs", state.pop("iter", 5))
    state.setdefault("corpus_total_words", None)
    kind = (
        "Doc2Vec" if documents else "Word2Vec" if state["wv"].kind == "KeyedVectors" else "FastText"
    )
    return Saved(kind, state, True)


def _phrases(root: Instance) -> Saved:
    def text(value: Any) -> Any:
        return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value

    state, scoring = _attributes(root, ("scoring",)), root.value("scoring") or "default"
    state["scoring"] = (
        ":".join(scoring.name.rsplit(".", 1)) if isinstance(scoring, Opaque) else scoring
    )
    state["delimiter"] = delimiter = text(state["delimiter"])
    connectors = state.pop("common_terms", None) or state.get("connector_words", ())
    state["connector_words"] = frozenset(map(text, connectors))
    if "vocab" in state:
        state.setdefault("corpus_word_count", 0)
        state["vocab"] = {text(key): count for key, count in state["vocab"].items()}
        return Saved("Phrases", state, True)
    phrases = {}  # gensim 3 had tuples of words for keys, and at first (count, score) for values
    for key, score in state["phrasegrams"].items():
        phrase = delimiter.join(map(text, key)) if isinstance(key, tuple) else key
        phrases[phrase] = score[1] if isinstance(score, tuple) else score
    return Saved("FrozenPhrases", {**state, "phrasegrams": phrases}, True)


# Writing


class _Pickler(pickle.Pickler):
    """NumPy 2's own pickles name modules that NumPy 1 lacks."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return type(value.item()), (value.item(),)
        if not isinstance(value, np.ndarray):
            return NotImplemented
        if value.dtype == object:
            return np.fromiter, (value.tolist(), "O")
        return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))


def write_vectors(
    path: PathLike, state: State, separately: Collection[str] | None = None, most: int = 10485760
) -> None:
    """A file that gensim 4's `KeyedVectors.load` opens. As gensim does, this puts the arrays of
    `most` numbers or more, or else those that are named, into .npy files beside it."""
    keys, matrix = state["index_to_key"], state["vectors"]
    index = {key: row for row, key in enumerate(keys) if key is not None}
    usual: State = {"next_index": 0, "norms": None, "expandos": {}, "mapfile_path": None}
    state = {**usual, "key_to_index": index, **state, "vector_size": matrix.shape[1]}
    kind = b"keyedvectors\nKeyedVectors"
    if "bucket" in state:
        kind, state["compatible_hash"] = b"fasttext\nFastTextKeyedVectors", True
        state.setdefault("buckets_word", None)
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    sizes = {name: array.size for name, array in arrays.items() if not array.dtype.hasobject}
    large = [name for name in sizes if sizes[name] >= most]
    apart = large if separately is None else [name for name in sizes if name in separately]
    for name in apart:
        with replacing(f"{path}.{name}.npy") as draft, draft.open("wb") as file:
            np.save(file, state.pop(name))
    state |= {"__numpys": apart, "__scipys": [], "__ignoreds": [], "__recursive_saveloads": []}
    _Pickler(body := io.BytesIO(), 3).dump(state)
    with replacing(path) as draft, draft.open("wb") as file:
        # Make an instance of the class, and give it the state, which lacks its own header and end.
        file.writelines([b"\x80\3cgensim.models.%s\n)\x81" % kind, body.getbuffer()[2:-1], b"b."])

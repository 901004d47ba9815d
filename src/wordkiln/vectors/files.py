"""Tables to and from files of every format."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.tokenizers import Tokenizer
from wordkiln.errors import FormatError, OptionError, OptionTypeError, warn
from wordkiln.formats import fasttext, gensim, glove, pickles
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import (
    Arrays,
    KilnFile,
    kiln_from_bytes,
    looks_like_kiln,
    narrowed,
    read_kiln,
    write_kiln,
)
from wordkiln.formats.layout import SAMPLE_BYTES, sniff
from wordkiln.formats.model2vec import read_static_model
from wordkiln.formats.quantized import pack_rows, unpack_rows
from wordkiln.formats.stored import StoredVectors
from wordkiln.formats.word2vec import read_rows
from wordkiln.formats.writers import write_rows
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import damaged, reading
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import memory_errors
from wordkiln.vectors.checks import key_list
from wordkiln.vectors.ngrams import add_ngrams
from wordkiln.vectors.table import Ngrams, Table

Wanted = Callable[[Key], bool]

_BAD_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Request:
    """The options of `KeyedVectors.load`."""

    limit: int | None = None
    wanted: Wanted | None = None
    mmap: bool | None = None
    binary: bool | None = None
    documents: bool = False
    tokenizer: Tokenizer | None = None


def wanted_keys(keys: Collection[Key] | Wanted | None) -> Wanted | None:
    wanted = set(key_list("keys", keys)).__contains__ if isinstance(keys, Iterable) else keys
    if wanted is not None and not callable(wanted):
        raise OptionTypeError(f"keys must be a list of keys or a function, not {keys!r}.")
    return wanted


def load_table(path: PathLike, request: Request) -> Table:
    _check_path(path)
    with memory_errors(f"read {path}", "Load a part with limit=, or map a kiln file."):
        if (folder := Path(path).expanduser()).is_dir():
            stored, tokenizer = read_static_model(folder)
            table = _selected(table_from_stored(path, stored), request)
            return replace(table, pipeline=Pipeline(request.tokenizer or tokenizer))
        with reading(path) as stream:
            sample = stream.read(SAMPLE_BYTES)
            if looks_like_kiln(sample):
                is_plain = type(stream) is BufferedReader and stream.seekable()
                content = None if is_plain else sample + stream.read()
                return _load_kiln(path, content, request)
            if sample.startswith(b"\x93NUMPY"):
                return load_table(_owner_of_array(path), request)
            if request.mmap:
                warn(f"{path} is read, since only a kiln file can be mapped. Save it as one.")
            table = _load_other(path, stream, sample, request)
        return replace(table, pipeline=Pipeline(request.tokenizer)) if request.tokenizer else table


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise OptionTypeError(f"path must be a file's name, not {path!r:.80}.")


def _owner_of_array(path: PathLike) -> str:
    """The gensim file that has the keys of this matrix."""
    owner = re.fullmatch(r"(.+?)(\.wv)?\.(vectors(_vocab|_ngrams)?|syn0)\.npy", str(path))
    if not owner:
        raise FormatError(f"{path} has no keys. Use KeyedVectors(keys, numpy.load(path)).")
    return owner[1]


def _load_kiln(path: PathLike, content: bytes | None, request: Request) -> Table:
    file = read_kiln(path, request.mmap) if content is None else kiln_from_bytes(content, str(path))
    if request.documents:
        if file.kind != "Doc2Vec":
            raise OptionError(f"{path} holds no documents. Leave out documents=True.")
        tags = unpack_keys(file, "tags")
        return _selected(Table(tags, file.array("documents", np.float32, len(tags), None)), request)
    return _selected(table_from_kiln(replace(file, tokenizer=request.tokenizer)), request)


def _load_other(path: PathLike, stream: BufferedIOBase, sample: bytes, request: Request) -> Table:
    if pickles.looks_like_pickle(sample):
        stored = gensim.read_pickle(path, sample + stream.read(), request.documents)
    elif request.documents:
        raise OptionError(f"{path} is no Doc2Vec of gensim's. Leave out documents=True.")
    elif fasttext.looks_like_fasttext(sample):
        stored = fasttext.read_fasttext(path, stream, sample)
    elif not _has_rows(path, sample) and (vocabulary := glove.vocabulary_beside(path)):
        stored = glove.read_glove(path, sample + stream.read(), vocabulary)
    else:
        stored = read_rows(path, stream, sample, request.limit, request.wanted, request.binary)
        return _checked(path, Table(stored.keys, stored.matrix))
    return _checked(path, _selected(table_from_stored(path, stored), request))


def _has_rows(path: PathLike, sample: bytes) -> bool:
    """Tell whether the first bytes of a file are text or word2vec's binary format."""
    with suppress(FormatError):
        sniff(path, sample)
        return True
    return not re.search(rb"[\0-\x08]", sample)


def table_from_stored(path: PathLike, stored: StoredVectors) -> Table:
    """Check another tool's vectors and add their n-grams, changing their matrix in place."""
    matrix, parts = stored.matrix, stored.subwords
    for numbers in (matrix, parts.ngrams) if parts else (matrix,):
        if numbers.size and not (np.isfinite(numbers.min()) and np.isfinite(numbers.max())):
            raise damaged(path, "it holds NaN or infinity")
    if parts and parts.pending:
        words = [0 if key == parts.bare_key else key for key in stored.keys]  # 0 has no n-grams
        counts = add_ngrams(matrix, words, parts.ngrams, parts.min_n, parts.max_n)
        matrix *= (1 / (counts + 1)).astype(np.float32)[:, None]
    ngrams = Ngrams(parts.ngrams, parts.min_n, parts.max_n) if parts else None
    return Table(stored.keys, matrix, None, stored.counts, ngrams)


def _selected(table: Table, request: Request) -> Table:
    keys, wanted = table.keys[: request.limit], request.wanted
    if wanted:
        return table.subset([row for row, key in enumerate(keys) if wanted(key)])
    if len(keys) == len(table.keys):
        return table
    return table.subset(slice(len(keys)) if request.mmap else range(len(keys)))  # a view or a copy


def _checked(path: PathLike, table: Table) -> Table:
    """Warn of keys that repeat or are not UTF-8, and keep the first row of each key."""
    keys = table.keys
    try:
        "".join(keys).encode()  # type: ignore[arg-type]
    except (TypeError, UnicodeEncodeError):
        if bad := [row for row, key in enumerate(keys) if _BAD_BYTE.search(str(key))]:
            warn(
                f"{path}, row {bad[0] + 1}: the key {keys[bad[0]]!r} is not valid UTF-8 "
                f"({len(bad):,} in all). Such keys keep their bytes, as surrogate escapes."
            )
    with suppress(FormatError):
        table.index  # noqa: B018 (it refuses a key that repeats, and every query needs it)
        return table
    first: dict[Key, int] = {}
    repeats = [row for row, key in enumerate(keys) if first.setdefault(key, row) != row]
    warn(
        f"{path}, row {repeats[0] + 1}: {keys[repeats[0]]!r} is a duplicate key ({len(repeats):,} "
        "in all). The first row of each key is kept."
    )
    return table.subset(list(first.values()))


def table_from_kiln(file: KilnFile) -> Table:
    """The vectors of a file of ours, which may hold a whole model."""
    if file.arrays.keys().isdisjoint(["vectors", "vectors.codes"]) and file.kind != "KeyedVectors":
        raise FormatError(
            f"{file.path} holds a {file.kind}, which has no word vectors. wordkiln.load opens it."
        )
    keys = unpack_keys(file)
    matrix, grid = unpack_rows(file, "vectors", len(keys))
    if not matrix.shape[1]:
        raise file.damaged("its vectors have no dimensions")
    counts = file.integers("counts", len(keys)) if "counts" in file.arrays else None
    ngrams = None
    if (entry := file.metadata.get("subwords")) is not None:
        with file.interpreting():
            min_n, max_n = (Whole(0)(name, entry[name]) for name in ("min_n", "max_n"))
        rows, ngram_grid = unpack_rows(file, "ngrams", None, matrix.shape[1])
        ngrams = Ngrams(rows, min_n, max_n, ngram_grid)
    return Table(keys, matrix, Pipeline.from_file(file), counts, ngrams, grid)


def table_to_kiln(table: Table) -> tuple[dict[str, Any], Arrays]:
    """The metadata and the arrays of a file of the kind "KeyedVectors"."""
    metadata: dict[str, Any] = {}
    is_small = table.grid is not None
    arrays = pack_keys(table.keys, small=is_small) | _rows("vectors", table)
    if table.counts is not None:
        arrays["counts"] = narrowed(table.counts) if is_small else table.counts
    if table.pipeline:
        metadata, pipeline_arrays = table.pipeline.contents()
        arrays |= pipeline_arrays
    if table.ngrams:
        metadata["subwords"] = {"min_n": table.ngrams.min_n, "max_n": table.ngrams.max_n}
        arrays |= _rows("ngrams", table.ngrams)
    return metadata, arrays


def _rows(name: str, owner: Table | Ngrams) -> Arrays:
    return pack_rows(name, owner.matrix, owner.grid) if owner.grid else {name: owner.matrix}


def _gensim_state(table: Table) -> dict[str, Any]:
    state: dict[str, Any] = {"index_to_key": table.keys, "vectors": table.matrix}
    state["expandos"] = {} if table.counts is None else {"count": table.counts}
    if ngrams := table.ngrams:
        # gensim computes the vectors anew, as the means of a word's own row and its n-grams' rows.
        sums = np.zeros_like(table.matrix)
        parts = 1 + add_ngrams(sums, table.keys, ngrams.matrix, ngrams.min_n, ngrams.max_n)
        state["vectors_vocab"] = table.matrix * parts[:, None].astype(np.float32) - sums
        state.update(vectors_ngrams=ngrams.matrix, bucket=len(ngrams.matrix))
        state.update(min_n=ngrams.min_n, max_n=ngrams.max_n)
    return state


def save_table(table: Table, path: PathLike, format: str | None) -> None:
    _check_path(path)
    chosen = saved_format(path, format)
    if format is None and chosen.startswith("word2vec"):
        # Programs save under such names, and count on getting their tokenizer and n-grams back.
        warn(f'{path} is written as a kiln file. For other tools, pass format="{chosen}".')
        chosen = "kiln"
    if chosen == "kiln":
        write_kiln(path, "KeyedVectors", *table_to_kiln(table))
        return
    if chosen == "gensim":
        gensim.write_vectors(path, _gensim_state(table))
        return
    write_rows(path, table.keys, table.matrix, chosen)
    if table.ngrams:
        warn(f"{path} holds only the known words. A .kiln file keeps the n-grams too.")

"""fastText's .bin and quantized .ftz: arguments, a dictionary, and two matrices.

The input matrix has a row for each word and then for each bucket of n-grams.
"""

import math
import struct
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from io import BufferedIOBase
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wordkiln.errors import FormatError, LimitError
from wordkiln.formats.keys import Key
from wordkiln.formats.stored import StoredVectors, Subwords
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import damaged
from wordkiln.limits import MAX_TOKEN_BYTES, MAX_VECTOR_SIZE
from wordkiln.runtime.memory import Floats, require_memory

MAGIC = struct.pack("<i", 793712314)
END, LABEL_PREFIX = "</s>", "__label__"  # END is the word that fastText adds to each line
LOSSES = {"hs": 1, "ns": 2, "softmax": 3, "ova": 4}
MODELS = {"cbow": 1, "skipgram": 2, "supervised": 3}
CENTROIDS = 256  # for each part of a quantized row

_ARGUMENTS = "<12id"
_BLOCK_BYTES = 1 << 22


class Arguments(NamedTuple):
    """In the file's order, with fastText's defaults."""

    dim: int = 100
    ws: int = 5
    epoch: int = 5
    min_count: int = 5
    neg: int = 5
    word_ngrams: int = 1
    loss: int = LOSSES["ns"]
    model: int = MODELS["skipgram"]
    bucket: int = 2_000_000
    minn: int = 3
    maxn: int = 6
    lr_update_rate: int = 100
    t: float = 1e-4


class ProductCodes(NamedTuple):
    """A quantized matrix. Each row is cut into parts, and a code names each part's centroid."""

    codes: NDArray[np.uint8]  # a column for each part
    centroids: Floats  # as wide as the matrix: the parts' centroids lie side by side
    part_width: int  # the last part may be narrower
    norms: "ProductCodes | None" = None  # one column, by which the rows are multiplied

    def decoded(self) -> Floats:
        matrix = np.empty((len(self.codes), self.centroids.shape[1]), np.float32)
        for codes, columns in zip(self.codes.T, self.parts(), strict=True):
            matrix[:, columns] = self.centroids[codes, columns]
        if self.norms:
            with np.errstate(all="ignore"):
                matrix *= self.norms.decoded()
        return matrix

    def parts(self) -> list[slice]:
        starts = range(0, self.centroids.shape[1], self.part_width)
        return [slice(start, start + self.part_width) for start in starts]

    def rows(self, chosen: NDArray[Any]) -> "ProductCodes":
        return self._replace(codes=self.codes[chosen], norms=self.norms and self.norms.rows(chosen))


@dataclass(frozen=True, eq=False)
class FastTextModel:
    """All of a file. Words may repeat, and numbers may be infinite."""

    arguments: Arguments
    words: list[str]
    counts: NDArray[np.int64]
    n_tokens: int
    inputs: Floats  # a word's own row, not yet averaged with those of its n-grams
    outputs: Floats | None  # a row for each word, or for each label of a classifier
    labels: tuple[tuple[str, int], ...] = ()  # with their prefix, and their counts
    kept_buckets: NDArray[np.int32] | None = None  # those that have rows, rising; None for all
    version: int | None = 12  # None before May 2017
    is_quantized: bool = False
    #: Whether a bucket without a row is left out of a mean. If not, its row is zeros.
    is_pruned: bool = False
    input_codes: ProductCodes | None = None  # of which the matrices are the decoded form
    output_codes: ProductCodes | None = None

    def every_input(self) -> Iterator[Floats]:
        """The input matrix as the file has it, in blocks."""
        if self.kept_buckets is None or self.is_pruned:
            yield self.inputs
        else:
            yield self.inputs[: (words := len(self.words))]
            yield from with_zero_rows(self.inputs[words:], self.kept_buckets, self.arguments.bucket)


def with_zero_rows(rows: NDArray[Any], buckets: NDArray[np.int32], total: int) -> Iterator[Any]:
    """A row for each of `total` buckets, in blocks, given the rows of some."""
    step = 1 + _BLOCK_BYTES // (4 * rows.shape[1])
    for start in range(0, total, step):
        block = np.zeros((min(step, total - start), rows.shape[1]), rows.dtype)
        some = slice(*np.searchsorted(buckets, [start, start + len(block)]))
        block[buckets[some] - start] = rows[some]
        yield block


def looks_like_fasttext(start: bytes) -> bool:
    """Files from before May 2017 have no magic number, so their options must look right."""
    if start.startswith(MAGIC) or len(start) < 68:
        return start.startswith(MAGIC)
    *values, entries, words, labels = struct.unpack_from(_ARGUMENTS + "3i", start)
    found = Arguments(*values)
    are_known = found.loss in (1, 2, 3) and found.model in MODELS.values()
    return bool(0 < found.dim <= MAX_VECTOR_SIZE and are_known and entries == words + labels)


def holds_classifier(start: bytes) -> bool:
    if len(start) < 68 or not looks_like_fasttext(start):
        return False
    found = Arguments(*struct.unpack_from(_ARGUMENTS, start, 8 * start.startswith(MAGIC)))
    return found.model == MODELS["supervised"]


class _Cursor:
    def __init__(self, path: PathLike, stream: BufferedIOBase, data: bytes) -> None:
        self.path, self.stream, self.data, self.at = path, stream, data, 0

    def _fill(self, size: int) -> None:
        if len(self.data) - self.at < size:
            self.data, self.at = self.data[self.at :] + self.stream.read(_BLOCK_BYTES), 0

    def unpack(self, layout: str) -> tuple[Any, ...]:
        self._fill(size := struct.calcsize(layout))
        self.at += size
        if self.at > len(self.data):
            raise damaged(self.path, "it is cut short")
        return struct.unpack_from(layout, self.data, self.at - size)

    def word(self) -> str:
        self._fill(MAX_TOKEN_BYTES + 1)
        start, self.at = self.at, self.data.find(0, self.at) + 1
        if not self.at:
            raise damaged(self.path, "it is cut short in its dictionary")
        return self.data[start : self.at - 1].decode("utf-8", "surrogateescape")

    def array(self, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        if min(shape) < 0:
            raise damaged(self.path, "its sizes are impossible")
        size = math.prod(shape) * np.dtype(dtype).itemsize
        require_memory(size, f"{self.path}", "Load its .vec file instead.")
        array = np.empty(shape, dtype)
        content = array.reshape(-1).view(np.uint8)
        held = np.frombuffer(self.data, np.uint8)[self.at : self.at + size]
        content[: (filled := len(held))] = held
        self.at += filled
        while filled < size:
            filled += (added := self.stream.readinto(content[filled : filled + _BLOCK_BYTES].data))
            if not added:
                raise damaged(self.path, "it is cut short")
        return array

    def matrix(
        self, is_quantized: bool, lengths: Container[int], width: int
    ) -> tuple[Floats, ProductCodes | None]:
        has_norms = is_quantized and self.unpack("<?")[0]
        rows, columns = self.unpack("<2q")
        if columns != width or rows not in lengths:
            raise damaged(self.path, "its matrix does not match its dictionary")
        if not is_quantized:
            return self.array(np.float32, rows, width), None
        codes = self._with_centroids(self.array(np.uint8, *self.unpack("<i")), rows, width)
        if has_norms:
            codes = codes._replace(norms=self._with_centroids(self.array(np.uint8, rows), rows, 1))
        require_memory(4 * rows * width, f"{self.path}", "Quantized rows are float32 in memory.")
        return codes.decoded(), codes

    def _with_centroids(self, codes: NDArray[np.uint8], rows: int, width: int) -> ProductCodes:
        columns, parts, part_width, _ = self.unpack("<4i")
        fits = columns == width and part_width > 0 and parts == -(-width // part_width)
        if not fits or len(codes) != rows * parts:
            raise damaged(self.path, "its quantized matrix has impossible sizes")
        widths = (min(part_width, width - first) for first in range(0, width, part_width))
        centroids = np.hstack([self.array(np.float32, CENTROIDS, each) for each in widths])
        return ProductCodes(codes.reshape(rows, parts), centroids, part_width)


def _read_dictionary(cursor: _Cursor, entries: int) -> tuple[list[str], NDArray[np.int64]]:
    names, counts = [], []
    for _ in range(entries):
        names.append(cursor.word())
        counts.append(cursor.unpack("<qx")[0])
    return names, np.array(counts, np.int64)


def read_model(
    path: PathLike, stream: BufferedIOBase, sample: bytes, *, with_outputs: bool = True
) -> FastTextModel:
    """`sample` is what has been read of `stream` already: at least its first four bytes."""
    cursor = _Cursor(path, stream, sample)
    version = cursor.unpack("<4xi")[0] if sample.startswith(MAGIC) else None
    if version not in (None, 11, 12):
        raise FormatError(f"{path} has fastText's format version {version}; 11 and 12 can be read.")
    found = Arguments(*cursor.unpack(_ARGUMENTS))
    is_classifier = found.model == MODELS["supervised"]
    if is_classifier and version != 12:  # fastText itself ignores their character n-grams
        found = found._replace(maxn=0)
    entries, words, _, n_tokens = cursor.unpack("<3iq")
    n_kept = cursor.unpack("<q")[0] if version else -1
    are_possible = 0 <= words <= entries and 0 < found.dim <= MAX_VECTOR_SIZE
    if not are_possible or found.bucket < max(0, n_kept):
        raise damaged(path, "its sizes are impossible")
    names, counts = _read_dictionary(cursor, entries)
    kept = cursor.array(np.int32, max(0, n_kept), 2)  # a bucket, and its place after the words
    is_quantized = bool(version and cursor.unpack("<?")[0])

    lengths = {words + (found.bucket if n_kept < 0 else n_kept)}
    if n_kept < 0 and found.maxn < max(found.minn, 1) and not is_classifier:
        lengths.add(words)  # some tools write no rows for buckets that nothing uses
    inputs, input_codes = cursor.matrix(is_quantized, lengths, found.dim)
    outputs = output_codes = None
    labels = tuple(zip(names[words:], counts[words:].tolist(), strict=True))
    if with_outputs:
        has_codes = bool(version and cursor.unpack("<?")[0]) and is_quantized
        lengths = {len(labels) if is_classifier else words}
        outputs, output_codes = cursor.matrix(has_codes, lengths, found.dim)
    model = FastTextModel(
        found, names[:words], counts[:words], n_tokens, inputs, outputs, labels, None, version
    )
    model = replace(
        model, is_quantized=is_quantized, input_codes=input_codes, output_codes=output_codes
    )
    if n_kept < 0:
        return model
    buckets, places = kept[np.argsort(kept[:, 0])].T
    if (np.diff(buckets, prepend=-1, append=found.bucket) <= 0).any() or not np.array_equal(
        np.sort(places), np.arange(n_kept)
    ):
        raise damaged(path, "its list of kept n-grams is impossible")
    inputs[words:] = inputs[words + places]
    input_codes = input_codes and input_codes.rows(np.append(np.arange(words), words + places))
    return replace(model, kept_buckets=buckets.copy(), is_pruned=True, input_codes=input_codes)


def read_fasttext(path: PathLike, stream: BufferedIOBase, sample: bytes) -> StoredVectors:
    """The words' own rows, which their n-grams have yet to be averaged with."""
    model = read_model(path, stream, sample, with_outputs=False)
    found, words = model.arguments, len(model.words)
    if model.is_quantized:
        raise FormatError(
            f"{path} is a quantized fastText model. Use wordkiln.load({str(path)!r}).wv."
        )
    keys: list[Key] = list(model.words)
    if not found.bucket or found.maxn < max(found.minn, 1):
        return StoredVectors(keys, model.inputs[:words].copy(), model.counts)
    bare_key = END if model.version else None
    subwords = Subwords(model.inputs[words:], max(found.minn, 1), found.maxn, bare_key=bare_key)
    return StoredVectors(keys, model.inputs[:words], model.counts, subwords)


def write_model(
    stream: BufferedIOBase, model: FastTextModel, more_inputs: Iterable[Floats] = ()
) -> None:
    """A .bin of version 12 or, if the model has codes, a .ftz.

    Rows of buckets that `model.inputs` lacks can follow in blocks.
    """
    assert model.outputs is not None and (model.input_codes or not model.is_pruned)
    found, words, labels = model.arguments, len(model.words), len(model.labels)
    kept = model.kept_buckets if model.is_pruned else None
    stream.write(MAGIC + struct.pack("<i", 12) + struct.pack(_ARGUMENTS, *found))
    n_kept = -1 if kept is None else len(kept)
    stream.write(struct.pack("<3i2q", words + labels, words, labels, model.n_tokens, n_kept))
    entries = [*zip(model.words, model.counts.tolist(), strict=True), *model.labels]
    for number, (name, count) in enumerate(entries):
        stream.write(name.encode("utf-8", "surrogateescape"))
        stream.write(struct.pack("<xq?", count, number >= words))
    if kept is not None:
        stream.write(np.column_stack([kept, np.arange(n_kept)]).astype("<i4").tobytes())
    if codes := model.input_codes:
        _write_codes(stream, codes if model.is_pruned else _for_every_bucket(codes, model))
    else:
        blocks = chain(model.every_input(), more_inputs)
        _write_matrix(stream, blocks, words + found.bucket, found.dim)
    if model.output_codes:
        _write_codes(stream, model.output_codes)
    else:
        _write_matrix(stream, [model.outputs], len(model.outputs), found.dim)


def _write_matrix(stream: BufferedIOBase, blocks: Iterable[Floats], rows: int, width: int) -> None:
    stream.write(struct.pack("<?2q", False, rows, width))
    step = 1 + _BLOCK_BYTES // (4 * width)
    for block in blocks:
        for start in range(0, len(block), step):
            stream.write(block[start : start + step].astype("<f4", copy=False).tobytes())


def _for_every_bucket(matrix: ProductCodes, model: FastTextModel) -> ProductCodes:
    """Buckets without rows get code 0, whose centroids must be zeros."""
    if model.kept_buckets is None:
        return matrix
    words, buckets = len(model.words), model.arguments.bucket
    filled = with_zero_rows(matrix.codes[words:], model.kept_buckets, buckets)
    norms = matrix.norms and _for_every_bucket(matrix.norms, model)
    return matrix._replace(codes=np.concatenate([matrix.codes[:words], *filled]), norms=norms)


def _write_codes(stream: BufferedIOBase, matrix: ProductCodes) -> None:
    if matrix.codes.size >= 2**31:
        raise LimitError("A .ftz holds at most 2 GB of codes. Quantize with a cutoff.")
    sizes = len(matrix.codes), matrix.centroids.shape[1], matrix.codes.size
    stream.write(struct.pack("<2?2qi", True, bool(matrix.norms), *sizes))
    for each in filter(None, (matrix, matrix.norms)):
        parts = [each.centroids[:, columns] for columns in each.parts()]
        layout = each.centroids.shape[1], len(parts), each.part_width, parts[-1].shape[1]
        stream.write(each.codes.tobytes() + struct.pack("<4i", *layout))
        stream.writelines(part.astype("<f4").tobytes() for part in parts)

"""Vectors by key, and the queries on them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordkiln.data.sources.batches import batches_of
from wordkiln.data.sources.texts import Source
from wordkiln.data.tokenizers import Tokenizer, checked_tokenizer
from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call, public
from wordkiln.limits import MAX_WORKERS
from wordkiln.runtime.checks import Whole, flag
from wordkiln.runtime.memory import Floats, memory_errors
from wordkiln.vectors import files, queries, search, transforms, words
from wordkiln.vectors.approximate import ApproximateIndex, build_index
from wordkiln.vectors.checks import Term, Terms, checked_rows, is_key, key_list
from wordkiln.vectors.copies import KeyDict, KeyList
from wordkiln.vectors.queries import Keys, Neighbours
from wordkiln.vectors.table import Table
from wordkiln.vectors.texts import Embedder
from wordkiln.vectors.transport import word_movers_distance

_FEWER = "Give fewer at a time."
_A_PART = "Load them with mmap=True, or a part with limit=."


@public()
class KeyedVectors(Pickled):
    """One float32 vector for each key, a string or an integer. The vectors never change.

    `vectors` has a row for each of `keys`, and is copied.
    """

    _key_list: KeyList | None = None
    _key_dict: KeyDict | None = None
    _count_dict: KeyDict | None = None

    def __init__(self, keys: Iterable[Key], vectors: ArrayLike) -> None:
        self._table = Table(*checked_rows(keys, vectors))

    def _rebuilding_call(self) -> Call:
        return loader_call("KeyedVectors", *files.table_to_kiln(self._table), self._table.pipeline)

    def __copy__(self) -> Self:
        return self

    # Files

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        limit: int | None = None,
        keys: Collection[Key] | Callable[[Key], bool] | None = None,
        mmap: bool | None = None,
        binary: bool | None = None,
        documents: bool = False,
        tokenizer: Tokenizer | None = None,
    ) -> KeyedVectors:
        """Open a file of wordkiln, word2vec, GloVe, fastText or gensim. Its content tells which.

        Args:
            path: The file. It may be compressed, or in a zip or tar archive. Or the folder of a
                static model, as model2vec saves it.
            limit: Read only this many first rows.
            keys: Of those, keep the keys that this lists, or for which it returns true.
            mmap: Whether to map a kiln file. By default one of up to 1 GiB is read.
            binary: Whether the rows of a word2vec file are binary or text.
            documents: Read the document vectors of a Doc2Vec, ours or gensim's, and not its words.
            tokenizer: What `embed` cuts strings with, in place of the file's own.
        """
        request = files.Request(
            None if limit is None else Whole(1)("limit", limit),
            files.wanted_keys(keys),
            None if mmap is None else flag("mmap", mmap),
            None if binary is None else flag("binary", binary),
            flag("documents", documents),
            None if tokenizer is None else checked_tokenizer(tokenizer),
        )
        return keyed(files.load_table(path, request))

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write "kiln" (our own format), "word2vec-text", "word2vec-binary", "glove" or "gensim".

        By default it is a kiln file, or gensim's if the name ends with .kv. A further .gz, .bz2,
        .xz or .zst compresses it.
        """
        files.save_table(self._table, path, format)

    # Contents

    @property
    def vectors(self) -> Floats:
        """The matrix, read-only. Row i belongs to `index_to_key[i]`."""
        return self._table.matrix

    @property
    def vector_size(self) -> int:
        return self._table.width

    @property
    def index_to_key(self) -> list[Key]:
        """The keys in the order of the rows. Changing the list does not change the vectors."""
        if self._key_list is None or self._key_list.changed:
            self._key_list = KeyList(self._table.keys)
        return self._key_list

    @property
    def key_to_index(self) -> dict[Key, int]:
        """The row of each key. Changing the dict does not change the vectors."""
        if self._key_dict is None or self._key_dict.changed:
            self._key_dict = KeyDict(self._table.index)
        return self._key_dict

    @property
    def counts(self) -> dict[Key, int] | None:
        """How often each key occurred in training, or None if the file did not say."""
        if (counts := self._table.counts) is None:
            return None
        if self._count_dict is None or self._count_dict.changed:
            self._count_dict = KeyDict(zip(self._table.keys, counts.tolist(), strict=True))
        return self._count_dict

    def __len__(self) -> int:
        return len(self._table.keys)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._table.keys)

    def __contains__(self, key: object) -> bool:
        return is_key(key) and key in self._table.index

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} keys, {self.vector_size} dimensions>"

    def __getitem__(self, keys: Key | Iterable[Key]) -> Floats:
        """A copy of a key's vector, or a matrix of several keys' vectors."""
        if isinstance(keys, str | bytes) or not isinstance(keys, Iterable):
            return words.vector_of(self._table, keys)
        return self.lookup(keys)[0]

    def lookup(
        self, keys: Iterable[Key], *, unknown: str = "error"
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The keys' vectors, and a mask that is true for each key that has one.

        An unknown key is an "error", gets a row of "zeros" or the "mean" vector, or gets no row
        ("skip").
        """
        with memory_errors("look the keys up", _FEWER):
            return words.vectors_of(self._table, keys, unknown)

    # Queries

    def similarity(self, a: Key | NDArray[Any], b: Key | NDArray[Any]) -> float:
        """The cosine of two keys or vectors; 0 if either is a zero vector."""
        first, second = queries.unit_vectors(self._table, [a, b])
        return float(np.clip(first @ second, -1, 1))

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        among: Keys | None = None,
        exclude: Keys | None = None,
        unknown: str = "error",
    ) -> Neighbours:
        """The keys nearest to the sum of `positive` minus that of `negative`, with their cosines.

        Args:
            positive: A key, a vector, a (key, weight) pair, or a list of those. Keys count at unit
                length and are left out of the result.
            negative: The same, to subtract.
            topn: How many to return.
            restrict_vocab: Search only this many first keys.
            among: Search only these keys, or the rows that a boolean array marks.
            exclude: Leave these out, given in the same way.
            unknown: An unknown key in the query is an "error", or one to "skip". A query with
                nothing left gives an empty list.
        """
        asked = [queries.combine(self._table, positive, negative, unknown)]
        allowed, left_out = queries.filter_of(self._table, among, exclude)
        find = queries.exact_finder(self._table, queries.row_limit(restrict_vocab), allowed)
        return queries.answers(self._table, asked, topn, find, left_out)[0]

    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        among: Keys | None = None,
        exclude: Keys | Iterable[Iterable[Key]] | None = None,
        unknown: str = "error",
    ) -> list[Neighbours]:
        """`most_similar` for each of many queries, far faster than one by one.

        `exclude` is for all of them, or has a collection of keys for each.
        """
        asked = queries.combine_each(self._table, positives, unknown)
        allowed, left_out = queries.batch_filter(self._table, asked, among, exclude)
        find = queries.exact_finder(self._table, queries.row_limit(restrict_vocab), allowed)
        with memory_errors("search", _FEWER):
            return queries.answers(self._table, asked, topn, find, left_out)

    def neighbours(
        self, topn: int = 10, *, among: Keys | None = None, exclude: Keys | None = None
    ) -> tuple[NDArray[np.int64], Floats]:
        """For every key, the rows of its nearest other keys, best first, and their cosines.

        Both arrays have a row for each key. If a filter leaves too few, it ends with -1 and NaN.
        """
        allowed, left_out = queries.filter_of(self._table, among, exclude)
        find = queries.exact_finder(self._table, None, allowed)
        with memory_errors("find the neighbours", "Lower topn."):
            return queries.all_neighbours(self._table, topn, find, left_out)

    def analogy(
        self,
        a: Term,
        b: Term,
        c: Term,
        topn: int = 10,
        *,
        method: str = "3cosadd",
        restrict_vocab: int | None = None,
        among: Keys | None = None,
        exclude: Keys | None = None,
    ) -> Neighbours:
        """`a` is to `b` as `c` is to what? The best answers, by "3cosadd" or "3cosmul"."""
        if queries.analogy_method("method", method) == "3cosadd":
            return self.most_similar(
                [b, c], [a], topn, restrict_vocab=restrict_vocab, among=among, exclude=exclude
            )
        end, chosen = (
            queries.row_limit(restrict_vocab),
            queries.filter_of(self._table, among, exclude),
        )
        return queries.answers_by_cosmul(self._table, [a, b, c], topn, end, chosen)

    def doesnt_match(self, keys: Iterable[Key]) -> Key:
        """The key that is farthest from the mean of them all."""
        keys = key_list("keys", keys)
        if not keys:
            raise OptionError("doesnt_match needs keys to choose from, and got none.")
        unit = search.unit_rows(self[keys])
        return keys[np.argmin(unit @ unit.mean(axis=0))]

    def approximate_index(
        self, *, connectivity: int = 16, effort: int = 128, workers: int | None = None
    ) -> ApproximateIndex:
        """Build a graph (HNSW, by usearch) that finds most neighbours without reading every row.

        More links for each key (`connectivity`) and more candidates in a search (`effort`) find
        more of the true neighbours, and take longer.
        """
        return build_index(self._table, connectivity, effort, workers)

    # Texts

    def n_similarity(self, a: str | Sequence[Key], b: str | Sequence[Key]) -> float:
        """The cosine of the mean vectors of two texts, each a string or a list of tokens."""
        texts = [text if isinstance(text, str) else key_list("A text", text) for text in (a, b)]
        return self.similarity(*Embedder(self._table).matrix(texts))

    def wmdistance(
        self, a: str | Sequence[Key], b: str | Sequence[Key], norm: bool = True
    ) -> float:
        """The word mover's distance of two texts (Kusner et al. 2015), over their known words.

        With `norm`, the words' vectors count at unit length.
        """
        return word_movers_distance(self._table, [a, b], flag("norm", norm))

    def embed(
        self,
        texts: str | Source,
        *,
        weighting: str = "mean",
        counts: Mapping[Key, float] | None = None,
        common_from: Source | None = None,
        smoothing: float | None = None,
        column: str | int | None = None,
        encoding: str = "utf-8",
        workers: int | None = None,
    ) -> Floats:
        """A row for each text, or one vector for one string. Strings are cut as in training.

        Args:
            texts: Anything that a `Corpus` takes, but that a plain string is one text. Name a file
                by a `pathlib.Path`.
            weighting: "mean", or "sif" (Arora et al. 2017), which weighs a word of frequency p by
                `smoothing / (smoothing + p)` and then removes the direction that texts share.
            counts: For SIF. By default the vectors' own, or else Zipf's law by rank.
            common_from: For SIF, texts to find the shared direction in. By default it comes from
                the vocabulary, so that no text's vector depends on the others.
            smoothing: For SIF. A larger one is nearer to the mean. By default it is 0.001, and up
                to 0.1 for the counts of a narrow collection.
            column: The column with the text, in a table.
            encoding: Of files.
            workers: Threads; by default one for each core, if there is enough text.
        """
        workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
        common = None if common_from is None else batches_of(common_from, column, encoding)
        embedder = Embedder(self._table, workers).with_weighting(
            weighting, counts, common, smoothing
        )
        if isinstance(texts, str):
            if column is not None:
                raise OptionError("A string is one text, and has no column. Pass Path(name).")
            return embedder.vector(texts)
        with memory_errors("embed the texts", _FEWER):
            return embedder.matrix(texts, column, encoding)

    # Other vectors from these

    def whitened(self, counts: Mapping[Key, float] | None = None) -> KeyedVectors:
        """Centred and decorrelated, with each word weighted by its frequency (Yokoi et al. 2024).

        Args:
            counts: Each word's count. By default the vectors' own, or else Zipf's law by rank.
        """
        with memory_errors("whiten the vectors", _A_PART):
            return keyed(transforms.whitened(self._table, counts))

    def quantize(self, bits: int | None = None, *, prune: bool = True) -> KeyedVectors:
        """Rounded so that `save` writes a small kiln file. In memory they stay float32.

        Args:
            bits: For each number, from 1 to 8. By default 6, or 5 or 4 if it takes that for the
                file to be a quarter of the size.
            prune: Set to zero, and so leave out of the file, the n-grams that no key has.
        """
        bits = None if bits is None else Whole(1, 8)("bits", bits)
        with memory_errors("quantize the vectors", _A_PART):
            return keyed(transforms.quantized(self._table, bits, flag("prune", prune)))


def keyed(table: Table) -> KeyedVectors:
    """The table as vectors, with no copy and no check."""
    vectors = object.__new__(KeyedVectors)
    vectors._table = table
    return vectors


def table_of(vectors: KeyedVectors) -> Table:
    return vectors._table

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
    """A table with one float32 vector for each key. The vectors never change.

    `kv[key]` returns a copy of one vector, and `kv[keys]` a matrix of several. `len`, `in` and
    iteration work on the keys.

    Args:
        keys: Distinct strings or integers.
        vectors: A matrix with one row for each key. It is copied.

    Raises:
        OptionError: A key occurs twice, the shape does not match the keys, or a number is not
            finite.
        LimitError: The vectors have too many dimensions.

    Examples:
        >>> import wordkiln as wk
        >>> kv = wk.KeyedVectors(["cat", "dog"], [[1, 0], [3, 4]])
        >>> kv["dog"].tolist()
        [3.0, 4.0]
        >>> "bird" in kv
        False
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
            path: The file, which may be compressed or lie in a zip or tar archive. It may also be
                the folder of a static model, as model2vec saves it.
            limit: Read only this many first rows.
            keys: Of those, keep the keys that this lists, or for which it returns true.
            mmap: Whether to map a kiln file. By default one of up to 1 GiB is read.
            binary: Whether the rows of a word2vec file are binary. By default this is detected.
            documents: Read the document vectors of a Doc2Vec, ours or gensim's, and not its words.
            tokenizer: The tokenizer that `embed` uses, in place of the file's own.

        Returns:
            The vectors in the file.

        Raises:
            FileError: The file cannot be read.
            FormatError: The file is damaged, or holds no vectors.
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
        """Write the vectors to a file.

        Args:
            path: The file to write. A final .gz, .bz2, .xz or .zst compresses it.
            format: One of "kiln" (our own format), "word2vec-text", "word2vec-binary", "glove" and
                "gensim". The default is "kiln", or "gensim" if the name ends with .kv.

        Raises:
            FileError: The file cannot be written.
            FormatError: The format cannot hold one of the keys.
        """
        files.save_table(self._table, path, format)

    # Contents

    @property
    def vectors(self) -> Floats:
        """The matrix, read-only. Row i belongs to `index_to_key[i]`."""
        return self._table.matrix

    @property
    def vector_size(self) -> int:
        """The number of dimensions of a vector."""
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
        """Look up the vectors of several keys, some of which may be unknown.

        Args:
            keys: The keys to look up.
            unknown: What an unknown key gets: an "error", a row of "zeros", the "mean" vector, or
                no row ("skip").

        Returns:
            The matrix of vectors, and a boolean array that is true for each key that has a vector.

        Raises:
            UnknownWordError: A key has no vector, and `unknown` is "error".
        """
        with memory_errors("look the keys up", _FEWER):
            return words.vectors_of(self._table, keys, unknown)

    # Queries

    def similarity(self, a: Key | NDArray[Any], b: Key | NDArray[Any]) -> float:
        """Return the cosine similarity of two keys or vectors.

        Args:
            a: A key or a vector.
            b: Another key or vector.

        Returns:
            A number from -1 to 1. It is 0 if either vector is zero.

        Raises:
            UnknownWordError: A key is not in the vocabulary.

        Examples:
            >>> import wordkiln as wk
            >>> words = ["man", "woman", "king", "queen"]
            >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
            >>> round(kv.similarity("king", "queen"), 2)
            0.82
        """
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
        """Find the keys nearest to the sum of `positive` minus the sum of `negative`.

        Args:
            positive: A key, a vector, a (key, weight) pair, or a list of those. Keys count at unit
                length and are left out of the result.
            negative: Terms to subtract, given in the same way.
            topn: How many results to return.
            restrict_vocab: Search only this many first keys, which are usually the most frequent.
            among: Search only these keys, or the rows that a boolean array marks.
            exclude: Keys to leave out of the results, given in the same way as `among`.
            unknown: An unknown key in the query is an "error", or one to "skip". A query with
                nothing left gives an empty list.

        Returns:
            A list of (key, cosine) pairs, the nearest first.

        Raises:
            UnknownWordError: A key of the query has no vector, and `unknown` is "error".
            OptionError: The query is empty, or one of its vectors has the wrong size.

        Examples:
            >>> import wordkiln as wk
            >>> words = ["man", "woman", "king", "queen"]
            >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
            >>> [(key, round(cosine, 2)) for key, cosine in kv.most_similar("king", topn=2)]
            [('queen', 0.82), ('man', 0.71)]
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
        """Run `most_similar` for many queries at once, which is far faster than one by one.

        Args:
            positives: The queries. Each is what `most_similar` takes as `positive`.
            topn: How many results to return for each query.
            restrict_vocab: Search only this many first keys, which are usually the most frequent.
            among: Search only these keys, or the rows that a boolean array marks.
            exclude: Keys to leave out of all results, or one collection of keys for each query.
            unknown: Whether an unknown key in a query is an "error", or one to "skip".

        Returns:
            A list of (key, cosine) pairs for each query.

        Raises:
            UnknownWordError: A key of a query has no vector, and `unknown` is "error".
        """
        asked = queries.combine_each(self._table, positives, unknown)
        allowed, left_out = queries.batch_filter(self._table, asked, among, exclude)
        find = queries.exact_finder(self._table, queries.row_limit(restrict_vocab), allowed)
        with memory_errors("search", _FEWER):
            return queries.answers(self._table, asked, topn, find, left_out)

    def neighbours(
        self, topn: int = 10, *, among: Keys | None = None, exclude: Keys | None = None
    ) -> tuple[NDArray[np.int64], Floats]:
        """Find the nearest other keys of every key.

        Args:
            topn: How many neighbours to find for each key.
            among: Search only these keys, or the rows that a boolean array marks.
            exclude: Keys to leave out of the results, given in the same way as `among`.

        Returns:
            Two arrays with a row for each key, which hold the row numbers of its neighbours, the
                nearest first, and their cosines. If a filter leaves too few neighbours, the rows
                end with -1 and NaN.

        Raises:
            OutOfMemoryError: The result would not fit in memory.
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
        """Answer the question "`a` is to `b` as `c` is to what?".

        Args:
            a: The first term of the known pair, as a key or a vector.
            b: The second term of the known pair.
            c: The term whose counterpart is wanted.
            topn: How many results to return.
            method: "3cosadd" searches near b - a + c. "3cosmul" multiplies and divides the three
                similarities instead (Levy and Goldberg 2014).
            restrict_vocab: Search only this many first keys, which are usually the most frequent.
            among: Search only these keys, or the rows that a boolean array marks.
            exclude: Keys to leave out of the results, given in the same way as `among`.

        Returns:
            A list of (key, score) pairs, the best first, without the keys of the question.

        Raises:
            UnknownWordError: A key is not in the vocabulary.

        Examples:
            >>> import wordkiln as wk
            >>> words = ["man", "woman", "king", "queen"]
            >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
            >>> kv.analogy("man", "woman", "king")[0][0]
            'queen'
        """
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
        """Find the key that fits least with the others.

        Args:
            keys: The keys to choose from.

        Returns:
            The key whose direction is farthest from the mean direction of them all.

        Raises:
            UnknownWordError: A key is not in the vocabulary.
            OptionError: No key is given.
        """
        keys = key_list("keys", keys)
        if not keys:
            raise OptionError("doesnt_match needs keys to choose from, and got none.")
        unit = search.unit_rows(self[keys])
        return keys[np.argmin(unit @ unit.mean(axis=0))]

    def approximate_index(
        self, *, connectivity: int = 16, effort: int = 128, workers: int | None = None
    ) -> ApproximateIndex:
        """Build a graph (HNSW, by usearch) that finds most neighbours without reading every row.

        Args:
            connectivity: The number of links for each key. More links find more of the true
                neighbours, and take more time and memory.
            effort: The number of candidates in a search. More are slower and more accurate.
            workers: The number of threads. By default there is one for each usable core.

        Returns:
            An index whose `most_similar` is asked like that of the vectors.

        Raises:
            MissingExtraError: The usearch package is not installed.
        """
        return build_index(self._table, connectivity, effort, workers)

    # Texts

    def n_similarity(self, a: str | Sequence[Key], b: str | Sequence[Key]) -> float:
        """Compare two texts by the means of their word vectors.

        Args:
            a: A string or a list of tokens.
            b: Another string or list of tokens.

        Returns:
            The cosine of the two mean vectors, or 0 if a text has no known word.
        """
        texts = [text if isinstance(text, str) else key_list("A text", text) for text in (a, b)]
        return self.similarity(*Embedder(self._table).matrix(texts))

    def wmdistance(
        self, a: str | Sequence[Key], b: str | Sequence[Key], norm: bool = True
    ) -> float:
        """Return the word mover's distance of two texts (Kusner et al. 2015).

        Args:
            a: A string or a list of tokens. Unknown words are left out.
            b: Another string or list of tokens.
            norm: Whether to scale the word vectors to length 1 first.

        Returns:
            The least mean distance that the words of one text must move to become those of the
                other. It is infinite if a text has no known word.

        Raises:
            LimitError: A text has too many distinct words.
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
        """Turn texts into vectors. Strings are tokenized as they were in training.

        Args:
            texts: Anything that a `Corpus` takes, but that a plain string is one text. Name a file
                by a `pathlib.Path`.
            weighting: "mean", or "sif" (Arora et al. 2017), which weighs a word of frequency p by
                `smoothing / (smoothing + p)` and then removes the direction that texts share.
            counts: The word counts for SIF. By default they are the vectors' own, or else they are
                estimated from each word's rank by Zipf's law.
            common_from: For SIF, texts to find the shared direction in. By default it comes from
                the vocabulary, so that no text's vector depends on the others.
            smoothing: For SIF. A larger one is nearer to the mean. By default it is 0.001, and up
                to 0.1 for the counts of a narrow collection.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.
            encoding: The character encoding of files.
            workers: The number of threads. By default there is one for each core, if there is
                enough text.

        Returns:
            A matrix with a row for each text, or one vector for one string. A text without a known
                word gets zeros.

        Raises:
            CorpusError: The texts cannot be read.
            OptionError: An option has a value that cannot be used.

        Examples:
            >>> import wordkiln as wk
            >>> words = ["man", "woman", "king", "queen"]
            >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
            >>> kv.embed("man woman").tolist()
            [1.0, 0.5, 0.0]
            >>> kv.embed(["the king", "the queen"]).shape
            (2, 3)
        """
        workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
        common = None if common_from is None else batches_of(common_from, column, encoding)
        embedder = Embedder(self._table, workers).with_weighting(
            weighting, counts, common, smoothing
        )
        if isinstance(texts, str):
            if column is not None:
                raise OptionError("A string is one text, and has no column. Pass Path(name).")
            return embedder.batch([texts]).reshape(-1)
        with memory_errors("embed the texts", _FEWER):
            return embedder.matrix(texts, column, encoding)

    # Other vectors from these

    def whitened(self, counts: Mapping[Key, float] | None = None) -> KeyedVectors:
        """Centre and decorrelate the vectors, weighting words by frequency (Yokoi et al. 2024).

        Args:
            counts: Each word's count. By default the vectors' own, or else Zipf's law by rank.

        Returns:
            New vectors with the same keys.
        """
        with memory_errors("whiten the vectors", _A_PART):
            return keyed(transforms.whitened(self._table, counts))

    def quantize(self, bits: int | None = None, *, prune: bool = True) -> KeyedVectors:
        """Round the vectors so that `save` writes a small kiln file.

        Args:
            bits: The bits for each number, from 1 to 8. The default is 6, or 5 or 4 if that is
                needed to bring the file to a quarter of its size.
            prune: Set to zero, and so leave out of the file, the n-grams that no key has.

        Returns:
            New vectors with the same keys. In memory they are still float32.
        """
        bits = None if bits is None else Whole(1, 8)("bits", bits)
        with memory_errors("quantize the vectors", _A_PART):
            return keyed(transforms.quantized(self._table, bits, flag("prune", prune)))


def keyed(table: Table) -> KeyedVectors:
    """Wrap a table as `KeyedVectors`, without copying or checking it."""
    vectors = object.__new__(KeyedVectors)
    vectors._table = table
    return vectors


def table_of(vectors: KeyedVectors) -> Table:
    return vectors._table

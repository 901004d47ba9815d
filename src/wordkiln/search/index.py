"""Search in a collection of texts, by keywords and vectors together."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from wordkiln.data.corpus import Corpus, corpus_like, encode_rows, pipeline_of, read_with
from wordkiln.data.dataset import dataset_of
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.languages import language_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Source, Text, texts_of
from wordkiln.data.tokenizers import BY_CHUNK, Tokenizer, checked_tokenizer
from wordkiln.errors import (
    CorpusError,
    NotTrainedError,
    OptionError,
    OptionTypeError,
    UnknownWordError,
    warn,
)
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile, write_kiln
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call, public
from wordkiln.limits import MAX_WORKERS
from wordkiln.runtime.checks import Number, OneOf, Whole, flag
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool
from wordkiln.search.collection import METHODS, Collection, Hits, Rows
from wordkiln.search.queries import Queries
from wordkiln.search.sources import Columns, KeyedSource, Keys
from wordkiln.search.storage import collection_from_kiln, collection_to_kiln
from wordkiln.search.terms import LANGUAGES, Analyzer
from wordkiln.search.weighting import chosen_weight
from wordkiln.vectors.checks import checked_key, is_key, key_list
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.lookup import as_vectors
from wordkiln.vectors.table import Table

SomeKeys = Key | Iterable[Key]

_KIND = "TextIndex"
_WEIGHT = Number(0, 1)
_QUERIES_AT_ONCE = 64  # for one thread


@dataclass(frozen=True)
class _State:
    """A change makes a new one, so an error or Ctrl-C leaves the index as it was."""

    collection: Collection
    next_key: int | None  # None unless the index numbers its own texts


@public()
class TextIndex(Pickled):
    """Finds the texts that answer a query, by BM25 keywords and by vectors together.

    Args:
        texts: Anything that a `Corpus` takes, or a dict from keys to texts. Each item, row or line
            is one text. The index keeps a copy of them.
        keys: A distinct string or integer for each text, or the name of the table's column that has
            them. By default 0, 1, 2 and so on.
        vectors: A trained `TextEncoder`, another model that has `.wv`, or `KeyedVectors`. By
            default `train` makes a `TextEncoder` from the texts.
        weight: How much of a hybrid score comes from the vectors, from 0 to 1. By default it is
            chosen from the texts.
        language: The language to stem words in, such as "english", or "none". By default the one
            that the texts are plainly in, if any.
        tokenizer: As in `Corpus`. By default "words", unless `vectors` cut text in another way, as
            for Chinese.
        column: The name, or the position from 0, of the text in a table. The cells of a list of
            columns, such as `["title", "text"]`, are joined.
        encoding: The character encoding of files.
        workers: The number of threads; by default one for each core.

    Raises:
        OptionError: An option is of the wrong type, or out of its range.

    Examples:
        >>> texts = {"a": "My card was stolen", "b": "Fees for transfers", "c": "Change of address"}
        >>> index = TextIndex(texts).train()
        >>> index.search("transfer fee", topn=1)[0][0]
        'b'
    """

    def __init__(
        self,
        texts: Source,
        keys: Keys = None,
        vectors: Any = None,
        *,
        weight: float | None = None,
        language: str | None = None,
        tokenizer: Tokenizer | None = None,
        column: Columns = None,
        encoding: str = "utf-8",
        workers: int | None = None,
    ) -> None:
        self._source: KeyedSource | None = KeyedSource(texts, keys, column, encoding)
        self._given_table = None if vectors is None else table_of(as_vectors(vectors, "vectors"))
        self._weight = None if weight is None else _WEIGHT("weight", weight)
        self._language = None if language is None else OneOf(*LANGUAGES)("language", language)
        self._tokenizer = None if tokenizer is None else checked_tokenizer(tokenizer)
        self._workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
        if isinstance(texts, Corpus) and (tokenizer is not None or column is not None):
            raise OptionError("A Corpus has its own tokenizer and column. Pass them to it.")
        theirs = _tokenizer_to_share(self._given_table)
        if callable(tokenizer) and callable(theirs) and tokenizer is not theirs:
            raise OptionError("The vectors cut text by another function. Leave tokenizer out.")
        self._state: _State | None = None
        self._lock = threading.Lock()  # for changes; searches need none

    def train(self, *, progress: bool | None = None) -> Self:
        """Read the texts, train their vectors unless they were given, and index them.

        Args:
            progress: Whether to show a bar; by default only on a terminal or in a notebook.

        Returns:
            The index itself. One that is trained already stays as it is.

        Raises:
            CorpusError: The texts cannot be read, or have no word.
            OptionError: A key is repeated, or there is not one for each text.
        """
        progress = None if progress is None else flag("progress", progress)
        with self._lock:
            if self._source is None:
                return self
            source = self._source.texts
            texts, keys = self._source.read()
            if not isinstance(source, Corpus):  # a generator cannot be read again after Ctrl-C
                self._source = KeyedSource(texts, keys)
            encoded, pipeline = encode_rows(
                enumerate(texts, 1),
                pipeline_of(source) if isinstance(source, Corpus) else None,
                tokenizer=self._tokenizer or _tokenizer_to_share(self._given_table) or "words",
                workers=self._workers,
                needs_words=True,
            )
            if not encoded.n_tokens:
                raise CorpusError("There is nothing to index: the texts have no word.")
            counts = dict(zip(encoded.types, encoded.counts.tolist(), strict=True))
            analyzer = Analyzer(pipeline, self._language or language_of(counts))
            table = self._given_table or _trained_table(encoded, pipeline, self._workers, progress)
            read = dataset_of(encoded), encoded.types
            del encoded, counts
            empty = Collection(analyzer, table)
            next_key = len(texts) if keys is None else None
            keys = list[Key](range(len(texts))) if keys is None else keys
            with Progress(progress, len(texts), "texts") as bar:
                collection = empty.adding(texts, keys, self._workers, bar, read)
            if table.keys and not any(
                each.contents.vectors.steps.any() for each in collection.segments
            ):
                warn("The vectors know no word of the texts, so only keywords will find them.")
            if self._weight is None:
                self._weight = chosen_weight(collection, texts, read[1], self._workers)
            self._state, self._source = _State(collection, next_key), None
        return self

    @property
    def _trained(self) -> _State:
        if self._state is None:
            raise NotTrainedError("The index has not been built. Call train() first.")
        return self._state

    # What it holds

    @property
    def keys(self) -> list[Key]:
        """The keys of the texts, in the order in which they were added."""
        return [key for segment in self._trained.collection.segments for key in segment.keys]

    @property
    def wv(self) -> KeyedVectors:
        """The word vectors that texts and queries are embedded with."""
        return keyed(self._trained.collection.table)

    @property
    def language(self) -> str:
        """The language that words are stemmed in, or "none"."""
        return self._trained.collection.analyzer.language

    @property
    def weight(self) -> float | None:
        """How much of a hybrid score comes from the vectors. It can be set at any time."""
        return self._weight

    @weight.setter
    def weight(self, weight: float) -> None:
        self._weight = _WEIGHT("weight", weight)

    def text(self, key: Key) -> str:
        """Look up an indexed text.

        Args:
            key: The key of the text.

        Returns:
            The text. If it was given as a list of tokens, they are joined by spaces.

        Raises:
            UnknownWordError: No text has the key. It is a `KeyError`.
        """
        collection = self._trained.collection
        return collection.text_at(int(_rows_of_all(collection, [checked_key(key)])[0]))

    def __len__(self) -> int:
        return self._trained.collection.n_texts

    def __bool__(self) -> bool:
        return True

    def __contains__(self, key: object) -> bool:
        return is_key(key) and bool(self._trained.collection.rows_of([key])[0] >= 0)

    def __repr__(self) -> str:
        if self._state is None:
            return "<TextIndex, not yet built>"
        return f"<TextIndex of {len(self):,} texts: language {self.language}, weight {self.weight}>"

    # Search

    def search(
        self,
        query: Text,
        topn: int = 10,
        *,
        method: str = "hybrid",
        among: SomeKeys | None = None,
        exclude: SomeKeys | None = None,
        exact: bool = False,
    ) -> Hits:
        """The texts that answer a query best.

        Args:
            query: A string, or a list of tokens.
            topn: The most results to give.
            method: "keywords" scores by BM25, "vectors" by cosine, and "hybrid" by both.
            among: Give only these keys. One that the index lacks is passed over.
            exclude: Never give these keys.
            exact: Score every text, also in an index of 50,000 or more.

        Returns:
            (key, score) pairs, the best first. A query with no known word gets none.

        Raises:
            OptionError: An argument is of the wrong type, or out of its range.
            NotTrainedError: `train` has not been called.
        """
        if isinstance(query, bytes | Mapping) or not isinstance(query, Iterable):
            raise OptionTypeError(f"A query is a string or a list of tokens, not {query!r:.60}.")
        if not isinstance(query, str):
            query = key_list("A query", query)
            if self._trained.collection.analyzer.pipeline.tokenizer == "words" and any(
                " " in token for token in query if isinstance(token, str)
            ):
                raise OptionError("search takes one query. For a list of them, use search_batch.")
        return self._search([query], topn, method, among, exclude, None, exact)[0]

    def search_batch(
        self,
        queries: Source,
        topn: int = 10,
        *,
        method: str = "hybrid",
        among: SomeKeys | None = None,
        exclude: SomeKeys | Iterable[Iterable[Key]] | None = None,
        exact: bool = False,
    ) -> list[Hits]:
        """Run `search` for many queries, on all threads.

        Args:
            queries: A list of queries, or a `Path` or other source that has one in each line or
                item.
            topn: The most results to give for each query.
            method: "keywords", "vectors" or "hybrid", as in `search`.
            among: Give only these keys.
            exclude: Keys for all the queries, or a list of keys for each.
            exact: Whether to score every text, as in `search`.

        Returns:
            A list of (key, score) pairs for each query.

        Raises:
            NotTrainedError: The model has not been trained.
            OptionError: `exclude` has lists of keys, but not one for each query.
        """
        if isinstance(queries, str | Mapping):
            raise OptionTypeError(f"queries must be a list or a Path, not {queries!r:.60}.")
        texts = [text[:] for text in texts_of(queries)]
        exclude = list(exclude) if isinstance(exclude, Iterator) else exclude
        first = next(iter(exclude), None) if isinstance(exclude, Iterable) else None
        if isinstance(first, str) or not isinstance(first, Iterable):
            return self._search(texts, topn, method, among, exclude, None, exact)
        each = [set(_listed("exclude", keys)) for keys in exclude]  # type: ignore[union-attr]
        if len(each) != len(texts):
            raise OptionError(
                f"exclude has {len(each):,} lists of keys for {len(texts):,} queries. "
                "Give one for each query, or one plain list for all."
            )
        return self._search(texts, topn, method, among, None, each, exact)

    def _search(
        self,
        texts: list[Text],
        topn: int,
        method: str,
        among: Any,
        exclude: Any,
        exclude_each: list[set[Key]] | None,
        exact: bool,
    ) -> list[Hits]:
        collection, weight = self._trained.collection, self._weight or 0
        topn, method = Whole(0)("topn", topn), OneOf(*METHODS)("method", method)
        exact = flag("exact", exact)
        allowed = collection.allowed(
            _rows_of_known(collection, "among", among),
            _rows_of_known(collection, "exclude", exclude),
        )
        if not (topn and collection.n_texts and texts):
            return [[] for _ in texts]

        def answer(task: tuple[int, Queries]) -> list[Hits]:
            start, queries = task
            left_out = exclude_each[start : start + len(queries)] if exclude_each else []
            asked = min(topn + max(map(len, left_out), default=0), collection.n_texts)
            hits = collection.hits(*collection.rank(queries, method, weight, asked, allowed, exact))
            for own, keys in zip(hits, left_out, strict=False):
                own[:] = [hit for hit in own if hit[0] not in keys][:topn]
            return hits

        # Only this thread cuts queries into tokens, since a user's tokenizer may allow no other.
        tasks = (
            (start, collection.reader.read(texts[start : start + _QUERIES_AT_ONCE], method))
            for start in range(0, len(texts), _QUERIES_AT_ONCE)
        )
        if len(texts) <= _QUERIES_AT_ONCE:
            return answer(next(tasks))
        with Pool(self._workers) as pool:
            return [hits for some in pool.imap(answer, tasks) for hits in some]

    # Changes

    def add(
        self, texts: Source, keys: Keys = None, *, column: Columns = None, encoding: str = "utf-8"
    ) -> list[Key]:
        """Add texts. The word vectors stay as they are, so a new word is found as a keyword.

        Args:
            texts: The new texts, in any form that the constructor takes. One text goes in a list.
            keys: Their keys. They may be left out if the index has always numbered its own texts.
            column: The column or columns with the text, in a table.
            encoding: The character encoding of files.

        Returns:
            The keys of the new texts.

        Raises:
            OptionError: A key is repeated, or is in the index already. Then nothing is added.
        """
        with self._lock:
            collection, next_key = self._trained.collection, self._trained.next_key
            new_texts, new_keys = KeyedSource(texts, keys, column, encoding).read()
            if new_keys is None:
                if next_key is None:
                    raise OptionError("The index was given keys, so the new texts need keys too.")
                new_keys = list(range(next_key, next_key + len(new_texts)))
            elif (known := collection.rows_of(new_keys) >= 0).any():
                raise OptionError(
                    f"{new_keys[known.argmax()]!r} is in the index already ({known.sum():,} of the "
                    "keys are). To change a text, remove it and add it again."
                )
            if next_key is not None:
                next_key = max([next_key, *(key + 1 for key in new_keys if isinstance(key, int))])
            self._state = _State(collection.adding(new_texts, new_keys, self._workers), next_key)
        return new_keys

    def remove(self, keys: SomeKeys) -> None:
        """Remove the texts that have these keys. A file that is saved afterwards lacks them.

        Args:
            keys: The keys of the texts to remove.

        Raises:
            UnknownWordError: No text has one of the keys. Then nothing is removed.
        """
        with self._lock:
            collection = self._trained.collection
            rows = _rows_of_all(collection, _listed("keys", keys))
            self._state = replace(self._trained, collection=collection.removing(rows))

    # Files

    def save(self, path: PathLike) -> None:
        """Write the index to one file, which `wordkiln.load` reads or maps.

        Args:
            path: The file to write.

        Raises:
            FileError: The file cannot be written. An earlier one of that name is then unharmed.
        """
        saved_format(path, None, ("kiln",))
        write_kiln(path, _KIND, *self._contents())

    def _contents(self) -> tuple[dict[str, Any], Arrays]:
        state = self._trained
        metadata, arrays = collection_to_kiln(state.collection)
        return metadata | {"weight": self._weight, "next_key": state.next_key}, arrays

    def _rebuilding_call(self) -> Call:
        if source := self._source:
            return partial(
                TextIndex,
                *(source.texts, source.keys, self._given_table and keyed(self._given_table)),
                weight=self._weight,
                language=self._language,
                tokenizer=self._tokenizer,
                column=source.column,
                encoding=source.encoding,
                workers=self._workers,
            )
        collection = self._trained.collection
        own = collection.analyzer.pipeline
        pipeline = own if callable(own.tokenizer) else collection.table.pipeline
        return loader_call(_KIND, *self._contents(), pipeline)


def index_from_file(file: KilnFile) -> TextIndex:
    with file.interpreting():
        index = TextIndex((), weight=_WEIGHT("weight", file.metadata["weight"]))
        next_key = file.metadata["next_key"]
        next_key = None if next_key is None else Whole(0)("next_key", next_key)
    index._state, index._source = _State(collection_from_kiln(file), next_key), None
    return index


def collection_of(index: TextIndex) -> Collection:
    return index._trained.collection


def _trained_table(
    text: Encoded, pipeline: Pipeline, workers: int | None, progress: bool | None
) -> Table:
    from wordkiln.models.encoder.model import TextEncoder  # searching needs no training code

    if text.n_tokens == text.n_sentences:  # single words teach nothing, so keywords do it all
        return Table([], np.zeros((0, 1), np.float32), pipeline)
    read_with(corpus := corpus_like((), pipeline), lambda: text)
    return table_of(TextEncoder(corpus, workers=workers).train(progress=progress).wv)


def _tokenizer_to_share(table: Table | None) -> Tokenizer | None:
    """The vectors' tokenizer, if keywords need it too. A static model's gives pieces of words."""
    tokenizer = table.pipeline.tokenizer if table and table.pipeline else None
    return None if tokenizer in BY_CHUNK or isinstance(tokenizer, StaticTokenizer) else tokenizer


def _listed(name: str, keys: Any) -> list[Key]:
    return key_list(name, [keys] if is_key(keys) else keys)


def _rows_of_all(collection: Collection, keys: list[Key]) -> Rows:
    rows = collection.rows_of(keys)
    if (rows < 0).any():
        raise UnknownWordError(f"No text in the index has the key {keys[rows.argmin()]!r}.")
    return rows


def _rows_of_known(collection: Collection, name: str, keys: Any) -> Rows | None:
    if keys is None:
        return None
    rows = collection.rows_of(listed := _listed(name, keys))
    if name == "among" and listed and rows.max() < 0:
        warn(f"No key in among is in the index. The first is {listed[0]!r}.")
    return rows[rows >= 0]

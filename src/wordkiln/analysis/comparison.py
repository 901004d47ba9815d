"""Which words two corpora use differently."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from wordkiln.analysis.changes import context_features, missing_words, scores_of, vectors_by_corpus
from wordkiln.analysis.occurrences import Occurrences, pooled
from wordkiln.data.corpus import Corpus, Source, corpus_like, encoded_of, pipeline_of, read_with
from wordkiln.errors import CorpusError, OptionError, UnknownWordError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import public
from wordkiln.models.word2vec.model import Word2Vec
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.vectors.checks import checked_key
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.search import unit_rows
from wordkiln.vectors.table import Table
from wordkiln.vectors.words import typed_row

_NEIGHBOURS = 10
_SHOWN_ROWS, _SHOWN_NEIGHBOURS = 10, 4


@public()
@dataclass(frozen=True)
class Change:
    """One word of a comparison. Each pair holds the first corpus's value, then the second's.

    Attributes:
        word: The word.
        score: The size of the change. Chance alone gives scores of up to 1.
        changed: Whether the score is above 1.
        counts: How often the word occurs in each corpus.
        neighbours: Its nearest words in each corpus.
    """

    word: Key
    score: float
    changed: bool
    counts: tuple[int, int]
    neighbours: tuple[list[Key], list[Key]]

    def __str__(self) -> str:
        sides = (
            f"{count:,} times, near {', '.join(map(str, near[:_SHOWN_NEIGHBOURS]))}"
            for count, near in zip(self.counts, self.neighbours, strict=True)
        )
        return f"{self.word} ({self.score:.2f}): {' -> '.join(sides)}"


@public()
@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Sequence[Change]):
    """A `Change` for each word that both corpora have often enough, the most changed first.

    Attributes:
        rows: The changes. Indexing and iterating over the comparison give the same.
        vectors: The words as each corpus uses them. The two sets lie in one space.
    """

    rows: tuple[Change, ...]
    vectors: tuple[KeyedVectors, KeyedVectors]

    @overload
    def __getitem__(self, at: int) -> Change: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Change]: ...
    def __getitem__(self, at: int | slice) -> Change | Sequence[Change]:
        return self.rows[at]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def changed(self) -> list[Change]:
        """The rows that differ by more than chance."""
        return [row for row in self.rows if row.changed]

    def row(self, word: Key) -> Change:
        """Look up how one word changed.

        Args:
            word: The word.

        Returns:
            Its score, counts and neighbours.

        Raises:
            UnknownWordError: The word is too rare in one of the corpora to have been compared.
        """
        table = table_of(self.vectors[0])
        if (at := typed_row(table, checked_key(word))) is None:
            raise UnknownWordError(
                f"{word!r} was not compared: a word must occur min_count times in each corpus."
                + did_you_mean(word, table.keys)
            )
        return self._by_word[table.keys[at]]

    @cached_property
    def _by_word(self) -> dict[Key, Change]:
        return {row.word: row for row in self.rows}

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.changed):,} of {len(self):,} words changed>"

    def __str__(self) -> str:
        changed = self.changed
        heading = f"{len(changed):,} of {len(self):,} words changed by more than chance."
        return "\n".join([heading, *map(str, changed[:_SHOWN_ROWS])])


def compare(
    a: Corpus | Source,
    b: Corpus | Source,
    seeds: int = 5,
    min_count: int = 50,
    *,
    column: str | int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Rank words by how differently two corpora use them.

    Each difference is measured against what dividing the same texts at random would give.

    Args:
        a: A `Corpus`, or any source of one. It is read once.
        b: The other corpus. A bare source is tokenized as the other side is, if that is a `Corpus`.
        seeds: How many `Word2Vec` models to train on both corpora together, and average.
        min_count: Compare the words that each corpus has at least this often.
        column: The column with the text, where a bare source is a table.
        progress: Whether to show bars; by default only on a terminal or in a notebook.
        **options: Options for the `Word2Vec` models.

    Returns:
        A row for each word, the most changed first.

    Raises:
        CorpusError: Fewer than two words occur `min_count` times in each corpus.
        OptionError: An option cannot be used, or the corpora have joined different phrases.

    Examples:
        >>> import wordkiln as wk
        >>> old = ["the cat hunts a mouse", "the user types a letter"] * 100
        >>> new = ["the cat hunts a bird", "the user clicks a mouse"] * 100
        >>> wk.compare(old, new, seeds=1, vector_size=8).row("mouse").counts
        (100, 100)
    """
    seeds, min_count = Whole(1)("seeds", seeds), Whole(1)("min_count", min_count)
    together = Corpus(())
    options = {"architecture": "skipgram", **options, "min_count": min(min_count, 5)}
    untrained = Word2Vec(together, **options)  # a wrong option is refused before any reading
    first, second = _corpora(a, b, column)
    both = pooled(encoded_of(first, untrained.workers), encoded_of(second, untrained.workers))
    read_with(together, lambda: both.text)

    fewer = both.counts.min(axis=0)
    words = np.argsort(-fewer, kind="stable")[: np.count_nonzero(fewer >= min_count)]
    if len(words) < 2:
        most = int(np.sort(np.append(fewer, 0))[-2])
        raise CorpusError(
            f"Fewer than two words occur min_count={min_count} times in each corpus. "
            + (f"Lower min_count to {most} or less." if most else "Check their tokenizers.")
        )
    runs = [options | {"seed": untrained.seed + run} for run in range(seeds)]
    trained = _mean_vectors(together, runs, progress)

    with single_threaded_blas(), Progress(progress, 2 * len(words), "words") as bar:
        bar.begin("comparing")
        lacked = missing_words(both, min_count)
        occurrences = Occurrences(both, np.union1d(words, lacked), untrained.seed)
        features = context_features(trained, both.counts.sum(axis=0))
        scores = scores_of(occurrences, words, lacked, features, bar)
        matrices = vectors_by_corpus(occurrences, words, features, trained, bar)

    keys, counts = [both.text.types[word] for word in words.tolist()], both.counts[:, words]
    table = Table(keys, matrices[0], pipeline_of(first), counts[0])
    vectors = keyed(table), keyed(replace(table, matrix=matrices[1], counts=counts[1]))
    near_a, near_b = (
        [[key for key, _ in found] for found in side.most_similar_batch(keys, _NEIGHBOURS)]
        for side in vectors
    )
    rows = [
        Change(key, score, score > 1, tuple(count), near)
        for key, score, count, near in zip(
            keys, scores.tolist(), counts.T.tolist(), zip(near_a, near_b, strict=True), strict=True
        )
    ]
    return Comparison(tuple(sorted(rows, key=lambda row: -row.score)), vectors)


def _corpora(a: Corpus | Source, b: Corpus | Source, column: str | int | None) -> list[Corpus]:
    given = [pipeline_of(source) for source in (a, b) if isinstance(source, Corpus)]
    if len(given) == 2 and [*map(set, given[0].phrases)] != [*map(set, given[1].phrases)]:
        raise OptionError(
            "The corpora have joined different phrases, so their words would seem to have changed. "
            "Pass one Corpus and one bare source, which then gets the same phrases."
        )
    like = given[0] if given else None
    first = a if isinstance(a, Corpus) else corpus_like(a, like, column=column)
    if b is a:  # a generator cannot be read twice
        return [first, first]
    return [first, b if isinstance(b, Corpus) else corpus_like(b, like, column=column)]


def _mean_vectors(corpus: Corpus, runs: list[dict[str, Any]], progress: bool | None) -> Floats:
    """A row for each type of the corpus: the mean of the runs' unit vectors, or zeros."""
    from scipy.linalg import orthogonal_procrustes  # SciPy is slow to import

    first = Word2Vec(corpus, **runs[0]).train(progress=progress).wv
    total = unit_rows(first.vectors)
    for options in runs[1:]:
        # Runs have the same keys in the same order, but each has axes of its own.
        unit = unit_rows(Word2Vec(corpus, **options).train(progress=progress).wv.vectors)
        total += unit @ orthogonal_procrustes(unit, total)[0]
    mean = keyed(table_of(first).with_matrix(total))
    return mean.lookup(encoded_of(corpus).types, unknown="zeros")[0]

"""How often words occur near each other."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from wordkiln.data.corpus import Corpus, Source, encoded_of
from wordkiln.data.counts.contexts import CHECKS, Context
from wordkiln.data.counts.rows import TextRows, whole_matrix
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import Call, Pickled, public
from wordkiln.io.spool import budget_bytes
from wordkiln.limits import MAX_VOCABULARY, MAX_WORKERS
from wordkiln.runtime.checks import POSITIVE, Check, Whole

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_OPTIONAL: dict[str, Check] = {
    "max_final_vocab": Whole(1, MAX_VOCABULARY),
    "memory_mb": POSITIVE,
    "workers": Whole(1, MAX_WORKERS),
}


@public()
class Cooccurrence(Pickled):
    """The word-by-word counts of a corpus. They are the same for any `workers` and `memory_mb`.

    Args:
        corpus: A `Corpus`, or any source of one.
        context: "window", or all other tokens of the "sentence", "paragraph" or "document".
        window: How many words a window reaches. It stays within its sentence, and skips words that
            are not in the vocabulary.
        symmetric: Whether a window reaches both ways, or only to the left.
        weighting: What a pair at distance d adds: 1 ("flat"), (window + 1 - d) / window ("linear")
            or 1 / d ("harmonic").
        min_count: Ignore words that occur less often.
        max_final_vocab: Keep at most this many of the most frequent words.
        memory_mb: Counts past this budget go to temporary files. By default, half the memory.
        workers: The number of threads. By default there is one for each usable core.

    Raises:
        OptionError: An option is unknown, or has a value that cannot be used.
        CorpusError: The text cannot be read, or has nothing to train on.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> counts = wk.Cooccurrence(texts)
        >>> float(counts.matrix[counts.key_to_index["cat"], counts.key_to_index["milk"]])
        50.0
    """

    def __init__(
        self,
        corpus: Corpus | Source,
        *,
        context: str = "window",
        window: int = 5,
        symmetric: bool = True,
        weighting: str = "flat",
        min_count: int = 5,
        max_final_vocab: int | None = None,
        memory_mb: float | None = None,
        workers: int | None = None,
    ) -> None:
        given = zip(CHECKS, (context, window, symmetric, weighting), strict=True)
        self._context = Context(**{name: CHECKS[name](name, value) for name, value in given})
        self._context.check_against(Context())
        self._options: dict[str, Any] = {
            **vars(self._context),
            "min_count": Whole(0)("min_count", min_count),
        }
        for name, value in zip(_OPTIONAL, (max_final_vocab, memory_mb, workers), strict=True):
            self._options[name] = None if value is None else _OPTIONAL[name](name, value)
        self._corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
        text = encoded_of(self._corpus, workers)
        self._vocabulary = Vocabulary().grown(text.types, text.counts, min_count, max_final_vocab)

    def _rebuilding_call(self) -> Call:
        return partial(Cooccurrence, self._corpus, **self._options)

    def __repr__(self) -> str:
        return f"<Cooccurrence: {len(self._vocabulary):,} words>"

    @property
    def keys(self) -> list[Key]:
        """The word of each row and column, by falling frequency."""
        return self._vocabulary.keys

    @property
    def key_to_index(self) -> dict[Key, int]:
        """The row, and column, of each word."""
        return self._vocabulary.index

    @cached_property
    def matrix(self) -> csr_array:
        """The sparse float32 counts, which are computed on first use.

        The cell in row i and column j says how often word j stood in the context of word i.
        """
        workers, budget = self._options["workers"], budget_bytes(self._options["memory_mb"])
        text = encoded_of(self._corpus, workers)
        indexes = self._vocabulary.indexes_of(text.types)
        rows = TextRows(text, indexes, len(self._vocabulary), self._context, budget)
        return whole_matrix(rows, workers, budget)


def origin_of(counts: Cooccurrence) -> tuple[Corpus, dict[str, Any]]:
    """The corpus and the options that it was made with."""
    return counts._corpus, dict(counts._options)

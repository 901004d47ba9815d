"""Near copies among texts, by MinHash with locality-sensitive hashing (Broder 1997).

Each text gets a signature. Texts whose signatures agree in a whole band of places fall into one
bucket, and only those are compared, exactly. So chance can lose a copy, but never make one.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import retrieval as native
from wordkiln.data.corpus import Corpus, encode_rows, encoded_of, pipeline_of
from wordkiln.data.dataset import Dataset, dataset_of
from wordkiln.data.sources.texts import Source, texts_of
from wordkiln.data.tokenizers import Tokenizer, checked_tokenizer
from wordkiln.io.pickling import public
from wordkiln.limits import MAX_WORKERS
from wordkiln.runtime.checks import Number, Whole, flag
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

DEFAULT_THRESHOLD = 0.4

_WORDS_IN_A_SHINGLE, _CHARACTERS_IN_A_SHINGLE = 2, 4
# So many shared shingles count for nothing. Short texts share as many by common phrasing, such as
# "how long does it take to", and one other word often gives them another meaning.
_DISCOUNT = 8
_TOKENS_AT_ONCE = 1 << 18
_PLACES_IN_A_KEY = 4  # 16 bits each


@public()
def duplicates(
    texts: Source,
    threshold: float = DEFAULT_THRESHOLD,
    *,
    tokenizer: Tokenizer = "words",
    column: str | int | None = None,
    encoding: str = "utf-8",
    workers: int | None = None,
    progress: bool | None = None,
) -> list[list[int]]:
    """Find the texts that are copies or near copies of each other.

    Two texts are compared by their pairs of neighbouring words. They are near copies if they have
    the same words in the same order, or if they share `threshold` of all their distinct pairs. The
    first 8 shared pairs do not count, so a short text needs a closer copy than a long one. A text
    without a word is a copy of nothing.

    Args:
        texts: Anything that a `Corpus` takes. Each item, row or line is one text. Of text files, a
            `Corpus` itself holds only the lines that have a word, so only those have positions.
        threshold: From 0.2 to 1. Changing a tenth of a long text's words leaves about 0.68.
        tokenizer: As in `Corpus`. With "characters", runs of four take the place of pairs.
        column: The name, or the position from 0, of the text in a table.
        encoding: That of the files.
        workers: The number of threads; by default one for each core. The result is the same.
        progress: Whether to show a bar; by default only on a terminal or in a notebook.

    Returns:
        Groups of positions, counted from 0. The groups, and the positions in each, are in order. To
            remove the copies, keep the first text of each group.

    Raises:
        OptionError: An option is out of its range.
        CorpusError: The texts cannot be read.

    Examples:
        >>> duplicates([
        ...     "I ordered a new card two weeks ago and it has still not arrived",
        ...     "How do I change my PIN?",
        ...     "I ordered a new card three weeks ago, and it has still not arrived!",
        ... ])
        [[0, 2]]
    """
    threshold, tokenizer = Number(0.2, 1)("threshold", threshold), checked_tokenizer(tokenizer)
    workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
    progress = None if progress is None else flag("progress", progress)
    if isinstance(texts, Corpus):
        encoded, pipeline = encoded_of(texts, workers), pipeline_of(texts)
    else:
        numbered = enumerate(texts_of(texts, column, encoding=encoding), 1)
        encoded, pipeline = encode_rows(
            numbered, tokenizer=tokenizer, workers=workers, needs_words=True
        )
    span = _CHARACTERS_IN_A_SHINGLE if pipeline.tokenizer == "characters" else _WORDS_IN_A_SHINGLE
    with Pool(workers) as pool:
        return _groups(_first_copies(dataset_of(encoded), span, threshold, pool, progress))


def _first_copies(
    texts: Dataset, span: int, threshold: float, pool: Pool, shown: bool | None
) -> NDArray[np.int64]:
    """For each text, the first text of its group."""
    signatures = np.empty((len(texts), native.SIGNATURE), np.uint16)
    fingerprints = np.empty(len(texts), np.uint64)
    copies = native.Copies(texts.ids, texts.offsets, span, signatures, fingerprints)
    # Either way, a pair at the threshold shares a bucket with a probability of over 0.9.
    band = 3 if threshold >= 0.4 else 2
    band_starts = range(0, native.SIGNATURE - _PLACES_IN_A_KEY + 1, band)

    with Progress(shown, 2 * len(texts), "texts") as progress:

        def sign(bounds: tuple[int, int]) -> None:
            copies.sign(*bounds)
            progress.advance(bounds[1] - bounds[0])

        cuts = np.searchsorted(texts.offsets, np.arange(0, len(texts.ids), _TOKENS_AT_ONCE)[1:])
        pool.spread(sign, list(pairwise([0, *cuts.tolist(), len(texts)])))

        # Equal texts are joined first, and one stands for all of them in the buckets.
        rows = np.flatnonzero(texts.lengths)
        order = rows[np.argsort(fingerprints[rows], kind="stable")]
        copies.join(order, fingerprints[order], 1, _DISCOUNT)
        rows = rows[copies.firsts()[rows] == rows]

        def buckets(start: int) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
            # The key's low places lie outside the band. They put alike texts side by side.
            places = signatures[:, start : start + _PLACES_IN_A_KEY].view(np.uint64)
            keys = places[rows, 0]
            order = _stable_order(keys)
            return rows[order], keys[order] >> np.uint64(16 * (_PLACES_IN_A_KEY - band))

        for order, bucket in pool.imap(buckets, band_starts):
            copies.join(order, bucket, threshold, _DISCOUNT)
            progress.advance(len(texts) // len(band_starts))
    return copies.firsts()


def _stable_order(keys: NDArray[np.uint64]) -> NDArray[np.int64]:
    """As a stable `argsort`, which takes several times as long. Few keys are equal."""
    order = np.argsort(keys)
    is_repeat = keys[order[1:]] == keys[order[:-1]]
    tied = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
    order[tied] = order[tied][np.lexsort((order[tied], keys[order[tied]]))]
    return order


def _groups(firsts: NDArray[np.int64]) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    for first, copy in zip(firsts[later].tolist(), later.tolist(), strict=True):
        groups.setdefault(first, [first]).append(copy)
    return sorted(groups.values())

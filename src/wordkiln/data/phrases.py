"""Finding pairs of words that belong together, and joining them in an encoded corpus."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import text as native
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.encoding.ids import STRETCH, IdWriter, with_room
from wordkiln.errors import OptionTypeError, did_you_mean
from wordkiln.formats.keys import Key
from wordkiln.io.pickling import public
from wordkiln.runtime.checks import POSITIVE, Number, OneOf, Whole

# The phrases of one pass, with their scores: two words, with any connector words between them.
Pairs = dict[tuple[Key, ...], float]

Word = TypeVar("Word")

MOST_PASSES = 10
LONGEST = native.LONGEST_PHRASE  # in tokens
ENGLISH_CONNECTORS = frozenset("a an and at by for from in of on or the to with without".split())  # noqa: SIM905
FOLLOWERS_AT_ONCE = 1 << 23
_MOST_SCANS = 16  # of the ids; a huge corpus takes more memory instead


@public()
@dataclass(frozen=True, kw_only=True)
class Phrases:
    """How a `Corpus` finds phrases such as "new_york". `corpus.phrases` has those it found.

    Args:
        min_count: Join only pairs that occur at least this often.
        threshold: Join only pairs that score above this. The default is 10 for "mikolov" and 0.5
            for "npmi".
        scoring: "mikolov" for word2vec's score, or "npmi" for normalised pointwise mutual
            information.
        passes: How often to search. Each pass can join what the one before it joined, so two passes
            give phrases of up to four words.
        connector_words: Words that may stand inside a phrase, as in "bank_of_america", but never
            start or end one. Give a list, or "english".

    Raises:
        OptionError: An option is unknown, or has a value that cannot be used.
    """

    min_count: int = 5
    threshold: float | None = None
    scoring: Literal["mikolov", "npmi"] = "mikolov"
    passes: int = 1
    connector_words: Iterable[Key] = ()

    def __new__(cls, *args: object, **options: object) -> Self:
        known = [field.name for field in fields(cls)]
        if args:
            raise OptionTypeError("Phrases takes only options: Corpus(text, phrases=Phrases(...)).")
        for name in options.keys() - known:
            advice = did_you_mean(name, known) or f" Its options are {', '.join(known)}."
            raise OptionTypeError(f"Phrases has no option {name!r}.{advice}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        npmi = OneOf("mikolov", "npmi")("scoring", self.scoring) == "npmi"
        threshold = (0.5 if npmi else 10.0) if self.threshold is None else self.threshold
        checked: dict[str, Any] = {
            "min_count": Whole(1)("min_count", self.min_count),
            "threshold": (Number(-1, 1) if npmi else POSITIVE)("threshold", threshold),
            "passes": Whole(1, MOST_PASSES)("passes", self.passes),
            "connector_words": _checked_connectors(self.connector_words),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _checked_connectors(words: object) -> tuple[Key, ...]:
    if isinstance(words, str) and words == "english":
        words = ENGLISH_CONNECTORS
    listed: list[Any] = (
        list(words)
        if isinstance(words, Iterable) and not isinstance(words, str | bytes)
        else [None]
    )
    if not all(isinstance(word, str | int) for word in listed):
        raise OptionTypeError(
            f'connector_words must be a list of words, or "english", not {words!r:.60}.'
        )
    return tuple(sorted(set(listed), key=repr))


def spelling(*words: Key) -> str:
    return "_".join(map(str, words))


def connectors_in(phrases: Iterable[tuple[Word, ...]]) -> set[Word]:
    return {word for phrase in phrases if len(phrase) > 2 for word in phrase[1:-1]}


def _word_ranges(text: Encoded) -> Iterator[tuple[int, int]]:
    """Runs of words whose occurrences, together, are few enough to sort in memory."""
    ends, first = np.cumsum(text.counts), 0
    room = max(FOLLOWERS_AT_ONCE, text.n_tokens // _MOST_SCANS)
    while first < len(ends):
        fitting = np.searchsorted(ends, ends[first] - text.counts[first] + room, side="right")
        stop = max(first + 1, int(fitting))
        yield first, stop
        first = stop


def frequent_pairs(text: Encoded, min_count: int) -> tuple[NDArray[np.int64], int]:
    """Rows of (first, second, count), and the number of distinct pairs of any count."""
    found, distinct = [], 0
    for first, stop in _word_ranges(text):
        counts = text.counts[first:stop]
        cursors, followers = np.cumsum(counts) - counts, np.empty(counts.sum(), np.int32)
        for start in range(0, len(text.ids), STRETCH):
            native.file_followers(text.ids[start : start + STRETCH + 1], first, cursors, followers)
        rows, more = native.count_followers(followers, cursors, len(text.types), min_count)
        rows[:, 0] += first
        found.append(rows)
        distinct += more
    return np.concatenate(found), distinct


def frequent_spans(
    text: Encoded, min_count: int, is_connector: NDArray[np.bool_]
) -> tuple[list[tuple[int, ...]], NDArray[np.int64], int]:
    """Two words and the connectors between them, how often each occurs, and how many there are
    of any count."""
    spans, totals, distinct = [], [], 0
    is_inner = np.append(is_connector, [False] * 3)  # end marks index it from its end
    for first, stop in _word_ranges(text):
        table, counts = native.Table(), np.zeros(0, np.int64)
        for start in range(0, len(text.ids), STRETCH):
            ids = text.ids[start : start + STRETCH + LONGEST]
            places = np.flatnonzero(~is_inner[ids])
            left, right = places[:-1], places[1:]
            chosen = (ids[left] >= first) & (ids[left] < stop) & (ids[right] >= 0)
            chosen &= (left < STRETCH) & (right - left < LONGEST)
            keys = ids.tobytes() + bytes(native.KEY_PADDING)
            found = table.intern(keys, 4 * left[chosen], 4 * right[chosen] + 4)
            counts = with_room(counts, len(table))
            np.add.at(counts, found, 1)
        packed, offsets, _ = table.packed()
        frequent, ids, offsets = (
            np.flatnonzero(counts >= min_count),
            packed.view(np.int32),
            offsets // 4,
        )
        spans += [tuple(ids[offsets[n] : offsets[n + 1]].tolist()) for n in frequent.tolist()]
        totals.append(counts[frequent])
        distinct += len(table)
    return spans, np.concatenate(totals), distinct


def find_phrases(text: Encoded, options: Phrases) -> Pairs:
    """One pass. The best phrases come first."""
    spans: Any
    connectors = set(options.connector_words)
    if connectors and (is_connector := np.array([key in connectors for key in text.types])).any():
        spans, counts, distinct = frequent_spans(text, options.min_count, is_connector)
        ends = np.array([(span[0], span[-1]) for span in spans], np.int64).reshape(-1, 2)
        distinct -= int(is_connector.sum())  # gensim does not count them as words
    else:
        rows, distinct = frequent_pairs(text, options.min_count)
        spans, ends, counts = rows[:, :2], rows[:, :2], rows[:, 2]
    together = counts.astype(np.float64)
    apart = text.counts[ends[:, 0]].astype(np.float64) * text.counts[ends[:, 1]]
    if options.scoring == "npmi":
        scores = np.log(together * text.n_tokens / apart) / -np.log(together / text.n_tokens)
    else:
        # The scale is gensim's, so that thresholds carry over.
        scores = (together - options.min_count) / apart * (len(text.types) + distinct)
    assert options.threshold is not None
    chosen = np.flatnonzero(scores > options.threshold)
    chosen = chosen[np.argsort(-scores[chosen], kind="stable")]
    found = (tuple(map(text.types.__getitem__, spans[number])) for number in chosen.tolist())
    return dict(zip(found, scores[chosen].tolist(), strict=True))


def phrase_table(phrases: Sequence[tuple[int, ...]]) -> tuple[native.Table, NDArray[np.uint8]]:
    """What `Table.join_pairs` needs to join phrases of ids: a table, and which ids connect."""
    table, sizes = native.Table(), 4 * np.fromiter(map(len, phrases), np.int64)
    keys = np.fromiter(chain.from_iterable(phrases), np.int32).tobytes()
    table.intern(keys + bytes(native.KEY_PADDING), np.cumsum(sizes) - sizes, np.cumsum(sizes))
    inner = list(connectors_in(phrases))
    is_connector = np.zeros(max(inner, default=-1) + 1, np.uint8)
    is_connector[inner] = 1
    return table, is_connector


def join_phrases(text: Encoded, phrases: Pairs) -> Encoded:
    """The text with each phrase as one token. Of two that overlap, the left one is joined."""
    index = dict(zip(text.types, range(len(text.types)), strict=True))
    present = [phrase for phrase in phrases if all(map(index.__contains__, phrase))]
    if not present:
        return text
    table, connectors = phrase_table([tuple(map(index.__getitem__, phrase)) for phrase in present])
    # The text may already spell a phrase that way, and two pairs may be spelt alike.
    joined = np.array([index.setdefault(spelling(*pair), len(index)) for pair in present], np.int32)

    numbers, n_types, position = np.full(len(index), -1, np.int32), 0, 0
    with IdWriter() as writer:
        while position < len(text.ids):
            stop = min(position + STRETCH, len(text.ids))
            ids, position = table.join_pairs(joined, text.ids, position, stop, connectors)
            n_types = native.renumber(ids, numbers, n_types)
            writer.write(ids, n_types)
        order = np.argsort(numbers)[len(numbers) - n_types :]
        result = writer.encoded(np.array(list(index), object)[order].tolist())
    return replace(result, empty_documents=text.empty_documents)


def join_tokens(tokens: list[Key], phrases: Pairs, connectors: Collection[Key]) -> list[Key]:
    """As `join_phrases`, for one sentence. `connectors` are `connectors_in(phrases)`."""
    joined: list[Key] = []
    start = None  # of the word that can still begin a phrase
    for token in tokens:
        if start is not None and (phrase := (*joined[start:], token)) in phrases:
            joined[start:], start = [spelling(*phrase)], None
            continue
        if token not in connectors:
            start = len(joined)
        elif start is not None and len(joined) - start >= LONGEST:
            start = None
        joined.append(token)
    return joined

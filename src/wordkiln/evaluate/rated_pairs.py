"""Word pairs whose similarity people have rated."""

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import FormatError, OptionError, did_you_mean, warn
from wordkiln.evaluate import matching
from wordkiln.io.atomic import PathLike
from wordkiln.io.tables import read_rows, split_header
from wordkiln.runtime.checks import Whole, flag
from wordkiln.vectors import queries, search
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_WORD_HEADING = re.compile(r"#?\s*(word|term|w)[ _-]?[12ab]", re.IGNORECASE)
_RATING_HEADING = re.compile(r"sim|score|rating|mean|human|gold|related", re.IGNORECASE)


@dataclass(frozen=True)
class PairScore:
    """How well the cosines of word pairs agree with people's ratings.

    Attributes:
        spearman: The rank correlation of cosines and ratings, or NaN if it is undefined.
        pearson: Their linear correlation, or NaN if it is undefined.
        answered: The number of pairs whose words are both known. Only these are scored.
        total: The number of pairs.
    """

    spearman: float
    pearson: float
    answered: int
    total: int

    @property
    def coverage(self) -> float:
        """The share of the pairs whose words are both known."""
        return self.answered / self.total

    def __str__(self) -> str:
        return (
            f"Spearman {self.spearman:.3f}, Pearson {self.pearson:.3f}; "
            f"{self.answered:,} of {self.total:,} pairs answered"
        )


def word_pairs(
    vectors: VectorsLike,
    path: PathLike,
    restrict_vocab: int | None = None,
    *,
    column: str | int | None = None,
    case_insensitive: bool = True,
) -> PairScore:
    """Compare the cosines of word pairs with people's ratings of their similarity.

    Args:
        vectors: The vectors, or a model that has them.
        path: A table with two words and a rating on each line.
        restrict_vocab: Use only this many first keys.
        column: The heading, or the position from 0, of the ratings in a table with several columns
            of numbers.
        case_insensitive: Whether to match words without regard to letter case.

    Returns:
        The correlations over the pairs whose words are known.

    Raises:
        FileError: The file cannot be read.
        FormatError: A line is not a rated pair, or it is unclear which column has the ratings.

    Examples:
        >>> import wordkiln as wk
        >>> words = ["man", "woman", "king", "queen"]
        >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
        >>> with open("pairs.txt", "w") as file:
        ...     for line in "king queen 9", "king man 6", "king woman 2":
        ...         print(line, file=file)
        >>> round(wk.evaluate.word_pairs(kv, "pairs.txt").spearman, 2)
        1.0
    """
    kv = as_vectors(vectors, "vectors")
    fold, end = flag("case_insensitive", case_insensitive), queries.row_limit(restrict_vocab)
    words, ratings = _read_pairs(path, column)

    keys = table_of(kv).keys[:end]
    first = matching.first_rows([matching.spelling(key, fold) for key in keys])
    spellings = [matching.spelling(word, fold) for word in words]
    asked = [keys[first[word]] if word in first else word for word in spellings]
    matrix, found = kv.lookup(asked, unknown="zeros")
    if end is not None:
        found &= np.array([word in first for word in spellings])
    known = found[::2] & found[1::2]
    unit = search.unit_rows(matrix).astype(np.float64)
    cosines, ratings = (unit[::2] * unit[1::2]).sum(axis=1)[known], ratings[known]

    if len(cosines) < 2 or not np.ptp(cosines) or not np.ptp(ratings):
        warn(
            f"The vectors know {len(cosines):,} of the {len(known):,} pairs in {path}. A "
            "correlation needs pairs that differ in rating and in cosine, so it is NaN."
        )
        return PairScore(math.nan, math.nan, len(cosines), len(known))
    matching.warn_of_low_coverage(path, len(cosines), len(known), "pairs")
    spearman = np.corrcoef(_ranks(cosines), _ranks(ratings))[0, 1]
    pearson = np.corrcoef(cosines, ratings)[0, 1]
    return PairScore(float(spearman), float(pearson), len(cosines), len(known))


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[group], np.float64)


def parse_number(field: str) -> float | None:
    text = unicodedata.normalize("NFKC", field).replace("−", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def _names_a_column(field: str) -> bool:
    return bool(_WORD_HEADING.fullmatch(field) or _RATING_HEADING.match(field))


def _is_rated(row: list[str]) -> bool:
    has_number = any(parse_number(field) is not None for field in row)
    return has_number and sum(map(bool, row)) >= 3 and not any(map(_WORD_HEADING.fullmatch, row))


def _read_pairs(path: PathLike, column: str | int | None) -> tuple[list[str], NDArray[np.float64]]:
    """The words, two for each pair, and the ratings."""
    table = read_rows(path, 3)
    if not any(_is_rated(row.cells) for row in table):
        raise FormatError(f"{path} holds no rated pairs. Each is a row of two words and a number.")
    headings, body = split_header(path, table, _is_rated, _names_a_column, "rating")
    rows, width = [row.cells for row in body], len(headings or body[0].cells)
    first, second, rating = _choose_columns(path, headings, rows, width, column)

    words: list[str] = []
    ratings = []
    for number, row, line in body:
        if row == headings:
            continue
        fits = len(row) > max(first, second, rating) and not any(row[width:])
        value = parse_number(row[rating]) if fits and row[first] and row[second] else None
        if value is None:
            raise FormatError(
                f"{path}, line {number}: expected two words and a rating in {width} fields, and "
                f"found {line.strip()[:80]!r}. Correct the line, or remove it."
            )
        words += row[first], row[second]
        ratings.append(value)
    return words, np.array(ratings)


def _choose_columns(
    path: PathLike, headings: list[str], rows: list[list[str]], width: int, column: str | int | None
) -> tuple[int, int, int]:
    """The positions of the two words and of the rating."""
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    filled = [at for at in range(width) if any(columns[at])]
    numeric = [
        at
        for at in filled
        if 2 * sum(parse_number(field) is not None for field in columns[at]) >= len(columns[at])
    ]
    words = [at for at, heading in enumerate(headings) if _WORD_HEADING.fullmatch(heading)]
    if len(words) != 2:
        words = [at for at in filled if at not in numeric][:2]
    if len(words) != 2:
        words = filled[:2]  # the keys are numbers

    if isinstance(column, str):
        folded = [heading.casefold() for heading in headings]
        if column.casefold() not in folded:
            raise OptionError(
                f"{path} has no column {column!r}. Its headings are {headings}."
                + did_you_mean(column, headings)
            )
        return words[0], words[1], folded.index(column.casefold())
    if column is not None:
        return words[0], words[1], Whole(0, width - 1)("column", column)

    candidates = [at for at in numeric if at not in words]
    named = [at for at in candidates if headings and _RATING_HEADING.match(headings[at])]
    after_words = [at for at in candidates if at > words[1]]
    if named:
        # SimLex-999 also has a column "SimAssoc333", which holds only 0 and 1.
        graded = [at for at in named if len(set(columns[at])) > 2]
        return words[0], words[1], (graded or named)[0]
    if len(after_words or candidates) == 1:
        return words[0], words[1], (after_words or candidates)[0]
    if not candidates:
        raise FormatError(f"{path} has no column of ratings beside its two columns of words.")
    raise FormatError(
        f"{path} has numbers in the columns {candidates} (counted from 0). Pass column= to say "
        "which holds the ratings. If commas separate the fields, write decimals with a point."
    )

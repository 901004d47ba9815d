"""Analogy questions: a is to b as c is to d."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import FormatError
from wordkiln.evaluate import matching
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike
from wordkiln.io.tables import read_rows
from wordkiln.runtime.checks import flag
from wordkiln.vectors import queries, search
from wordkiln.vectors.keyed import table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.table import Table

_HEADING = re.compile(r"(?:(?:word|term|w)[ _]?)?([a-d]|(?<!^)[1-4])", re.IGNORECASE)


@dataclass(frozen=True)
class AnalogyScore:
    """How well vectors answer a set of analogy questions.

    Attributes:
        accuracy: `correct / answered`, or 0 if no question was answered.
        correct: The number of right answers.
        answered: The number of questions whose four words are all known.
        total: The number of questions.
        sections: The score of each section of the file, by name.
    """

    accuracy: float
    correct: int
    answered: int
    total: int
    sections: dict[str, AnalogyScore] = field(default_factory=dict, repr=False)

    @property
    def coverage(self) -> float:
        """The share of the questions that were answered."""
        return self.answered / self.total

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.1%} right ({self.correct:,} of {self.answered:,}); "
            f"{self.coverage:.1%} of {self.total:,} questions answered"
        )


def analogies(
    vectors: VectorsLike,
    path: PathLike,
    restrict_vocab: int | None = None,
    *,
    method: str = "3cosadd",
    case_insensitive: bool = True,
) -> AnalogyScore:
    """Score vectors on a file of analogy questions.

    Args:
        vectors: The vectors, or a model that has them.
        path: A file with four words on each line. A line ": name" starts a section.
        restrict_vocab: Use only this many first keys, for the questions and for the answers.
        method: "3cosadd" or "3cosmul", as in `KeyedVectors.analogy`.
        case_insensitive: Whether to match words without regard to letter case.

    Returns:
        The accuracy on the questions whose words are known, overall and by section.

    Raises:
        FileError: The file cannot be read.
        FormatError: A line is not a question, or the file holds none.

    Examples:
        >>> import wordkiln as wk
        >>> words = ["man", "woman", "king", "queen"]
        >>> kv = wk.KeyedVectors(words, [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
        >>> from pathlib import Path
        >>> _ = Path("questions.txt").write_text("man woman king queen")
        >>> wk.evaluate.analogies(kv, "questions.txt").accuracy
        1.0
    """
    table = table_of(as_vectors(vectors, "vectors"))
    multiply = queries.analogy_method("method", method) == "3cosmul"
    fold, end = flag("case_insensitive", case_insensitive), queries.row_limit(restrict_vocab)
    names, questions = read_questions(path)

    spell = partial(matching.spelling, case_insensitive=fold)
    known, right = answer_questions(table, table.keys[:end], questions, spell, multiply)
    matching.warn_of_low_coverage(path, int(known.sum()), len(known), "questions")

    members: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        if name:
            members.setdefault(name, []).append(number)
    sections = {name: _score(right[own], known[own], {}) for name, own in members.items()}
    return _score(right, known, sections)


def answer_questions(
    table: Table,
    keys: Sequence[Key],
    questions: list[list[str]],
    spell: Callable[[Key], str],
    multiply: bool,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which questions have only words among `keys`, the table's first, and which come out right."""
    spellings, end = list(map(spell, keys)), len(keys)
    first = matching.first_rows(spellings)
    row_of = cache(lambda word: first.get(spell(word), -1))
    rows = np.array([[row_of(word) for word in question] for question in questions], np.int32)
    known = np.asarray((rows >= 0).all(axis=1))
    right = np.zeros(len(rows), np.bool_)
    right[known] = rows[known, 3] == search.answer_analogies(
        table.matrix[:end],
        table.scales[:end],
        np.ascontiguousarray(rows[known, :3]),
        np.array([first[spelling] for spelling in spellings], np.int32),
        multiply,
    )
    return known, right


def _score(
    right: NDArray[np.bool_], known: NDArray[np.bool_], sections: dict[str, AnalogyScore]
) -> AnalogyScore:
    correct, answered = int(right.sum()), int(known.sum())
    return AnalogyScore(correct / max(answered, 1), correct, answered, len(known), sections)


def read_questions(path: PathLike) -> tuple[list[str], list[list[str]]]:
    """Each question's section, and its four words."""
    names: list[str] = []
    questions: list[list[str]] = []
    section, order = "", [0, 1, 2, 3]
    for number, fields, line in read_rows(path, 4):
        words = [word for word in fields if word]
        if words and words[0].startswith(":") and (len(words) != 4 or words[0] == ":"):
            section = " ".join(words)[1:].strip()
        elif not (questions or section) and (headed := _order_of_headings(words)):
            order = headed
        elif len(words) == 4:
            names.append(section)
            questions.append([words[at] for at in order])
        else:
            raise FormatError(
                f"{path}, line {number}: a question has 4 words, and {line.strip()[:80]!r} has "
                f'{len(words)}. A section starts with ": ", and a comment with "# ".'
            )
    if not questions:
        raise FormatError(f"{path} holds no questions. Each is a line of four words.")
    return names, questions


def _order_of_headings(words: list[str]) -> list[int] | None:
    """The places of the four columns, if this is a header such as "a,b,c,d" or "word1,..."."""
    marks = [found[1].lower() if (found := _HEADING.fullmatch(word)) else "" for word in words]
    is_header = sorted(marks) in (list("abcd"), list("1234"))
    return sorted(range(4), key=marks.__getitem__) if is_header else None

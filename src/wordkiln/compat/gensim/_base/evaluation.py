"""Scores on test sets, in the shapes that gensim returns."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base.queries import Queries
from wordkiln.errors import FormatError, warn
from wordkiln.evaluate.analogy_questions import answer_questions, read_questions
from wordkiln.evaluate.matching import first_rows
from wordkiln.evaluate.rated_pairs import parse_number
from wordkiln.io.atomic import PathLike
from wordkiln.io.text import checked_encoding, lines
from wordkiln.runtime.checks import OneOf

_METHODS = OneOf("most_similar", "most_similar_cosmul")


def _spelling(key: object, case_insensitive: bool) -> str:
    return str(key).upper() if case_insensitive else str(key)


class Evaluations(Queries):
    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy, and each section's right and wrong questions; last, those of them all."""
        multiply = _METHODS("similarity_function", similarity_function) != "most_similar"
        names, questions = read_questions(analogies)
        spell = partial(_spelling, case_insensitive=case_insensitive)
        keys, asked = self.index_to_key[:restrict_vocab], [tuple(map(spell, q)) for q in questions]
        known, right = answer_questions(self._table(), keys, questions, spell, multiply)
        sections: dict[str, dict[str, Any]] = {
            name: {"section": name, "correct": [], "incorrect": []} for name in names
        }
        total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
        counted = np.flatnonzero(known | dummy4unknown).tolist()
        for at in counted:
            for section in (sections[names[at]], total):
                section["correct" if right[at] else "incorrect"].append(asked[at])
        return len(total["correct"]) / max(1, len(counted)), [*sections.values(), total]

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Pearson's and Spearman's results from SciPy, and the percentage of unknown pairs."""
        from scipy import stats

        keys = self.index_to_key[:restrict_vocab]
        first = first_rows([_spelling(key, case_insensitive) for key in keys])
        rated = _rated_pairs(pairs, delimiter, encoding)
        scored, unknown = [], 0
        for *words, rating in rated:
            a, b = (first.get(_spelling(word, case_insensitive), -1) for word in words)
            unknown += min(a, b) < 0
            if min(a, b) >= 0:
                scored.append((rating, float(self.similarity(keys[a], keys[b]))))
            elif dummy4unknown:
                scored.append((rating, 0.0))
        if len(scored) < 2:
            raise FormatError(
                f"{pairs} has {len(rated):,} pairs with delimiter={delimiter!r}, and the vectors "
                f"know {len(rated) - unknown:,} of them. A correlation needs at least two."
            )
        columns = np.array(scored).T
        return stats.pearsonr(*columns), stats.spearmanr(*columns), 100 * unknown / len(rated)


def _rated_pairs(
    path: PathLike, delimiter: str | None, encoding: str
) -> list[tuple[str, str, float]]:
    rated: list[tuple[str, str, float]] = []
    skipped = []
    for number, line in lines(Path(path).expanduser(), checked_encoding(encoding)):
        if line.strip() and not line.startswith("#"):
            fields = [field.strip().strip('"') for field in line.split(delimiter)]
            fields = [field for field in fields if field]
            if len(fields) == 3 and (rating := parse_number(fields[2])) is not None:
                rated.append((fields[0], fields[1], rating))
            elif rated or len(fields) > 3:  # a title or headings may stand above the first pair
                skipped.append(number)
    if skipped:
        warn(
            f"{path}, line {skipped[0]}: not two words and a rating. Such lines were left out "
            f"({len(skipped):,} in all)."
        )
    return rated

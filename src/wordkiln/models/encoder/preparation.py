"""From the rows that were read to the weights that training starts with, and its examples."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.errors import CorpusError, OptionError
from wordkiln.models.encoder.examples import (
    CROWDED,
    Examples,
    crowding,
    neighbours_of,
    passes_for,
    short_sample,
)
from wordkiln.models.encoder.sources import Rows
from wordkiln.models.encoder.start import (
    Stems,
    place_new_words,
    row_lengths,
    text_vectors,
    typical_length,
)
from wordkiln.models.encoder.teaching import Lesson, narrowing, require_width, rotation_onto
from wordkiln.models.encoder.texts import LONGEST_TEXT, Numbers, Texts
from wordkiln.models.encoder.weights import EncoderWeights
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import unit_rows

_KEPT_OF_LENGTH = 0.25  # the power of a given row's own length
_IDF_POWER = 0.75
_IDF_POWER_IF_CROWDED = 0.5  # among rewordings, a rare word is mostly another way to say a thing
_WORD_WEIGHT_IF_CROWDED = 4  # so there a row starts mostly from what the teacher says of its word


def usual_epochs(rows: Rows) -> int:
    return passes_for(max(rows.n_rows, len(rows.ids) // LONGEST_TEXT))


class Preparation:
    """`is_warm` says that the table has trained rows already, from `init` or from an earlier run.
    `leaning`, from 0 to 1, says how far their lengths are first adapted to these texts."""

    def __init__(
        self, rows: Rows, vocabulary: Vocabulary, seed: int, *, is_warm: bool, leaning: float = 0
    ) -> None:
        self._vocabulary, self._is_warm, self._seed = vocabulary, is_warm, seed
        self._leaning = leaning
        self._texts, self._usual_epochs = Texts(rows, vocabulary), usual_epochs(rows)
        self._lesson = Lesson.of(rows, self._texts, vocabulary, not is_warm)
        self._short = short_sample(self._texts, seed, self._lesson.texts)
        self._held_out: tuple[Preparation, Floats | None] | None = None

    def steps(
        self, weights: EncoderWeights, shares: Floats, pool: Pool, progress: bool | None
    ) -> Iterator[EncoderWeights]:
        """The weights after each call of the teacher, and last those that are ready to train.

        `shares` has a factor on each word's learning rate.
        """
        if weights.squares is not None:
            return
        if len(self._lesson.texts):
            for answers in self._lesson.answers(weights.answers, pool, progress):
                yield (weights := replace(weights, answers=answers))
        with single_threaded_blas():
            weights = self._started(weights, shares, pool)
        yield weights

    def examples(self, weights: EncoderWeights) -> Examples:
        crowded = self._short[: 0 if weights.neighbours is None else None]
        n_targets = 0 if weights.targets is None else len(weights.targets)
        n_neighbours = 0 if weights.neighbours is None else len(weights.neighbours)
        if (n_neighbours, n_targets) != (len(crowded), len(self._lesson.texts)):
            raise OptionError("The checkpoint does not fit these texts. Delete it.")
        return Examples(self._texts, crowded, self._lesson.texts, self._usual_epochs)

    def held_out(
        self, rows: Rows, weights: EncoderWeights, pool: Pool
    ) -> tuple[Examples, EncoderWeights]:
        """The same kinds of example for validation texts, with their targets and neighbours."""
        if self._held_out is None:
            other = Preparation(rows, self._vocabulary, self._seed, is_warm=True)
            answers = [None, *other._lesson.answers(None, pool, False)] if rows.teacher else [None]
            self._held_out = other, None if answers[-1] is None else _targets(answers[-1], weights)
        other, targets = self._held_out
        is_crowded = weights.neighbours is not None and len(other._short) > 0
        weights = replace(weights, targets=targets, neighbours=None)
        with single_threaded_blas():
            weights = other._with_neighbours(weights, pool) if is_crowded else weights
        return other.examples(weights), weights

    def _started(self, weights: EncoderWeights, shares: Floats, pool: Pool) -> EncoderWeights:
        table, counts = weights.vectors, self._vocabulary.counts
        if not len(self._texts.distinct):
            if not self._is_warm:
                raise CorpusError("No text has a word of the vocabulary.")
            return replace(weights, squares=np.zeros_like(shares), rates=np.zeros_like(shares))
        stems = Stems(self._texts, self._vocabulary, pool)
        is_crowded = crowding(stems, self._short) >= CROWDED
        if not self._is_warm:
            table[:] = stems.latent_rows(table.shape[1], self._seed)
        if weights.answers is not None:
            word_weight = _WORD_WEIGHT_IF_CROWDED if is_crowded else 1
            weights = self._taught(weights, weights.answers, stems, word_weight, pool)
        new = np.flatnonzero((row_lengths(table) == 0) & (counts > 0) & (shares > 0))
        if self._is_warm and len(new):
            directions = self._directions_of_texts(weights, stems)[new]
            place_new_words(table, new, directions, stems, counts, self._seed)
        power = _IDF_POWER_IF_CROWDED if is_crowded else _IDF_POWER
        if not self._is_warm:
            rates = _set_lengths(table, stems.idf, power, counts)
        else:
            if self._leaning:
                _lean_to_rarity(table, stems.idf**power, counts, self._leaning * (shares > 0))
            rates = row_lengths(table)
        if is_crowded:
            weights = self._with_neighbours(weights, pool)
        return replace(weights, squares=np.zeros_like(rates), rates=rates * shares)

    def _directions_of_texts(self, weights: EncoderWeights, stems: Stems) -> Floats:
        """For each word, where its texts lie by the table so far, and by the teacher."""
        table, numbers = weights.vectors, self._texts.distinct
        width = table.shape[1]
        directions = stems.mean_directions(
            numbers, lambda span: text_vectors(self._texts, numbers[span], table), width
        )
        if (targets := weights.targets) is not None:
            directions += stems.mean_directions(self._lesson.texts, targets.__getitem__, width)
        return directions

    def _taught(
        self, weights: EncoderWeights, answers: Floats, stems: Stems, word_weight: float, pool: Pool
    ) -> EncoderWeights:
        """With targets. A new table is moved into the teacher's space."""
        lesson, table = self._lesson, weights.vectors
        of_texts, of_words = np.split(answers, [len(lesson.texts)])
        if weights.teacher_axes is None:
            mean, axes = narrowing(of_texts, of_words, table.shape[1], pool)
            if self._is_warm:
                axes = rotation_onto(
                    of_texts - mean, text_vectors(self._texts, lesson.texts, table)
                )
            weights = replace(weights, teacher_mean=mean, teacher_axes=axes)
        targets = _targets(of_texts, weights)
        if not self._is_warm:
            table[:] = unit_rows(table)
            table += stems.mean_directions(lesson.texts, targets.__getitem__, table.shape[1])
            if len(of_words):
                centred = of_words - of_words.mean(axis=0)
                table[lesson.words] += word_weight * unit_rows(centred @ weights.teacher_axes)
            table[:] = unit_rows(table)
        return replace(weights, answers=None, targets=targets)

    def _with_neighbours(self, weights: EncoderWeights, pool: Pool) -> EncoderWeights:
        """Those by the teacher, if there is one."""
        if weights.targets is None:
            vectors = text_vectors(self._texts, self._short, weights.vectors)
        else:
            vectors = weights.targets[np.searchsorted(self._lesson.texts, self._short)]
        return replace(weights, neighbours=neighbours_of(vectors, pool))


def _set_lengths(table: Floats, idf: Floats, power: float, counts: Numbers) -> Floats:
    """Give each row a weighted geometric mean of its `idf` and its length so far, such that
    a typical token has 1. Returns the rows' learning rates, which follow their rarity."""
    rates, explained = idf**power, row_lengths(table)
    lengths = rates * explained ** (1 - power)
    table *= (lengths / explained.clip(1e-20) / typical_length(lengths, counts))[:, None]
    return rates / np.float32(typical_length(rates, counts))


def _lean_to_rarity(table: Floats, idf: Floats, counts: Numbers, strengths: NDArray[Any]) -> None:
    """A table from elsewhere does not know which words are rare in these texts."""
    before, lengths = row_lengths(table), idf * row_lengths(table) ** _KEPT_OF_LENGTH
    lengths *= typical_length(before, counts) / typical_length(lengths, counts)
    table *= ((lengths / before.clip(1e-20)) ** strengths)[:, None]


def _targets(answers: Floats, weights: EncoderWeights) -> Floats:
    assert weights.teacher_mean is not None and weights.teacher_axes is not None
    require_width(answers, len(weights.teacher_mean))
    return unit_rows((answers - weights.teacher_mean) @ weights.teacher_axes)

"""Asking the teacher, and turning its answers into targets and starting rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.errors import OptionError
from wordkiln.models.encoder.sources import Rows
from wordkiln.models.encoder.start import principal_axes
from wordkiln.models.encoder.texts import Numbers, Texts
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.search import unit_rows

_ASKED_AT_ONCE = 256
_MOST_WORDS = 60_000


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the teacher is asked about: some distinct texts, and then some words."""

    rows: Rows
    text_rows: Numbers
    texts: Numbers  # the numbers of those rows' texts
    words: Numbers
    spellings: list[str]

    @classmethod
    def of(cls, rows: Rows, texts: Texts, vocabulary: Vocabulary, asks_words: bool) -> "Lesson":
        sampled = np.array(list(rows.taught), np.int64)
        sampled = sampled[texts.have_words(texts.of_row[sampled])]
        firsts = np.unique(texts.groups[texts.of_row[sampled]], return_index=True)[1]
        sampled = sampled[np.sort(firsts)]
        words = np.zeros(0, np.int64)
        if asks_words and rows.teacher and rows.teacher.teaches_words:
            # Words of the teacher's own have no count, and nothing else to start from.
            unseen = vocabulary.counts == 0
            words = np.flatnonzero(unseen | (np.arange(len(vocabulary)) < _MOST_WORDS))
        spellings = [str(vocabulary.keys[word]).replace("_", " ") for word in words.tolist()]
        return cls(rows, sampled, texts.of_row[sampled], words, spellings)

    def answers(self, so_far: Floats | None, pool: Pool, shown: bool | None) -> Iterator[Floats]:
        """Go on asking. Yields all the answers up to then, as unit vectors, after each call."""
        teacher, rows = self.rows.teacher, self.text_rows.tolist()
        assert teacher
        asked = [self.rows.taught[row] for row in rows] + self.spellings
        work = np.cumsum([0, *(len(text) + 10 for text in asked)])
        done, answers = 0 if so_far is None else len(so_far), None
        with Progress(shown, int(work[-1]), "characters", int(work[done])) as progress:
            progress.begin("asking the teacher")
            for start in range(done, len(asked), _ASKED_AT_ONCE):
                some = slice(start, end := min(start + _ASKED_AT_ONCE, len(asked)))
                found = unit_rows(teacher.answer(rows[some], asked[some], pool))
                if answers is None:
                    width = (found if so_far is None else so_far).shape[1]
                    answers = np.empty((len(asked), width), np.float32)
                    answers[:done] = so_far if done else 0
                require_width(found, answers.shape[1])
                answers[some] = found
                progress.advance(int(work[end] - work[start]))
                yield answers[:end]


def require_width(answers: Floats, width: int) -> None:
    if answers.shape[1] != width:
        raise OptionError(
            f"The teacher gives vectors of {answers.shape[1]} dimensions, and gave {width} before. "
            "Use the same teacher throughout."
        )


def narrowing(texts: Floats, words: Floats, width: int, pool: Pool) -> tuple[Floats, Floats]:
    """The mean of the teacher's vectors for texts, and the axes along which they vary most.

    Words count a little, and decide the axes that a few texts leave open.
    """
    mean = texts.mean(axis=0, dtype=np.float64).astype(np.float32)
    if len(texts) < 2:
        mean = np.zeros_like(mean)  # or the one target would be zero
    rows = texts - mean
    if len(words):
        weight = np.float32(np.sqrt(0.1 * len(texts) / len(words)))
        rows = np.vstack([rows, (words - words.mean(axis=0)) * weight])
    axes = np.zeros((len(mean), width), np.float32)
    axes[:, : len(mean)] = principal_axes(rows, pool)[1][:, :width]
    return mean, axes


def rotation_onto(targets: Floats, vectors: Floats) -> Floats:
    """The map without distortion that brings the teacher's vectors nearest to a table's own."""
    left, _, right = np.linalg.svd(targets.T.astype(np.float64) @ vectors, full_matrices=False)
    return np.asarray(left @ right, np.float32)

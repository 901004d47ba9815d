"""An encoder's table, and what a checkpoint holds beside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wordkiln.engine.weights import Mask, Weights, read_frozen
from wordkiln.formats.kiln import KilnFile
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats, compacted


@dataclass(frozen=True, eq=False)
class EncoderWeights(Weights):
    vectors: Floats
    frozen: Mask | None = None
    n_pairs: int = 0  # that it has learnt from
    # A teacher's vector v becomes the target (v - teacher_mean) @ teacher_axes, in updates too.
    teacher_name: str | None = None
    teacher_mean: Floats | None = None
    teacher_axes: Floats | None = None

    # Until training starts: the teacher's unit vectors so far, for the texts and then for words.
    answers: Floats | None = None

    # From then until it ends
    squares: Floats | None = None  # AdaGrad's accumulator for each row
    rates: Floats | None = None  # a factor on each row's steps
    targets: Floats | None = None  # for each text that the teacher was asked about
    neighbours: NDArray[np.int32] | None = None  # for each sampled short text, others of the sample

    def metadata(self) -> dict[str, Any]:
        return {"teacher": self.teacher_name, "pairs": self.n_pairs}

    def finished(self) -> Self:
        teacher = self.teacher_name, self.teacher_mean, self.teacher_axes
        return type(self)(compacted(self.vectors), self.frozen, self.n_pairs, *teacher)

    @classmethod
    def from_file(cls, file: KilnFile, words: int, width: int) -> Self:
        def optional(name: str, dtype: type, *shape: int | None) -> Any:
            return file.array(name, dtype, *shape) if name in file.arrays else None

        mean, name = optional("teacher_mean", np.float32, None), file.metadata.get("teacher")
        neighbours = optional("neighbours", np.int32, None, None)
        if not isinstance(name, str | None):
            raise file.damaged("its teacher has no name")
        if neighbours is not None and ((neighbours < 0) | (neighbours >= len(neighbours))).any():
            raise file.damaged("a neighbour is out of range")
        with file.interpreting():
            n_pairs = Whole(0)("pairs", file.metadata["pairs"])
        squares = optional("squares", np.float32, words)
        return cls(
            file.array("vectors", np.float32, words, width),
            read_frozen(file, words),
            n_pairs,
            name,
            mean,
            None if mean is None else file.array("teacher_axes", np.float32, len(mean), width),
            optional("answers", np.float32, None, None),
            squares,
            None if squares is None else file.array("rates", np.float32, words),
            optional("targets", np.float32, None, width),
            neighbours,
        )

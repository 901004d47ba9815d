"""All that decides how word2vec, fastText or doc2vec is trained."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wordkiln.engine.plan import Config
from wordkiln.runtime.memory import Floats


@dataclass(frozen=True)
class Subwords:
    """Character n-grams of `min_n` to `max_n` characters are hashed into `bucket` rows."""

    min_n: int
    max_n: int
    bucket: int


@dataclass(frozen=True, kw_only=True)
class Word2VecConfig(Config):
    """`Word2Vec` explains these options."""

    architecture: str  # "skipgram", "cbow-sum", "cbow-mean" or "cbow-mean-exact"
    objective: str
    window: int
    negative: int
    ns_exponent: float
    share_negatives: bool
    sample: float
    subwords: Subwords | None = None
    blends: bool = False  # whether the word vectors are a blend of both matrices
    # Each word's chance to survive subsampling, if it is not the one that `sample` gives.
    keep: NDArray[np.float64] | None = field(default=None, compare=False)
    windows: str = "shrunk"  # at random, or always "full", or the whole "sentence"

    @property
    def fits_blocks(self) -> bool:
        """Whether an example touches one input row and output rows of one bucket, as the block
        schedule requires."""
        return (self.architecture, self.objective, self.subwords) == ("skipgram", "negative", None)

    @property
    def groups_ngrams(self) -> bool:
        """Whether n-grams that move together are trained as one row (see groups.py)."""
        return bool(self.subwords) and not self.deterministic and self.objective != "softmax"

    @property
    def suits_fixed_point(self) -> bool:
        """Whether 16-bit rows serve. A sum of rows could be out of their range, and a change that
        is divided among rows would be too small for them."""
        return self.architecture in ("skipgram", "cbow-mean") and self.alpha < 0.5

    @property
    def headroom(self) -> int:
        """Bits that widen the range of 16-bit rows. A frequent n-gram takes the whole change of
        every word that has it, and its weights swing several times as far as any word's."""
        return 1 if self.subwords else 0

    def worst_loss(self, words: int) -> float:
        """Several times the loss of guessing."""
        guessing = (1 + self.negative) * math.log(2)
        return 3 * (guessing if self.objective == "negative" else guessing + math.log(words))


@dataclass(frozen=True, eq=False)
class RowRates:
    """What multiplies the learning rate of each row of a matrix. None stands for ones, and a row
    with 0 keeps its bytes."""

    inputs: Floats | None = None
    outputs: Floats | None = None
    nodes: Floats | None = None
    ngrams: Floats | None = None

    def __bool__(self) -> bool:
        return any(rates is not None for rates in vars(self).values())

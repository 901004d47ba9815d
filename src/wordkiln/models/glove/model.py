"""GloVe (Pennington, Socher and Manning 2014): vectors whose products fit the log counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from wordkiln.data.counts.contexts import CHECKS
from wordkiln.data.encoding.encoded import CountedText, Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.data import CountMatrix
from wordkiln.engine.increment import Increment
from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.models.base import DescentModel
from wordkiln.models.counts.base import WEIGHTING_HELP, WINDOW_HELP, CooccurrenceModel
from wordkiln.models.counts.given import checked_counts
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.glove.config import GloVeConfig
from wordkiln.models.glove.job import GloVeJob
from wordkiln.models.glove.updating import context_sums, move_toward, row_rates
from wordkiln.models.glove.weights import (
    BIAS,
    GloVeWeights,
    read_weights,
    starting_weights,
)
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime import checks
from wordkiln.runtime.checks import POSITIVE, Number, OneOf, Whole
from wordkiln.runtime.memory import Floats

_RATES = {"adagrad": 0.12, "sgd": 0.05}
_FEWEST_EPOCHS, _MOST_EPOCHS = 15, 100
_AMPLE_TOKENS = 5_000_000  # A shorter text gets more epochs by default.


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class GloVe(
    CooccurrenceModel[GloVeWeights], WarmStartModel[GloVeWeights], DescentModel[GloVeWeights]
):
    """Word vectors whose products fit the logarithms of co-occurrence counts.

    `wv` is the sum of the word and the context vectors. For a given seed and instruction set, the
    result is the same for any `workers` and `memory_mb`.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> wk.GloVe(texts, vector_size=8).train().wv["cat"].shape
        (8,)
    """

    window: int | str = option(10, checks.window, WINDOW_HELP)
    weighting: str = option("harmonic", CHECKS["weighting"], WEIGHTING_HELP)
    x_max: float = option(10.0, POSITIVE, "The count from which a pair has full weight.")
    exponent: float = option(0.75, Number(0, 10), "A rarer pair weighs (count / x_max) ** this.")
    optimizer: str = option("adagrad", OneOf("adagrad", "sgd"), '"adagrad" or plain "sgd".')
    alpha: float | None = option(
        None, POSITIVE, "The first learning rate; by default 0.12 for AdaGrad and 0.05 for SGD."
    )
    min_alpha: float | None = option(
        None, Number(0), "The rate falls toward this; by default a hundredth of alpha."
    )
    epochs: int | None = option(
        None, Whole(1), "Passes over the counts; by default 15, and up to 100 for little text."
    )

    _UPDATE_OPTIONS = ("epochs", "alpha", "min_alpha", "freeze", "half_life")
    _CAN_COLLAPSE = True

    @classmethod
    def from_matrix(cls, matrix: Any, keys: Iterable[Key], **options: Any) -> Self:
        """Make a model from counts that you already have.

        Args:
            matrix: A square matrix of co-occurrence counts, sparse or dense.
            keys: The word of each row and column.
            **options: The options of the model, as its constructor takes them.

        Returns:
            An untrained model.

        Raises:
            OptionError: The matrix is not square, a count is negative or not finite, or the keys do
                not match the matrix.
        """
        counts = checked_counts(matrix, np.float32)
        if counts.shape[0] != counts.shape[1]:
            raise OptionError(
                f"GloVe needs a square matrix of words by words, not {counts.shape[0]:,} × "
                f"{counts.shape[1]:,}. PPMI and LSA take any shape."
            )
        return cls._from_counts(counts, keys, None, options)

    @property
    def biases(self) -> Floats:
        """One row for each word: its bias as a word, and as a context."""
        return np.stack([state[:, BIAS] for _, state in self._trained.weights.sides], axis=1)

    def _sides(self) -> tuple[Floats, Floats]:
        weights = self._trained.weights
        return weights.scale * weights.inputs, weights.scale * weights.outputs

    def _choose_options(self, task: Task[GloVeWeights]) -> dict[str, Any]:
        data = cast(CountedText | CountMatrix, task.data)
        tokens = data.matrix.nnz / 3 if isinstance(data, CountMatrix) else data.n_tokens
        if task.scale_rates_by_share:  # no more passes than all the text so far would have had
            tokens = max(tokens, int(task.vocabulary.counts.sum()))
        epochs = round(_FEWEST_EPOCHS * (_AMPLE_TOKENS / tokens) ** 0.5)
        usual = _RATES[self.optimizer]
        rates = self._rates(usual, (self.alpha or usual) / 100)
        return {"epochs": min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS), **rates}

    def _config(self) -> GloVeConfig:
        return self._config_as(GloVeConfig, context=self._context())

    def _starting_weights(self, task: Task[GloVeWeights]) -> GloVeWeights:
        warm = self._warm_start(task)
        config, words = self._config(), task.vocabulary
        weights = starting_weights(config, len(words), task.old_weights, warm)
        increment = self._increment(task)
        if increment and isinstance(task.data, Encoded):
            held = self._held(task, weights.frozen)
            if task.previous and not task.scale_rates_by_share:
                held = increment.before > 0  # at one rate for all, only new words need placing
            sums = context_sums(config, weights.vectors, words, increment, task.data, self.workers)
            move_toward(sums, weights, words, increment, held, self.seed)
        return weights

    def _job(self, task: Task[GloVeWeights], weights: GloVeWeights) -> GloVeJob:
        words, data = task.vocabulary, cast(CountedText | CountMatrix, task.data)
        increment = task.increment_for_rates() if task.previous else self._increment(task)
        rates = row_rates(len(words), increment, self._held(task, weights.frozen))
        if rates is not None and increment and not isinstance(data, Encoded):
            rates[increment.before == 0] = 1  # no text has placed these words
        return GloVeJob(self._config(), weights, words, data, rates)

    def _increment(self, task: Task[GloVeWeights]) -> Increment | None:
        """Fitting a small text's counts would erase given vectors, so training from them is like
        an update of the model that made them."""
        if task.previous or self.init is None:
            return task.increment()
        words = task.vocabulary
        return Increment(words.evidence - words.counts, words.counts.astype(np.float64))

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> GloVeWeights:
        return read_weights(file, len(vocabulary), self.vector_size)

"""The neural language model of Bengio, Ducharme, Vincent and Jauvin (2003)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.weights import random_stream
from wordkiln.errors import LimitError, OptionError
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.limits import MAX_SOFTMAX_VOCABULARY, MAX_VECTOR_SIZE, MAX_WINDOW
from wordkiln.models.base import per_state
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.language import neural_weights
from wordkiln.models.language.descent import NeuralJob
from wordkiln.models.language.neural_weights import (
    LARGE_BATCH,
    NeuralConfig,
    NeuralPredictor,
    NeuralWeights,
)
from wordkiln.models.language.queries import Language, LanguageModel
from wordkiln.models.language.rehearsal import own_text, tokens_to_rehearse
from wordkiln.models.language.symbols import FIRST_WORD, stream_of
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime.checks import POSITIVE, Number, Whole, flag
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors

_REHEARSAL = 3  # This numbers the rehearsal's random stream. The job uses the lower numbers.


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class NeuralLM(WarmStartModel[NeuralWeights], LanguageModel):
    """A language model that predicts a word from the vectors of the words before it.

    The network has one hidden layer of tanh units.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> wk.NeuralLM(texts, vector_size=16).train().predict("a bird")[0][0]
        'sings'
    """

    window: int = option(4, Whole(1, MAX_WINDOW), "How many words before the next one are seen.")
    hidden_size: int | None = option(
        None, Whole(1, MAX_VECTOR_SIZE), "Units of the tanh layer; by default vector_size."
    )
    direct: bool = option(False, flag, "Also connect the word vectors straight to the output.")
    epochs: int | None = option(None, Whole(1), "Passes over the text; by default to suit it.")
    batch_size: int | None = option(None, Whole(1), "Words in a step; by default to suit the text.")
    alpha: float = option(0.01, POSITIVE, "The highest learning rate; it falls to zero.")
    dropout: float = option(0.15, Number(0, 0.95), "The share of units left out of a step.")
    weight_decay: float = option(0.1, Number(0), "Shrinks the two layers' weights at each step.")

    _UPDATE_OPTIONS = ("epochs", "alpha", "batch_size", "freeze", "half_life")

    def embedding(self, kind: str = "input") -> KeyedVectors:
        """Return one of the model's sets of word vectors.

        Args:
            kind: The "input" vectors, the "output" vectors, their "mean", or both side by side
                ("concat").

        Returns:
            The vectors.

        Raises:
            NotTrainedError: The model has not been trained.
            OptionError: The "mean" is asked for, and `hidden_size` differs from `vector_size`.
        """
        if kind == "mean" and self._units != self.vector_size:
            raise OptionError(
                f"Output vectors have hidden_size={self._units} dimensions, and input vectors "
                f'{self.vector_size}, so they have no mean. Ask for "concat".'
            )
        return super().embedding(kind)

    @property
    def _units(self) -> int:
        return self.hidden_size or self.vector_size

    @per_state
    def _language(self) -> Language:
        state = self._trained
        predictor = NeuralPredictor(state.weights.network(), self.window)
        return Language(state.vocabulary, state.pipeline or Pipeline(), predictor)

    def _sides(self) -> tuple[Floats, Floats]:
        weights = self._trained.weights
        return weights.vectors, weights.output_weights[FIRST_WORD:, : self._units]

    # Training

    def _choose_options(self, task: Task[NeuralWeights]) -> dict[str, Any]:
        # A short text needs small batches and more passes, to be given enough steps.
        size = len(task.text.ids)
        if increment := task.increment_for_rates():
            size += tokens_to_rehearse(increment.before.sum(), size)
        batch_size = self.batch_size or min(max(size // 400, 16), LARGE_BATCH)
        return {"batch_size": batch_size, "epochs": min(max(800 * batch_size // size, 3), 50)}

    def _config(self, task: Task[NeuralWeights] | None = None) -> NeuralConfig:
        first_epoch = len(task.previous.history) if task and task.previous else 0
        return self._config_as(NeuralConfig, hidden_size=self._units, first_epoch=first_epoch)

    def _starting_weights(self, task: Task[NeuralWeights]) -> NeuralWeights:
        words, warm = task.vocabulary, self._warm_start(task)
        if len(words) > MAX_SOFTMAX_VOCABULARY:
            also = ", and give init fewer words" if len(warm.rows) else ""
            raise LimitError(
                f"NeuralLM scores every word at every step, and {len(words):,} words are past its "
                f"limit of {MAX_SOFTMAX_VOCABULARY:,}. Set max_final_vocab (10,000 is usual){also}."
            )
        stream = stream_of(task.text, words)
        return neural_weights.starting_weights(
            self._config(task), words, stream, task.old_weights, warm
        )

    def _job(self, task: Task[NeuralWeights], weights: NeuralWeights) -> NeuralJob:
        config, stream = self._config(task), stream_of(task.text, task.vocabulary)
        if task.old_weights and (increment := task.increment_for_rates()):
            tokens = tokens_to_rehearse(increment.before.sum(), len(stream))
            random = random_stream(self.seed, _REHEARSAL, config.first_epoch)
            rehearsed = own_text(task.old_weights.network(), self.window, tokens, random)
            stream = np.append(stream, rehearsed)
            config = replace(config, alpha=config.alpha * increment.overall_share() ** 0.5)
        held = self._held(task, weights.frozen)
        return NeuralJob(config, weights, task.vocabulary, stream, held)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> NeuralWeights:
        return neural_weights.read_weights(self._config(), file, len(vocabulary))

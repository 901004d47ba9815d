"""The neural language model's config and weights, and the predictions that those make."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.plan import Config
from wordkiln.engine.weights import Mask, WarmStart, Weights, random_stream, read_frozen
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.models.language.network import Network
from wordkiln.models.language.predictor import Logs, Predictor
from wordkiln.models.language.symbols import FIRST_WORD, Symbols, context_after, contexts_at
from wordkiln.runtime.blas import single_threaded_blas
from wordkiln.runtime.memory import Floats, require_memory
from wordkiln.runtime.threads import Pool

LARGE_BATCH = 512  # BLAS gains little from more


@dataclass(frozen=True, kw_only=True)
class NeuralConfig(Config):
    """`NeuralLM` explains these options."""

    window: int
    hidden_size: int
    direct: bool
    batch_size: int
    dropout: float
    weight_decay: float
    first_epoch: int = 0  # its number in the history: each epoch has random numbers of its own

    def shapes(self, words: int) -> dict[str, tuple[int, int]]:
        inputs = self.window * self.vector_size
        return {
            "marks": (FIRST_WORD, self.vector_size),
            "vectors": (words, self.vector_size),
            "hidden_weights": (self.hidden_size, inputs + 1),
            "output_weights": (FIRST_WORD + words, self.hidden_size + self.direct * inputs + 1),
        }


@dataclass(frozen=True, eq=False)
class NeuralWeights(Weights):
    marks: Floats  # the vectors of END and UNKNOWN
    vectors: Floats
    hidden_weights: Floats
    output_weights: Floats
    frozen: Mask | None
    # The optimizer's mean square for each row of the network's matrices. A checkpoint needs them.
    squares: Arrays = field(default_factory=dict)

    def arrays(self) -> Arrays:
        return super().arrays() | {f"squares.{name}": rows for name, rows in self.squares.items()}

    def copy(self) -> Self:
        return replace(super().copy(), squares={n: rows.copy() for n, rows in self.squares.items()})

    def finished(self) -> Self:
        return replace(self, squares={})

    def network(self) -> Network:
        embeddings = np.vstack([self.marks, self.vectors])
        return Network(embeddings, self.hidden_weights, self.output_weights)


def starting_weights(
    config: NeuralConfig,
    vocabulary: Vocabulary,
    stream: Symbols,
    previous: NeuralWeights | None,
    warm: WarmStart,
) -> NeuralWeights:
    """New arrays for the whole vocabulary: the rows of `previous`, and then random ones."""
    shapes, symbols = config.shapes(len(vocabulary)), FIRST_WORD + len(vocabulary)
    floats = 2 * sum(rows * width for rows, width in shapes.values())
    floats += min(config.batch_size, len(stream)) * (symbols + 5 * shapes["hidden_weights"][1])
    advice = "Lower vector_size, hidden_size, window or batch_size."
    require_memory(4 * floats, "The network", advice)

    random = random_stream(config.seed, 0, config.first_epoch)
    matrices: dict[str, Any] = {
        name: random.standard_normal(shape, np.float32) * np.float32(0.1)
        for name, shape in shapes.items()
    }
    weights = NeuralWeights(**matrices, frozen=warm.frozen)
    weights.hidden_weights[:] *= np.float32(10 / np.sqrt(weights.hidden_weights.shape[1]))
    # With these biases the network starts as the unigram model.
    counts = np.bincount(stream, minlength=symbols)
    counts[FIRST_WORD:] = vocabulary.counts
    weights.output_weights[:] *= np.float32(0.1)
    weights.output_weights[:, -1] = np.log((counts + 0.5) / (counts + 0.5).sum())
    for name in shapes if previous else ():
        matrices[name][: len(getattr(previous, name))] = getattr(previous, name)
    weights.vectors[warm.rows] = warm.vectors
    return weights


def read_weights(config: NeuralConfig, file: KilnFile, words: int) -> NeuralWeights:
    matrices = {
        name: file.array(name, np.float32, *shape) for name, shape in config.shapes(words).items()
    }
    heights = {"embeddings": FIRST_WORD + words, "output_weights": FIRST_WORD + words}
    squares = {
        name: file.array(f"squares.{name}", np.float32, height)
        for name, height in {**heights, "hidden_weights": config.hidden_size}.items()
        if f"squares.{name}" in file.arrays
    }
    return NeuralWeights(**matrices, frozen=read_frozen(file, words), squares=squares)


@dataclass(frozen=True)
class NeuralPredictor(Predictor):
    network: Network
    window: int

    def log_probabilities(self, stream: Symbols, workers: int | None) -> Logs:
        logs = np.empty(len(stream))

        def score(start: int) -> None:
            positions = np.arange(start, min(start + LARGE_BATCH, len(stream)))
            contexts = contexts_at(stream, positions, self.window)
            logs[positions] = self.network.log_probabilities(contexts, stream[positions])

        with single_threaded_blas(), Pool(workers) as pool:
            pool.map(score, range(0, len(stream), LARGE_BATCH))
        return logs

    def log_next(self, sentence: Symbols) -> Logs:
        return self.network.log_distribution(context_after(sentence, self.window))

"""GloVe's weights: how they start, grow, and are read from a file."""

from dataclasses import dataclass

import numpy as np

from wordkiln.engine.weights import Mask, WarmStart, Weights, random_stream, read_frozen
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.models.glove.config import GloVeConfig
from wordkiln.runtime.memory import Floats, require_memory, row_stride

# The columns of a row's state. The kernel finds them after the row's vector: see csrc/glove.h.
BIAS, VECTOR_SQUARES, BIAS_SQUARES, STATE_SIZE = range(4)

_FIRST_BIAS_SQUARES = 100  # so a bias starts at a rate of 0.1
_LONG_VECTOR = 6  # nine in ten of GloVe's own vectors are shorter


@dataclass(frozen=True, eq=False)
class GloVeWeights(Weights):
    vectors: Floats  # scale * (inputs + outputs); a frozen word has the bytes that it came with
    inputs: Floats  # of each word
    outputs: Floats  # of each word as a context
    input_state: Floats  # for each row: its bias, and AdaGrad's sums of squares
    output_state: Floats
    frozen: Mask | None
    scale: float = 1.0  # given vectors train at the length that GloVe's own have

    def metadata(self) -> dict[str, float]:
        return {} if self.scale == 1 else {"scale": self.scale}

    def arrays(self) -> Arrays:
        return {
            "vectors": self.vectors,
            "input": self.inputs,
            "output": self.outputs,
            "input.state": self.input_state,
            "output.state": self.output_state,
            **({} if self.frozen is None else {"frozen": self.frozen}),
        }

    @property
    def sides(self) -> list[tuple[Floats, Floats]]:
        return [(self.inputs, self.input_state), (self.outputs, self.output_state)]


def starting_weights(
    config: GloVeConfig, words: int, previous: GloVeWeights | None, warm: WarmStart
) -> GloVeWeights:
    """New arrays for the whole vocabulary: the rows of `previous`, and then random ones."""
    size, known = config.vector_size, len(previous.vectors) if previous else 0
    require_memory(
        20 * words * row_stride(size + STATE_SIZE + 1),
        f"GloVe's matrices for {words:,} words",
        "Lower vector_size or max_final_vocab.",
    )

    def side(number: int) -> tuple[Floats, Floats]:
        rows, state = np.empty((words, size), np.float32), np.zeros((words, STATE_SIZE), np.float32)
        random_stream(config.seed, number, known).random(dtype=np.float32, out=rows[known:])
        rows[known:] -= 0.5
        rows[known:] /= size
        state[:, VECTOR_SQUARES] = 1
        if previous:
            rows[:known], state[:known] = previous.sides[number]
        # New text has counts of another scale, which the biases must be free to take up.
        state[:, BIAS_SQUARES] = _FIRST_BIAS_SQUARES
        return rows, state

    (inputs, input_state), (outputs, output_state) = side(0), side(1)
    scale = previous.scale if previous else 1.0
    if len(warm.rows):
        scale = float(np.quantile(np.linalg.norm(warm.vectors, axis=1), 0.9)) / _LONG_VECTOR or 1.0
    vectors = scale * (inputs + outputs)
    if previous:
        vectors[:known] = previous.vectors
    vectors[warm.rows] = warm.vectors
    inputs[warm.rows] = outputs[warm.rows] = warm.vectors / (2 * scale)
    return GloVeWeights(vectors, inputs, outputs, input_state, output_state, warm.frozen, scale)


def read_weights(file: KilnFile, words: int, size: int) -> GloVeWeights:
    def state(name: str) -> Floats:
        rows: Floats = file.array(name, np.float32, words, STATE_SIZE)
        if not (rows[:, VECTOR_SQUARES:] >= 1).all():
            raise file.damaged("an AdaGrad accumulator is below 1")
        return rows

    vectors, inputs, outputs = (
        file.array(name, np.float32, words, size) for name in ("vectors", "input", "output")
    )
    states = state("input.state"), state("output.state")
    if not 0 < (scale := float(file.metadata.get("scale", 1))) < np.inf:
        raise file.damaged("its scale is not a positive number")
    return GloVeWeights(vectors, inputs, outputs, *states, read_frozen(file, words), scale)

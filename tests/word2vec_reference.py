"""word2vec in plain NumPy and float64, on the same windows and noise words as the kernels."""

from dataclasses import dataclass, field

import numpy as np

from wordkiln._native import kernels
from wordkiln.models.word2vec.huffman import huffman_links, paths_of
from wordkiln.runtime.memory import kernel_rows, with_padding

SEED = 7
CBOW_LANES = 8
MOST_INPUTS = 16
SKIPGRAM_NOISE_USES = 16
MOST_NOISE_IN_USE = 1024
ONE = 2**kernels.FRACTION_BITS
GO_ON = np.zeros(1, np.int32)


@dataclass
class Problem:
    """One sentence over a small vocabulary, with random weights."""

    architecture: str = "skipgram"
    objective: str = "negative"
    width: int = 20
    words: int = 9
    length: int = 24
    window: int = 3
    negative: int = 5
    shared: bool = True
    subwords: bool = False
    grouped: bool = False  # whether a row stands for several n-grams
    text: list | None = None
    fixed_point: bool = False
    weights: dict = field(init=False)

    def __post_init__(self):
        random = np.random.default_rng(self.width)
        text = self.text or random.integers(self.words, size=self.length)
        ids = np.append(text, -1).astype(np.int32)
        entries = np.array([[word, 2**31] for word in range(self.words)], np.uint32)
        self.sample = kernels.Sample(ids, 0, len(ids), entries, self.window, SEED)
        counts = random.uniform(1, 9, self.words)
        self.table = kernels.alias_table(counts)
        self.paths = paths_of(huffman_links(counts)) if "hierarchical" in self.objective else None
        self.offsets = None
        if self.objective == "nce":
            self.offsets = random.normal(size=self.words).astype(np.float32)
        if self.objective == "hierarchical":
            self.negative = 0
        starts = np.append(0, np.cumsum(random.integers(4, size=self.words)))
        self.ngrams = starts, random.integers(self.words, size=starts[-1]).astype(np.int32)
        self.weights = {
            name: random.normal(0, self.width**-0.25, (self.words, self.width)).astype(np.float32)
            for name in ("inputs", "outputs", "nodes", "ngrams")
        }
        if self.fixed_point:
            self.weights = {name: np.round(rows * ONE) / ONE for name, rows in self.weights.items()}
        self.sizes = random.integers(1, 6 if self.grouped else 2, starts[-1], np.int32)

    def kernel(self, simd):
        """A kernel, and the copy of the weights that it works on."""
        new = {name: kernel_rows(self.words, self.width) for name in self.weights}
        for name in new:
            new[name][:] = self.weights[name]
        padded = {name: with_padding(matrix) for name, matrix in new.items()}
        kernel = kernels.ChunkKernel(
            simd, self.architecture, self.width, padded["inputs"], self.shared
        )
        if self.negative:
            kernel.use_noise(padded["outputs"], self.table, self.negative, self.offsets)
        if self.paths:
            kernel.use_tree(padded["nodes"], *self.paths)
        if self.subwords:
            kernel.use_ngrams(padded["ngrams"], *self.ngrams)
        if self.grouped:
            kernel.use_ngram_sizes(self.sizes)
        return kernel, new

    def train(self, simd, rate, rates=None, seed=SEED):
        """The kernel's loss, count and new weights."""
        kernel, new = self.kernel(simd)
        kernel.use_rates(**rates or {})
        kernel.fixed_point = self.fixed_point
        for matrix in new.values() if self.fixed_point else ():
            kernels.to_fixed_point(with_padding(matrix))
        loss, count = kernel.train(self.sample, rate, rate, seed, GO_ON)
        for matrix in new.values() if self.fixed_point else ():
            kernels.to_floats(with_padding(matrix))
        assert not any(with_padding(matrix)[:, self.width :].any() for matrix in new.values())
        return loss, count, new

    def batches(self):
        """Lists of (input words, target word) that share their noise words, in training order."""
        centres, offsets, contexts = self.sample.windows()
        windows = list(zip(np.split(contexts, offsets[1:-1]), centres, strict=True))
        if self.architecture == "skipgram":
            size = MOST_INPUTS if self.shared else 1
            return [
                [([word], centre) for word in context[first : first + size]]
                for context, centre in windows
                for first in range(0, len(context), size)
            ]
        count = CBOW_LANES if self.shared and self.negative else 1
        edges = [(self.length + 1) * lane // count for lane in range(count + 1)]
        lanes = [windows[edges[lane] : edges[lane + 1]] for lane in range(count)]
        return [[lane[i] for lane in lanes if i < len(lane)] for i in range(max(map(len, lanes)))]

    def questions(self, target, noise):
        """(matrix, row, sign, offset) of each yes-or-no question that predicts `target`."""
        if self.paths:
            starts, paths = self.paths
            for link in paths[starts[target] : starts[target + 1]]:
                yield "nodes", link >> 1, 1 - 2 * (link & 1), 0
        if self.negative:
            for word, sign in [(target, 1), *((word, -1) for word in noise)]:
                if self.offsets is not None:
                    yield "outputs", word, sign, self.offsets[word]
                elif sign == 1 or word != target:
                    yield "outputs", word, sign, 0

    def vector(self, weights, word):
        starts, rows = self.ngrams
        listed = slice(starts[word], starts[word + 1] if self.subwords else 0)
        parts = weights["ngrams"][np.repeat(rows[listed], self.sizes[listed])]
        return (weights["inputs"][word] + parts.sum(axis=0)) / (1 + len(parts))

    def with_noise(self):
        batches = self.batches()
        uses = SKIPGRAM_NOISE_USES if self.architecture == "skipgram" and self.shared else 1
        if uses * self.negative > MOST_NOISE_IN_USE:
            uses = 1
        noise = kernels.draw_noise(self.table, SEED, 1 + len(batches) * self.negative)
        for number, batch in enumerate(batches):
            first = sum(divmod(number, uses)) * self.negative
            yield batch, noise[first : first + self.negative]

    def loss(self, weights):
        total = 0.0
        for batch, noise in self.with_noise():
            for inputs, target in batch:
                hidden = sum(self.vector(weights, word) for word in inputs)
                hidden = hidden / (1 if self.architecture == "cbow-sum" else len(inputs))
                for name, row, sign, offset in self.questions(target, noise):
                    total += np.logaddexp(0, -sign * (hidden @ weights[name][row] + offset))
        return total

    def descend(self, rate):
        """The weights after plain minibatch gradient descent, as the papers describe it."""
        weights = {name: matrix.astype(np.float64) for name, matrix in self.weights.items()}
        for batch, noise in self.with_noise():
            before = {name: matrix.copy() for name, matrix in weights.items()}
            for inputs, target in batch:
                hidden = before["inputs"][inputs].sum(axis=0)
                hidden /= 1 if self.architecture == "cbow-sum" else len(inputs)
                share = 1 / len(inputs) if self.architecture == "cbow-mean-exact" else 1
                for name, row, sign, offset in self.questions(target, noise):
                    z = sign * (hidden @ before[name][row] + offset)
                    step = rate * sign / (1 + np.exp(z))
                    weights[name][row] += step * hidden
                    np.add.at(weights["inputs"], inputs, share * step * before[name][row])
        return weights

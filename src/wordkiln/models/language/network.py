"""The arithmetic of the neural language model: its loss and its gradients.

    inputs   = the vectors of the context's symbols, side by side
    hidden   = tanh(hidden_weights @ [inputs, 1])
    features = [hidden, inputs if direct, 1]
    P(next)  = softmax(output_weights @ features)

Nearly all the work is in the last line. It is cut into shards of the vocabulary, whose scores stay
in cache and which threads take in turn. The cuts and the order of every sum are fixed, so the
result does not depend on the number of threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.language.symbols import Symbols
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_SHARD_SYMBOLS = 1024

Task = TypeVar("Task")
Result = TypeVar("Result")

# Takes the name of a matrix of the network, some of its rows, and their gradient, which it may
# overwrite. The network has finished with those rows, so they can be changed at once.
Receiver = Callable[[str, slice | NDArray[np.int32], Floats], None]


@dataclass(frozen=True)
class _Shard:
    """Some symbols' part of the softmax of a batch."""

    rows: slice
    peaks: Floats  # each example's highest score here
    odds: Floats  # exp(score - peak), symbols by examples
    log_totals: Floats  # each example's log sum exp(score) here


@dataclass(frozen=True)
class Network:
    embeddings: Floats  # a row for each symbol
    hidden_weights: Floats  # a row for each hidden unit; the last column is the bias
    output_weights: Floats  # a row for each symbol; the last column is the bias

    @property
    def direct(self) -> bool:
        return bool(self.output_weights.shape[1] > len(self.hidden_weights) + 1)

    def log_distribution(self, context: Symbols) -> NDArray[np.float64]:
        """log P of every symbol after one context."""
        _, _, features = self._forward(context[None])
        scores: NDArray[np.float64] = (self.output_weights @ features[0]).astype(np.float64)
        scores -= np.logaddexp.reduce(scores)
        return scores

    def log_probabilities(self, contexts: Symbols, targets: Symbols) -> Floats:
        _, _, features = self._forward(contexts)
        totals = [self._shard(rows, features).log_totals for rows in self._cuts()]
        logs: Floats = self._scores(features, targets) - np.logaddexp.reduce(totals)
        return logs

    def sample(self, contexts: Symbols, random: np.random.Generator) -> Symbols:
        """One next symbol for each context, drawn by its probability."""
        scores = self._forward(contexts)[2] @ self.output_weights.T
        totals = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
        draws = random.random((len(contexts), 1), np.float32) * totals[:, -1:]
        return np.asarray((totals < draws).sum(axis=1), np.int32)

    def backpropagate(
        self,
        contexts: Symbols,
        targets: Symbols,
        receive: Receiver,
        pool: Pool,
        input_mask: Floats | float = 1.0,
        hidden_mask: Floats | float = 1.0,
    ) -> float:
        """The batch's summed loss. Its gradients go to `receive`. The masks are dropout's."""
        inputs, hidden, features = self._forward(contexts, input_mask, hidden_mask)
        loss, feature_slopes = self._softmax_backward(features, targets, receive, pool)

        units = len(self.hidden_weights)
        hidden_slopes = feature_slopes[:, :units] * hidden_mask * (1 - hidden * hidden)
        input_slopes = hidden_slopes @ self.hidden_weights[:, :-1]
        if self.direct:
            input_slopes += feature_slopes[:, units:-1]
        input_slopes *= input_mask
        receive("hidden_weights", slice(None), hidden_slopes.T @ inputs)
        receive("embeddings", *_summed_by_row(contexts, input_slopes))
        return loss

    def _forward(
        self, contexts: Symbols, input_mask: Floats | float = 1.0, hidden_mask: Floats | float = 1.0
    ) -> tuple[Floats, Floats, Floats]:
        """[inputs, 1], the hidden layer before dropout, and the features."""
        ones = np.ones((len(contexts), 1), self.embeddings.dtype)
        vectors = self.embeddings[contexts].reshape(len(contexts), -1)
        inputs = np.hstack([vectors * input_mask, ones])
        hidden = np.tanh(inputs @ self.hidden_weights.T)
        return inputs, hidden, np.hstack([hidden * hidden_mask, inputs if self.direct else ones])

    def _softmax_backward(
        self, features: Floats, targets: Symbols, receive: Receiver, pool: Pool
    ) -> tuple[float, Floats]:
        """The summed loss, and its slope along each feature."""
        shards = _each(pool, lambda rows: self._shard(rows, features), self._cuts())
        log_totals = np.logaddexp.reduce([shard.log_totals for shard in shards])
        loss = (log_totals - self._scores(features, targets)).sum(dtype=np.float64)

        def backward(shard: _Shard) -> Floats:
            # The slope along a score is P - [it is the target's], and P = odds * scale. Scaling
            # the small matrices, not the odds, saves a pass over the large one.
            rows, odds = shard.rows, shard.odds
            scale = np.exp(shard.peaks - log_totals)[:, None]
            examples = np.flatnonzero((targets >= rows.start) & (targets < rows.stop))
            odds[targets[examples] - rows.start, examples] -= 1 / scale[examples, 0]
            slopes: Floats = (odds.T @ self.output_weights[rows]) * scale
            receive("output_weights", rows, odds @ (features * scale))
            return slopes

        slopes, *others = _each(pool, backward, shards)
        for other in others:
            slopes += other
        return float(loss), slopes

    def _cuts(self) -> list[slice]:
        symbols = len(self.output_weights)
        count = -(-symbols // _SHARD_SYMBOLS)
        edges = [symbols * number // count for number in range(count + 1)]
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def _shard(self, rows: slice, features: Floats) -> _Shard:
        scores = self.output_weights[rows] @ features.T
        peaks = scores.max(axis=0)
        scores -= peaks
        odds = np.exp(scores, out=scores)
        return _Shard(rows, peaks, odds, peaks + np.log(odds.sum(axis=0)))

    def _scores(self, features: Floats, targets: Symbols) -> Floats:
        scores: Floats = np.einsum("ij,ij->i", self.output_weights[targets], features)
        return scores


def _each(pool: Pool, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    def quietly(task: Task) -> Result:
        with np.errstate(all="ignore"):  # the training loop reports divergence
            return function(task)

    tasks = list(tasks)
    if min(pool.workers, len(tasks)) == 1:  # waking a thread would cost more than a small batch
        return [quietly(task) for task in tasks]
    return pool.map(quietly, tasks)


def _summed_by_row(contexts: Symbols, slopes: Floats) -> tuple[Symbols, Floats]:
    """The distinct symbols of the contexts, and the sum of the slopes at each one's places."""
    from scipy.sparse import csr_array

    symbols = contexts.ravel()
    places = np.argsort(symbols, kind="stable")
    starts = np.flatnonzero(np.diff(symbols[places], prepend=-1, append=-1))
    summing = csr_array((np.ones(len(places), slopes.dtype), places, starts))
    return symbols[places[starts[:-1]]], summing @ slopes.reshape(len(symbols), -1)

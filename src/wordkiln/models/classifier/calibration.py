"""From a model's scores on texts that it has not seen to probabilities that can be trusted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.targets import Targets
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.memory import Floats

Doubles = NDArray[np.float64]

_LEAST_GAIN = 4  # in log likelihood, that a softmax model must gain from biases to get them
_LEAST_SCALE = 0.02  # so that the order of the labels is never lost
_LEAST_CURVE_GAIN = 0.005  # for each text
_KNOTS = np.array([0, 1, 3, 6, 13, 22, 32, 45, 58, 64]) / 64
_STEPS = np.linspace(0, 1, 65)  # where the curve's values are stored
_CURVE_ITERATIONS = 150
_THRESHOLDS = np.linspace(0.05, 0.7, 27)


def branches_of(tree: huffman.Links) -> tuple[Any, Any]:
    """Two sparse matrices of (label, node): where a label's path takes branch 0, and where 1."""
    from scipy.sparse import csr_array  # slow to import, and prediction does not need it

    starts, paths = huffman.paths_of(tree)
    shape = (len(starts) - 1,) * 2
    left, right = (
        csr_array((np.float32(paths & 1 == side), paths >> 1, starts), shape) for side in (0, 1)
    )
    return left, right


def prior_scores(
    counts: NDArray[Any], texts: float, objective: str, tree: huffman.Links | None
) -> Floats:
    """The scores, one for each output row, that give every label its share of the texts."""
    counts = np.maximum(counts, 0.1)
    if tree is not None:
        left, right = (np.maximum(counts @ side, 0.01) for side in branches_of(tree))
        return np.asarray(np.log(right / left), np.float32)
    if objective == "one-vs-all":
        return np.asarray(np.log(counts / np.maximum(texts - counts, 0.1)), np.float32)
    return np.asarray(np.log(counts) - np.log(counts).mean(), np.float32)


@dataclass(frozen=True, eq=False)
class Trial:
    """The scores of held-out texts, and what they should have said. Each is (text, output row)."""

    scores: Doubles
    truths: Doubles
    weights: Doubles
    is_softmax: bool

    @classmethod
    def of(
        cls,
        model: ClassifierWeights,
        objective: str,
        hidden: Floats,
        targets: Targets,
        weights: Doubles,
    ) -> "Trial":
        assert model.bias is not None
        scores = (hidden @ model.outputs.T + model.bias).astype(np.float64)
        truths = np.zeros(scores.shape)
        truths[targets.owners, targets.numbers] = 1
        weights = weights[:, None] / weights.mean()
        if objective != "one-vs-all":
            truths /= truths.sum(axis=1, keepdims=True)
        if model.tree is not None:
            left, right = (truths @ side for side in branches_of(model.tree))
            truths, weights = right / np.maximum(left + right, 1e-9), weights * (left + right)
        return cls(scores, truths, weights, objective == "softmax")

    def fitted(self, biases: Doubles) -> tuple[Doubles, float]:
        """Fit `scores * x[0] + x[1:] @ biases` by Newton's method. Returns x and its loss.

        A weak pull towards the scores as they are keeps x finite where no text is misjudged.
        """
        start = np.append(1.0, np.zeros(len(biases)))
        x, loss = start / 2, self._loss(start / 2, biases, start)
        for _ in range(30):
            gradient, curvature = self._slopes(x, biases)
            step = np.linalg.solve(curvature + np.eye(len(x)), gradient + x - start)
            if step @ (gradient + x - start) < 0.01:
                break
            while (lower := self._loss(x - step, biases, start)) > loss and abs(step).max() > 1e-6:
                step /= 2
            x, loss = x - step, lower
        return x, loss

    def probabilities(self, x: Doubles, biases: Doubles) -> Doubles:
        scores = self.scores * x[0] + x[1:] @ biases
        return np.asarray(np.exp(scores - self._log_totals(scores)))

    def accuracy(self, x: Doubles, biases: Doubles) -> float:
        best = (self.scores * x[0] + x[1:] @ biases).argmax(axis=1)
        return float(np.average(self.truths[np.arange(len(best)), best], None, self.weights[:, 0]))

    def _loss(self, x: Doubles, biases: Doubles, start: Doubles) -> float:
        scores = self.scores * x[0] + x[1:] @ biases
        losses = self._log_totals(scores) * (self.truths if self.is_softmax else 1)
        losses -= self.truths * scores
        return float((self.weights * losses).sum() + (x - start) @ (x - start) / 2)

    def _log_totals(self, scores: Doubles) -> Doubles:
        """The logarithm of what exp(score) is divided by to give a probability."""
        if not self.is_softmax:
            return np.asarray(np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))))
        best = scores.max(axis=1, keepdims=True)
        return np.asarray(best + np.log(np.exp(scores - best).sum(axis=1, keepdims=True)))

    def _slopes(self, x: Doubles, biases: Doubles) -> tuple[Doubles, Doubles]:
        chances = self.probabilities(x, biases)
        errors = self.weights * (chances - self.truths)
        gradient = np.append(np.vdot(errors, self.scores), biases @ errors.sum(axis=0))
        spread = self.weights * chances * (1 if self.is_softmax else 1 - chances)
        scaled, curvature = spread * self.scores, np.empty((len(x), len(x)))
        curvature[0, 0] = np.vdot(scaled, self.scores)
        curvature[0, 1:] = curvature[1:, 0] = biases @ scaled.sum(axis=0)
        curvature[1:, 1:] = biases * spread.sum(axis=0) @ biases.T
        if self.is_softmax:
            means = np.column_stack([(chances * self.scores).sum(axis=1), chances @ biases.T])
            curvature -= (means * self.weights).T @ means
        return gradient, curvature


def calibrated(
    model: ClassifierWeights, trial: Trial, objective: str, priors: Doubles
) -> ClassifierWeights:
    """With the scale, the shifts, and the curve or the thresholds that fit the trial best.

    The shifts are a mix of `priors`, which are `prior_scores`, so few texts suffice to fit them.
    """
    biases = np.vstack([priors, *[np.ones(priors.shape[1])] * (objective == "one-vs-all")])
    x, loss = trial.fitted(biases)
    if trial.is_softmax and len(priors) == 1:
        plain, plain_loss = trial.fitted(biases[:0])
        plain = np.append(plain, 0)
        # Biases can raise the likelihood and yet move the best label the wrong way.
        is_as_right = trial.accuracy(x, biases) >= trial.accuracy(plain, biases)
        x = x if loss + _LEAST_GAIN < plain_loss and is_as_right else plain
    if x[0] < _LEAST_SCALE:  # the model has learnt nothing, so it answers with the labels' shares
        x = np.append(_LEAST_SCALE, np.eye(len(biases))[len(priors) - 1])
    chances, shift = trial.probabilities(x, biases), np.asarray(x[1:] @ biases, np.float32)
    model = replace(model, scale=np.full_like(shift, x[0]), shift=shift)
    if model.tree is not None:
        return model
    weights = trial.weights[:, 0]
    sums = (_softmax_sums if trial.is_softmax else _sigmoid_sums)(chances, trial.truths, weights)
    curve = fitted_curve(*sums, least_gain=max(3 * _LEAST_GAIN, _LEAST_CURVE_GAIN * len(chances)))
    if trial.is_softmax:
        return replace(model, curve=curve)
    if curve is not None:
        chances = np.interp(chances, _STEPS, curve)
    return replace(model, curve=curve, thresholds=best_thresholds(chances, trial.truths, weights))


def best_thresholds(chances: Doubles, truths: Doubles, weights: Doubles) -> Floats:
    """For each label, the probability from which giving it is best for F1.

    With calibrated probabilities that is half of the best F1 (Lipton et al. 2014). Each label's own
    F1 is weighed against that of all labels together, by how many texts it was measured on.
    """
    had = weights @ truths
    hits, given = np.zeros((2, len(_THRESHOLDS), len(had)))
    texts, labels = np.nonzero(chances >= _THRESHOLDS[0])
    highest = np.searchsorted(_THRESHOLDS, chances[texts, labels], "right") - 1
    np.add.at(given, (highest, labels), weights[texts])
    np.add.at(hits, (highest, labels), weights[texts] * truths[texts, labels])
    hits, given = (counts[::-1].cumsum(axis=0)[::-1] for counts in (hits, given))
    overall = (2 * hits.sum(axis=1) / np.maximum(given.sum(axis=1) + had.sum(), 1e-9)).max()
    own = (2 * hits / np.maximum(given + had, 1e-9)).max(axis=0)
    trust = had / (had + 20) / 2
    return np.asarray(
        np.maximum((overall + trust * (own - overall)) / 2, _THRESHOLDS[0]), np.float32
    )


def fitted_curve(
    happened: Doubles, possible: Doubles, weights: Doubles, least_gain: float
) -> Floats | None:
    """The curve that bends the probabilities best, or None if it gains too little.

    Where labels are noisy, even the clearest texts are often labelled otherwise, which no scale can
    express. The curve is a sum of `_ramps` with positive heights, so labels keep their order. It
    gives event i the probability `heights @ happened[:, i] / (heights @ possible[:, i])`.
    """

    def log_likelihood(heights: Doubles) -> float:
        return float(weights @ np.log(heights @ happened / (heights @ possible)))

    straight = np.concatenate([[1e-7], np.diff(_KNOTS), [1e-7]])
    heights = straight + 0.001
    # Each step raises the likelihood (Hunter 2004). A few imagined texts follow the straight line.
    for _ in range(_CURVE_ITERATIONS):
        credit = heights * (happened @ (weights / (heights @ happened)))
        heights = (credit + 10 * straight) / (possible @ (weights / (heights @ possible)) + 10)
    if log_likelihood(heights) - log_likelihood(straight) < least_gain:
        return None
    return np.asarray(heights @ _ramps(_STEPS) / heights.sum(), np.float32)


def _ramps(chances: Doubles) -> Doubles:
    """Each rises from 0 to 1 between two knots, but the first is always 1 and the last always 0."""
    rising = ((chances - _KNOTS[:-1, None]) / np.diff(_KNOTS)[:, None]).clip(0, 1)
    return np.vstack([np.ones_like(chances), rising, np.zeros_like(chances)])


def _softmax_sums(
    chances: Doubles, truths: Doubles, weights: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Two events for a text: which label is true, and whether that is the likeliest one."""
    texts, labels = np.nonzero(chances > _KNOTS[1])
    every = np.array([np.bincount(texts, r, len(chances)) for r in _ramps(chances[texts, labels])])
    # The many unlikely labels are all on the first rising ramp.
    every[0] = chances.shape[1]
    every[1] += np.where(chances > _KNOTS[1], 0, chances).sum(axis=1) / _KNOTS[1]
    true, top = _ramps((chances * truths).sum(axis=1)), _ramps(chances.max(axis=1))
    is_right = truths[np.arange(len(chances)), chances.argmax(axis=1)] > 0
    verdict = np.where(is_right, top, (every - top).clip(0))
    return np.hstack([true, verdict]), np.hstack([every, every]), np.append(weights, weights)


def _sigmoid_sums(
    chances: Doubles, truths: Doubles, weights: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Two events for each narrow range of probabilities: a label applies, and it does not."""
    bins = (np.sqrt(chances.ravel()) * 255).astype(np.intp)
    means = np.bincount(bins, chances.ravel()) / np.maximum(np.bincount(bins), 1)
    counts = [np.bincount(bins, (weights[:, None] * side).ravel()) for side in (truths, 1 - truths)]
    happened = np.hstack([_ramps(means), 1 - _ramps(means)])
    return happened, np.ones_like(happened), np.concatenate(counts)

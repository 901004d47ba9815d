"""After the last epoch: calibrate on the texts that were kept back, and then learn those too."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.labelled import CountedLabels, LabelledText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.checkpoint import Position
from wordkiln.engine.loop import Fit
from wordkiln.engine.schedules import schedule_for
from wordkiln.engine.state import State
from wordkiln.engine.weights import random_stream
from wordkiln.models.classifier.calibration import Trial, calibrated, prior_scores
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.examples import Examples
from wordkiln.models.classifier.job import ClassifierJob
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.runtime.blas import single_threaded_blas

# The last epochs, as shares of the run's epochs and of its learning rate. They take the texts that
# were kept back several times each, among that many times more of the others.
_EPOCHS, _ALPHA, _OTHERS = 0.15, 0.6, 9
# Where that leaves many texts out, a higher rate would unlearn more than it learns.
_MOST_TEXTS, _ALPHA_ON_A_SAMPLE = 0.9, 0.1


class _Sample(NamedTuple):
    """What one part of the data gives."""

    held_out: LabelledText
    learnt: LabelledText  # some of the others, so that the last epochs do not unlearn those
    weighted_counts: NDArray[np.float64]  # of the labels, and then of all texts
    shortest: int  # of all but the hundredth of the texts that have the fewest tokens
    has_none: bool  # whether no label applies to some text


def finished(
    config: ClassifierConfig,
    model: ClassifierWeights,
    vocabulary: Vocabulary,
    data: CountedLabels,
    previous: State[ClassifierWeights] | None,
    workers: int | None,
) -> ClassifierWeights:
    """The calibrated model. `data` may be on replicas, which then send a sample each."""
    # Early stopping may have gone back to an earlier epoch than the last.
    done = config.epochs if model.epochs_done is None else int(model.epochs_done[0])
    model = replace(model, epochs_done=None)
    if model.prior is None:
        return model
    old = previous.weights if previous else None
    samples = data.each(partial(_sample, config, _without_rows(model), old and _without_rows(old)))
    *counts, total = np.sum([sample.weighted_counts for sample in samples], axis=0)
    weighted = prior_scores(np.array(counts), total, config.objective, model.tree)
    is_weighted = not np.allclose(weighted, model.prior, atol=0.05)
    priors = np.array([model.prior, *[weighted] * is_weighted], np.float64)
    model = replace(model, may_give_none=model.may_give_none or any(s.has_none for s in samples))
    if old is None:
        shortest = min(sample.shortest for sample in samples)
        model = replace(model, prior=weighted, min_words=max(1, shortest // 4))
    if not (count := sum(len(sample.held_out.targets) for sample in samples)):
        return model

    texts = LabelledText.joined([s.held_out for s in samples] + [s.learnt for s in samples])
    examples, held_out = Examples.of(config, model, texts), np.arange(count)
    has_most = len(texts.targets) >= _MOST_TEXTS * data.text.n_sentences
    epochs = max(1, round(_EPOCHS * done))
    alpha = (_ALPHA if has_most else _ALPHA_ON_A_SAMPLE) * config.alpha
    given = texts.targets.weights
    repeats = np.ones(len(texts.targets)) if given is None else given.copy()
    repeats[held_out] *= max(1, 0.9 * done / epochs)
    texts = replace(texts, targets=replace(texts.targets, weights=repeats))
    last = replace(config, epochs=epochs, alpha=alpha, min_alpha=min(alpha, config.min_alpha))
    job = ClassifierJob(last, model, vocabulary, texts, previous, holds_out=False)
    with single_threaded_blas():
        truth = examples.targets.take(held_out), examples.weights[held_out]
        trial = Trial.of(model, config.objective, job.hidden(held_out), *truth)
        fitted = calibrated(job.weights(), trial, config.objective, priors)
    model = Fit(schedule_for(job, workers), Position([]), workers, show_progress=False).run()
    return replace(
        model,
        scale=fitted.scale,
        shift=fitted.shift,
        curve=fitted.curve,
        thresholds=fitted.thresholds,
        epochs_done=None,
    )


def _without_rows(model: ClassifierWeights) -> ClassifierWeights:
    """What is cheap to send to a replica."""
    rows = np.zeros((0, 0), np.float32)
    return replace(model, keys=[], words=rows, ngrams=rows, outputs=rows, ngram_counts=None)


def _sample(
    config: ClassifierConfig,
    model: ClassifierWeights,
    old: ClassifierWeights | None,
    data: LabelledText,
) -> _Sample:
    examples = Examples.of(config, model, data)
    targets, held_out = examples.targets, examples.held_out(old)
    others = np.setdiff1d(np.flatnonzero(examples.weights), held_out, assume_unique=True)
    learnt = np.sort(random_stream(0).permutation(others)[: _OTHERS * len(held_out)])
    counts = np.bincount(targets.numbers, examples.weights[targets.owners], len(targets.names))
    matched = replace(data, targets=targets)
    return _Sample(
        matched.take(held_out),
        matched.take(learnt),
        np.append(counts, examples.weights.sum()),
        int(np.percentile(np.diff(matched.bounds) - 1, 1)),
        bool((examples.weights[targets.lengths == 0] > 0).any()),
    )

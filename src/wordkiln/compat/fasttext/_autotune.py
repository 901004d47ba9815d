"""Searching for the arguments that score best on a validation file, within a time.

The search starts from the arguments that are chosen from the data. It tries a few changes that
often help, and then random steps away from the best so far. Unlike fastText it keeps the best model
and need not train it again at the end.
"""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

import numpy as np

from wordkiln.compat.fasttext._meter import Meter
from wordkiln.compat.fasttext._model import Model, quantize_to
from wordkiln.compat.fasttext._training import trained_classifier
from wordkiln.errors import CorpusError, DivergenceError, OptionError, WordkilnWarning, warn
from wordkiln.io.atomic import PathLike
from wordkiln.runtime.checks import POSITIVE

Trial = dict[str, Any]

_FIRST_CHANGES: tuple[Trial, ...] = (
    {"wordNgrams": 2},
    {"minn": 3, "maxn": 5},
    {"wordNgrams": 3},
    {"minn": 2, "maxn": 4},
)
_SUBWORDS = (0, 0), (1, 3), (2, 4), (2, 5), (3, 5), (3, 6), (4, 6)
_RANGES = {"lr": (0.01, 5), "epoch": (1, 400), "dim": (4, 400), "bucket": (10_000, 10_000_000)}
_DRAWS = 1_000  # that bring nothing new which fits the time, before the search ends
_METRIC = re.compile(r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+\.?\d*))(?::(.+))?")


class _OutOfTime(Exception):
    pass


def _metric(name: str) -> Callable[[Meter], float]:
    if not (found := _METRIC.fullmatch(str(name))):
        raise OptionError(
            f'autotuneMetric must be "f1", "precisionAtRecall:30" or "recallAtPrecision:30", and '
            f'may end with ":LABEL". It is {name!r}.'
        )
    kind, percent, label = found.groups()
    if not kind:
        return lambda meter: meter.scores(label)["f1score"]
    at = Meter.precision_at_recall if kind == "precisionAtRecall" else Meter.recall_at_precision
    return lambda meter: at(meter, float(percent) / 100, label)


def _bytes(size: str | int) -> int:
    if not (found := re.fullmatch(r"(\d+)([kmg]?)", str(size or 0).lower())):
        raise OptionError(f'autotuneModelSize must be a size such as "2M", not {size!r}.')
    return int(found[1]) * int(1000 ** " kmg".index(found[2] or " "))


def _effort(trial: Trial) -> float:
    """Roughly in proportion to the time that training takes."""
    rows = trial["wordNgrams"] + 3.5 * (trial["maxn"] and trial["maxn"] - trial["minn"] + 1)
    return float((trial["epoch"] + 3) * (trial["dim"] + 30) * (rows + 2))


def _changes(best: Trial, seed: int) -> Iterator[Trial]:
    """The search updates `best` as it goes."""
    yield from _FIRST_CHANGES
    random = np.random.default_rng(seed)
    while True:
        change: Trial = {}
        for name in random.choice([*_RANGES, "wordNgrams", "minn", "dsub"], 2).tolist():
            if name in _RANGES:
                value = np.clip(best[name] * 2 ** random.normal(0, 0.9), *_RANGES[name])
                change[name] = float(f"{value:.2g}") if name == "lr" else round(value)
            elif name == "minn":
                change["minn"], change["maxn"] = _SUBWORDS[random.integers(len(_SUBWORDS))]
            else:
                choices = (1, 2, 3, 4) if name == "wordNgrams" else (2, 4, 8)
                change[name] = int(random.choice(choices))
        yield change


class _Search:
    def __init__(self, path: PathLike, given: dict[str, Any]) -> None:
        self.path, self.given = path, given
        self.duration = POSITIVE("autotuneDuration", given.get("autotuneDuration", 300))
        self.deadline = monotonic() + self.duration
        self.metric = _metric(given.get("autotuneMetric", "f1"))
        self.size = _bytes(given.get("autotuneModelSize", ""))
        self.scoring_seconds = self.last_check = 0.0
        # Given arguments stay, and the two that bound the n-grams of characters go together.
        self.fixed = {*given, *(("minn", "maxn") if {"minn", "maxn"} & {*given} else ())}
        self.fixed |= {"dim"} if given.get("pretrainedVectors") else set()
        self.fixed |= set() if self.size else {"dsub"}

    def attempt(self, trial: Trial, callbacks: tuple[Any, ...] = ()) -> tuple[float, Model, Trial]:
        """The score, the model and all of its tuned arguments. A model too large scores -1."""
        arguments = {name: value for name, value in trial.items() if name not in self.fixed}
        dsub = arguments.pop("dsub", 2)
        model = trained_classifier(self.path, self.given | arguments | {"verbose": 0}, callbacks)
        started, fits = monotonic(), not self.size or quantize_to(model, self.size, dsub)
        given = self.given
        meter = model.get_meter(
            given["autotuneValidationFile"], given.get("autotunePredictions", 1)
        )
        if not meter.n_texts:
            raise CorpusError(f"{given['autotuneValidationFile']} has none of the model's labels.")
        score = float(np.nan_to_num(self.metric(meter))) if fits else -1.0
        self.scoring_seconds = monotonic() - started
        found = {name: getattr(model, name) for name in (*_RANGES, "wordNgrams", "minn", "maxn")}
        # Without n-grams there are no buckets, and a later trial may need some.
        return score, model, found | {"dsub": dsub, "bucket": found["bucket"] or 1_000_000}

    def check_time(self, *_: object) -> None:
        """After each epoch: is there time for another, and then for scoring?"""
        now, before = monotonic(), self.last_check
        self.last_check = now
        if now + (now - before) + 1.5 * self.scoring_seconds > self.deadline:
            raise _OutOfTime

    def run(self) -> Model:
        started = monotonic()
        # The smaller the file, the more of it wide rows would take.
        first = {"dim": int(np.clip(self.size // 4_000, 4, 100))} if self.size else {}
        score, model, best = self.attempt(first)
        seconds, tried, misses = monotonic() - started, [dict(best)], 0
        if seconds > self.duration:
            warn(f"Nothing was tuned: one training took {seconds:.0f} s. Raise autotuneDuration.")
        for change in _changes(best, self.given.get("seed", 0)):
            if score >= 1 or misses == _DRAWS:
                break
            trial = best | {name: change[name] for name in change if name not in self.fixed}
            started = monotonic()
            if (
                trial in tried
                or started + 1.2 * seconds * _effort(trial) / _effort(best) > self.deadline
            ):
                misses += 1
                continue
            tried.append(trial)
            misses, self.last_check = 0, started
            # The first training has given any warning about the data.
            with warnings.catch_warnings(), suppress(_OutOfTime, DivergenceError):
                warnings.simplefilter("ignore", WordkilnWarning)
                if (found := self.attempt(trial, (self.check_time,)))[0] > score:
                    score, model, seconds = found[0], found[1], monotonic() - started
                    best.update(found[2])
        if score < 0:
            raise OptionError(f"No model fits in {self.size:,} bytes. Raise autotuneModelSize.")
        if self.given.get("verbose", 2) > 1:
            print(f"Trials: {len(tried)}. Best score: {score:.4f}, with {best}", file=sys.stderr)
        return model


def autotuned(path: PathLike, given: dict[str, Any]) -> Model:
    return _Search(path, given).run()

"""`train`: a job of the core takes copies of the weights, and hands them back."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base.arrays import Array, written
from wordkiln.compat.gensim._base.errors import EditedError
from wordkiln.compat.gensim._base.texts import Text, checked_source
from wordkiln.compat.gensim._base.vocabulary import Vocabulary, whole
from wordkiln.data import vocabulary as core
from wordkiln.engine.checkpoint import Position
from wordkiln.engine.job import Job, Schedule
from wordkiln.engine.loop import EpochEnded, events, finite_weights
from wordkiln.engine.schedules import schedule_for
from wordkiln.errors import CorpusError, OptionError, OptionTypeError, warn
from wordkiln.limits import MAX_NEGATIVE, MAX_VECTOR_SIZE, MAX_WINDOW
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.model import job_for
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.checks import Number, Whole, flag
from wordkiln.runtime.memory import Floats, kernel_rows
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

logger = logging.getLogger("gensim.models.word2vec")

_TOOK = "training on %i raw words (%i effective words) took %.1fs, %.0f effective words/s"


def row_rates(name: str, locks: Any, rows: int) -> Floats | None:
    """gensim's factors for the learning rate, of which it repeats too few. None stands for ones."""
    rates = np.asarray(locks, np.float32).ravel()
    if not len(rates) or not (np.isfinite(rates) & (rates >= 0)).all():
        raise OptionError(f"{name} must hold numbers of 0 or more, such as [1.0].")
    return None if (rates == 1).all() else np.resize(rates, rows)


def _is_like_text(counts: Array) -> bool:
    """In text a few words are far more frequent than most. Graph walks have even counts and
    windows full of alike nodes, and there skip-gram learns less if a window steps as one block."""
    return len(counts) > 0 and bool(counts.max() > 100 * counts.mean())


class _LoggedProgress(Progress):
    """gensim's line of progress within an epoch, at most once in `delay` seconds."""

    def __init__(self, epoch: int, work: int, words: float, delay: float) -> None:
        super().__init__(False, 0, "")
        self._epoch, self._work, self._words, self._delay = epoch, work, words, delay
        self._done, self._started = 0, time.perf_counter()
        self._due = self._started + 1

    def advance(self, work: int, loss: float = 0.0, count: float = 0) -> None:
        with self._lock:
            self._done += work
            if (now := time.perf_counter()) >= self._due:
                self._due, share = now + self._delay, self._done / self._work
                line = "EPOCH %i - PROGRESS: at %.2f%% examples, %.0f words/s"
                speed = share * self._words / (now - self._started)
                logger.info(line, self._epoch, 100 * share, speed)


class Training(Vocabulary):
    sg: int
    cbow_mean: int
    window: int
    shrink_windows: bool
    alpha: float
    min_alpha: float
    epochs: int
    null_word: int
    train_count: int
    total_train_time: float
    min_alpha_yet_reached: float

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on the words of the vocabulary. Returns the words trained, and the words read."""
        for name in kwargs:
            raise OptionTypeError(f"train has no option {name!r}.")
        checked_source(corpus_iterable, corpus_file)
        self._fit_outputs(required=True)
        if epochs is None or (total_examples is None and total_words is None):
            raise OptionError(
                "train needs epochs, and total_examples or total_words. Usually these are "
                "epochs=model.epochs and total_examples=model.corpus_count."
            )
        started, rates = (
            time.perf_counter(),
            (start_alpha or self.alpha, end_alpha or self.min_alpha),
        )
        self._config(epochs, *rates)  # checks the options before any text is read
        text = self._text(corpus_iterable, corpus_file)
        if not text.encoded.n_tokens:
            warn("Nothing was trained: the corpus is empty, or is an iterator that was used up.")
            return 0, 0
        sizes = [(total_examples, text.count), (total_words, text.encoded.n_tokens)]
        if not any(given and abs(given - real) <= real / 10 for given, real in sizes):
            warn(
                f"The corpus has {text.count:,} sentences and {text.encoded.n_tokens:,} words. The "
                "learning rate follows these, and not the total_examples or total_words given."
            )
        self.alpha, self.min_alpha = rates
        self.epochs, self.compute_loss, self.running_training_loss = int(epochs), compute_loss, 0.0
        line = "training model with %i workers on %i vocabulary and %i features"
        logger.info(line, self._threads(), len(self.wv), self.vector_size)
        kept, read = self._run(text, list(callbacks or ()), report_delay)
        seconds = time.perf_counter() - started
        logger.info(_TOOK, read, kept, seconds, kept / seconds)
        self.train_count += 1
        self.total_train_time += seconds
        self.min_alpha_yet_reached = self.min_alpha
        return kept, read

    def get_latest_training_loss(self) -> float:
        """The loss summed over the latest call of `train` so far, if it had `compute_loss`."""
        return self.running_training_loss

    def _run(self, text: Text, callbacks: Sequence[Any], delay: float) -> tuple[int, int]:
        """Returns how many words subsampling was expected to leave, and how many were read."""

        def announce(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        announce("on_train_begin")
        epochs, schedule = self.epochs, None
        kept = read = expected = examples = 0.0
        with Pool(self._threads()) as pool:
            for epoch in range(epochs):
                announce("on_epoch_begin")
                # A callback may have changed anything, so the job is then built anew.
                if (epoch and text.refresh()) or callbacks or schedule is None:
                    if schedule and not callbacks:
                        self._take(finite_weights(schedule))
                    schedule, expected = self._started(text, epochs)
                progress = _LoggedProgress(epoch, schedule.plan.length, expected, delay)
                running = events(schedule, Position([], epoch), pool, progress)
                ended = next(event for event in running if isinstance(event, EpochEnded))
                if callbacks or epoch == epochs - 1:
                    self._take(finite_weights(schedule))
                self.running_training_loss += ended.loss if self.compute_loss else 0
                words, seconds = text.encoded.n_tokens, ended.seconds
                kept, read, examples = kept + expected, read + words, examples + ended.count
                logger.info(
                    f"EPOCH %i: {_TOOK}", epoch, words, expected, seconds, expected / seconds
                )
                announce("on_epoch_end")
        if not examples:
            warn("Nothing was trained: after subsampling, no sentence had two known words.")
        elif schedule and (loss := ended.mean_loss) > schedule.plan.worst_loss:
            warn(f"The last epoch's loss is {loss:.3g}, far above guessing. Lower alpha.")
        announce("on_train_end")
        return round(kept), round(read)

    def _started(self, text: Text, epochs: int) -> tuple[Schedule[Any], float]:
        """A job on its schedule, and how many words subsampling is expected to leave."""
        self._fit_outputs(required=True)
        if (counts := self._counts()).min() < 0 or counts.sum() <= 0:
            raise CorpusError(
                "No key has a count, or one is negative. Call build_vocab, or set 'count'."
            )
        config, chances = self._config(epochs, self.alpha, self.min_alpha), self._keep_chances()
        if self.window > MAX_WINDOW:  # a way to say: the whole sentence
            reach = int(text.lengths().max()) - 1
            if reach > MAX_WINDOW:
                warn(f"A window reaches at most {MAX_WINDOW:,} words, not {self.window:,}.")
            config = replace(config, window=min(max(1, reach), MAX_WINDOW), windows="full")
        words = core.Vocabulary(list(self.wv.index_to_key), self._counts())
        rows = words.indexes_of(text.encoded.types)
        expected = float(text.encoded.counts[rows >= 0] @ chances[rows[rows >= 0]])
        job = self._job(replace(config, keep=chances), words, text)
        return schedule_for(job, self._threads()), expected

    def _config(self, epochs: int, alpha: float, min_alpha: float) -> Word2VecConfig:
        """The core's config, from the attributes as they are now."""
        if self.null_word:
            raise OptionError("null_word is not supported.")
        if not self.hs and not self.negative:
            raise OptionError("hs=0 with negative=0 would train nothing. Set one of them.")
        Number()("min_count", self.min_count)
        for name in ("max_vocab_size", "max_final_vocab"):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name), 1)
        self._threads()
        last = max(0, Number()("min_alpha", min_alpha))
        cbow = "cbow-mean" if flag("cbow_mean", self.cbow_mean) else "cbow-sum"
        return Word2VecConfig(
            architecture="skipgram" if flag("sg", self.sg) else cbow,
            objective="hierarchical" if flag("hs", self.hs) else "negative",
            vector_size=Whole(1, MAX_VECTOR_SIZE)("vector_size", self.vector_size),
            window=min(whole("window", self.window, 1), MAX_WINDOW),
            windows="shrunk" if flag("shrink_windows", self.shrink_windows) else "full",
            negative=Whole(0, MAX_NEGATIVE)("negative", whole("negative", self.negative or 0, 0)),
            ns_exponent=Number(-10, 10)("ns_exponent", self.ns_exponent),
            share_negatives=not self.sg or _is_like_text(self._counts()),
            sample=self._threshold(),
            epochs=whole("epochs", epochs, 1),
            alpha=max(last, Number()("alpha", alpha)),  # as in gensim, the rate never goes below
            min_alpha=last,
            deterministic=False,
            seed=self._seed_for(1, self.train_count),
        )

    # To and from the core's weights

    def _job(self, config: Word2VecConfig, words: core.Vocabulary, text: Text) -> Job[Any]:
        rates = RowRates(row_rates("vectors_lockf", self.wv.vectors_lockf, len(words)))
        weights = self._weights(self._copy("wv.vectors", self.wv.vectors))
        return job_for(config, weights, words, text.encoded, rates)

    def _weights(self, inputs: Floats) -> Word2VecWeights:
        outputs = self._copy("syn1neg", self.syn1neg) if self.negative else None
        nodes = self._copy("syn1", self.syn1)[: max(1, len(inputs) - 1)] if self.hs else None
        return Word2VecWeights(inputs, outputs, nodes, self._tree if self.hs else None)

    def _copy(self, name: str, matrix: Array, rows: int | None = None) -> Floats:
        if np.shape(matrix) != (
            shape := (len(self.wv) if rows is None else rows, self.vector_size)
        ):
            raise EditedError(f"{name} must have the shape {shape}, not {np.shape(matrix)}.")
        copy = kernel_rows(*shape)
        copy[:] = matrix
        return copy

    def _take(self, weights: Word2VecWeights) -> None:
        if (matrix := written(self.wv.vectors, weights.vectors)) is not self.wv.vectors:
            self.wv.vectors = matrix
        for name, rows in (("syn1neg", weights.outputs), ("syn1", weights.nodes)):
            if rows is not None:
                setattr(self, name, written(getattr(self, name), rows))
        self._fitted["syn1neg"] = vars(self).get("syn1neg")

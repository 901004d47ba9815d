"""What every model shares: options, a state, `train`, `update` and `save`."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import partial, wraps
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from wordkiln.data.corpus import Corpus, Source, corpus_like, encoded_of, pipeline_of
from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.checkpoint import Checkpoint, Position
from wordkiln.engine.job import Job, Schedule
from wordkiln.engine.loop import Fit
from wordkiln.engine.schedules import schedule_for
from wordkiln.engine.state import Epoch, Setup, State, read_history
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import NotTrainedError, OptionError, OptionTypeError, StateError
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile, write_kiln
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call
from wordkiln.limits import MAX_VOCABULARY, MAX_WORKERS
from wordkiln.models.options import Configurable, as_given, configured, option, options_of
from wordkiln.models.registry import kind_of
from wordkiln.models.run import Callback, Data, Run, Task
from wordkiln.models.updates import Update, drift_between, held_words
from wordkiln.runtime.checks import POSITIVE, Number, Whole
from wordkiln.runtime.memory import memory_errors
from wordkiln.vectors.collapse import warn_of_collapse

AnyModel = TypeVar("AnyModel", bound="Model[Any]")
Result = TypeVar("Result")
# From a model whose options are all chosen, its task and its starting weights.
MakeSchedule = Callable[[Any, Task[Any], Any], Schedule[Any]]

_starting = threading.Lock()


def _column(name: str, value: object) -> str | int:
    return value if isinstance(value, str) else Whole(0)(name, value)


class _Stateful(Configurable, Pickled, Generic[AnyWeights]):
    """The attributes of a model that are not options."""

    _state: State[AnyWeights] | None = None
    _source: Any = None  # what `train` will learn from
    _training = False


@dataclass(eq=False, repr=False)
class Model(_Stateful[AnyWeights], ABC):
    """A subclass is a dataclass that adds options, and fills in the hooks at the end."""

    corpus: InitVar[Corpus | Source]
    _: KW_ONLY
    min_count: int = option(5, Whole(0), "Ignore words that occur less often.")
    max_final_vocab: int | None = option(
        None, Whole(1, MAX_VOCABULARY), "Keep at most this many of the most frequent words."
    )
    workers: int | None = option(
        None, Whole(1, MAX_WORKERS), "Threads; by default every usable core.", saved=False
    )
    seed: int = option(1, Whole(0), "Seeds every random choice.")
    column: str | int | None = option(
        None, _column, "The column that holds the text, if the corpus is a table.", saved=False
    )

    # Options that one call of `update` may set anew.
    _UPDATE_OPTIONS: ClassVar[tuple[str, ...]] = ()
    # Whether too little training leaves all vectors pointing one way.
    _CAN_COLLAPSE: ClassVar[bool] = False

    def __post_init__(self, corpus: Corpus | Source) -> None:
        self._check_options()
        self._source = self._source_of(corpus, self.column, None)

    def __repr__(self) -> str:
        state = f"{len(self._state.vocabulary):,} words" if self._state else "not trained"
        return f"<{type(self).__name__}: {state}>"

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._training = False
        return twin

    def _rebuilding_call(self) -> Call:
        kind = kind_of(type(self)).model_class
        declared = options_of(kind)
        if (state := self._state) is None:
            return self._constructor_call(kind, {name: self._given[name] for name in declared})
        metadata, arrays = state.contents()
        metadata["unsaved"] = {
            "options": {name: self._given[name] for name in declared if not declared[name].saved},
            "seconds": [epoch.seconds for epoch in state.history],
        }
        return loader_call(kind.__name__, metadata, arrays, state.pipeline)

    @property
    def options(self) -> dict[str, Any]:
        """The options that a saved model records, with those chosen from the corpus filled in."""
        declared = options_of(type(self))
        return {name: getattr(self, name) for name in declared if declared[name].saved}

    @property
    def history(self) -> list[Epoch]:
        """One `Epoch` for each epoch trained, updates included."""
        return list(self._state.history) if self._state else []

    @property
    def counts(self) -> dict[Key, int]:
        """How often each word of the vocabulary has been seen."""
        words = self._trained.vocabulary
        return dict(zip(words.keys, words.counts.tolist(), strict=True))

    def train(
        self,
        *,
        progress: bool | None = None,
        callbacks: Iterable[Callback] = (),
        checkpoint: PathLike | None = None,
        checkpoint_seconds: float = 300,
        validation: Corpus | Source | None = None,
        patience: int | None = None,
    ) -> Self:
        """Train on the corpus. After an error the model is still untrained.

        Args:
            progress: Whether to show a progress bar. By default one is shown on a terminal or in a
                notebook.
            callbacks: Functions that are called as `callback(model, epoch)` after every epoch.
            checkpoint: A file to save to as training goes, and to resume from if it exists.
            checkpoint_seconds: How often to save within an epoch. Every epoch's end is saved.
            validation: Held-out text, whose loss is added to `history`.
            patience: Stop after this many epochs without a lower validation loss, and go back to
                the best epoch.

        Returns:
            The model itself.

        Raises:
            CorpusError: The text cannot be read, or has nothing to train on.
            DivergenceError: Training diverged, usually because `alpha` is too high.
            StateError: The model is trained already. Use `update` to go on.
        """
        run = Run(progress, callbacks, checkpoint, checkpoint_seconds, validation, patience)
        with training(self):
            learn(self, *self._data_of(source_of(self)), run)
        return self

    def update(
        self,
        corpus: Corpus | Source,
        *,
        column: str | int | None = None,
        freeze: str | Iterable[Key] | None = None,
        half_life: float | None = None,
        progress: bool | None = None,
        callbacks: Iterable[Callback] = (),
        **options: Any,
    ) -> Update:
        """Go on training with new text, and report what changed. An error changes nothing.

        Counts add up, so a word gets in once all its sightings reach `min_count`. A bare source is
        tokenized like the first corpus. Each word learns at a rate in proportion to how much of its
        evidence is new, so that a small text cannot undo what a large one taught.

        Args:
            corpus: The new text, as a `Corpus` or any source of one.
            column: The column that holds the text, if the corpus is a table.
            freeze: The words whose vectors must not change: a list of them, or "old" for all that
                are known so far.
            half_life: Lets old evidence fade, so that it counts half after this many updates. Use
                it where meanings change, and pass it to every update.
            progress: Whether to show a progress bar. By default one is shown on a terminal or in a
                notebook.
            callbacks: Functions that are called as `callback(model, epoch)` after every epoch.
            **options: Options for this call alone, where the model has them: `epochs`, `alpha` and
                `min_alpha`, or `batch_size` in a `NeuralLM`. With `alpha`, every word of the text
                learns at that one rate, which can make the model forget.

        Returns:
            The words that were added, and how far the known ones moved.

        Raises:
            NotTrainedError: The model has not been trained.
            OptionError: An option cannot be changed in an update of this kind of model.
            CorpusError: The text is empty or cannot be read.
        """
        run = Run(progress, callbacks)
        for name in options.keys() - set(self._UPDATE_OPTIONS):
            raise OptionTypeError(f"update() cannot change {name}.")
        if freeze is not None and "freeze" not in self._UPDATE_OPTIONS:
            raise OptionError(f"An update of {type(self).__name__} cannot freeze any vectors.")
        if half_life is not None:
            half_life = POSITIVE("half_life", half_life)
            if "half_life" not in self._UPDATE_OPTIONS:
                raise OptionError(f"An update of {type(self).__name__} cannot fade old evidence.")
        with training(self):
            before = self._trained
            held = held_words(freeze, before.vocabulary)
            data, _ = self._data_of(self._source_of(corpus, column, before.pipeline))
            after = learn(self, data, before.pipeline, run, options, held=held, half_life=half_life)
            # Options that were set for this call do not last.
            lasting = {**after.options, **{name: before.options[name] for name in options}}
            self._state = replace(after, options=lasting, chosen=before.chosen)
        added = after.vocabulary.keys[len(before.vocabulary) :]
        old, new = (state.weights.arrays().get("vectors") for state in (before, after))
        drift = (
            None if old is None or new is None else drift_between(before.vocabulary.keys, old, new)
        )
        return Update(added, len(added), len(after.vocabulary), drift)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `wordkiln.load` opens.

        Args:
            path: The file to write.

        Raises:
            NotTrainedError: The model has not been trained.
            FileError: The file cannot be written.
        """
        state = self._trained
        saved_format(path, None, ("kiln",))
        write_kiln(path, state.kind, *state.contents())

    @property
    def _trained(self) -> State[AnyWeights]:
        if self._state is None:
            raise NotTrainedError(f"This {type(self).__name__} is not trained. Call .train().")
        return self._state

    def _values(self) -> Mapping[str, Any]:
        return self._state.options if self._state else {}

    # Hooks. From `_vocabulary_for` on, they are called on a copy that has only options.

    def _check_options(self) -> None:
        """Refuse options that do not go together."""

    def _source_of(self, corpus: Any, column: str | int | None, pipeline: Pipeline | None) -> Any:
        """What the user passed, checked but not yet read."""
        if not isinstance(corpus, Corpus):
            return corpus_like(corpus, pipeline, column=column)
        if column is not None:
            raise OptionError("A Corpus has its column already. Pass column= to Corpus() instead.")
        return corpus

    def _constructor_call(self, kind: Any, options: dict[str, Any]) -> Call:
        """How an untrained model is pickled. Its source must name no internal class."""
        return partial(kind, self._source, **options | {"column": None})

    def _data_of(self, source: Any) -> tuple[Data, Pipeline | None]:
        """Read what `_source_of` returned."""
        return encoded_of(source, self.workers), pipeline_of(source)

    def _vocabulary_for(
        self, data: Data, known: Vocabulary, required: Sequence[Key] = ()
    ) -> Vocabulary:
        """The `known` words, the `required` ones, and those that the data brings in."""
        text = cast(CountedText, data)
        # A node's count says how much it was walked, which is no reason to leave it out.
        min_count = 1 if getattr(text, "kind", "text") == "walks" else self.min_count
        return known.grown(text.types, text.counts, min_count, self.max_final_vocab, required)

    def _choose_options(self, task: Task[AnyWeights]) -> dict[str, Any]:
        """Values for the options that were left at None. The later hooks see them set."""
        return {}

    def _checksums(self) -> dict[str, int]:
        """Of options that a file does not record, but that a checkpoint depends on."""
        return {}

    @abstractmethod
    def _starting_weights(self, task: Task[AnyWeights]) -> AnyWeights:
        """Weights for the task's vocabulary. They must share no array with the previous state."""

    def _preparing(
        self, task: Task[AnyWeights], weights: AnyWeights, progress: bool | None
    ) -> Iterable[AnyWeights]:
        """Slow work that the job needs done first, as a series of weights that checkpoints keep.
        After a resume it is given those that were saved last."""
        return ()

    @abstractmethod
    def _job(self, task: Task[AnyWeights], weights: AnyWeights) -> Job[AnyWeights]:
        """What trains those weights on the task's data. The engine picks its schedule."""

    def _finished(self, task: Task[AnyWeights], weights: AnyWeights) -> AnyWeights:
        """The weights to keep, from those of the last epoch, on one machine and on Ray alike."""
        return weights

    @abstractmethod
    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> AnyWeights:
        """The weights in a file, with every shape, id and offset checked."""


@dataclass(eq=False, repr=False, kw_only=True)
class DescentModel(Model[AnyWeights]):
    """Adds the options of gradient descent at a falling rate. `_choose_options` must fill them."""

    epochs: int | None = option(None, Whole(1), "Passes over the corpus.")
    alpha: float | None = option(None, POSITIVE, "The learning rate at the start.")
    min_alpha: float | None = option(None, Number(0), "The learning rate at the end.")

    _UPDATE_OPTIONS: ClassVar[tuple[str, ...]] = ("epochs", "alpha", "min_alpha")

    def _check_options(self) -> None:
        super()._check_options()
        if self.alpha is not None and (self.min_alpha or 0) > self.alpha:
            raise OptionError(f"min_alpha={self.min_alpha:g} is above alpha={self.alpha:g}.")

    def _rates(self, usual_alpha: float, usual_min_alpha: float) -> dict[str, float]:
        """`alpha` and `min_alpha` for `_choose_options`, such that the rate never rises."""
        alpha = self.alpha or max(self.min_alpha or 0, usual_alpha)
        return {"alpha": alpha, "min_alpha": min(usual_min_alpha, alpha)}


@contextmanager
def training(model: Model[Any]) -> Iterator[None]:
    """Keeps other calls of `train` and `update` out, from reading the state to replacing it."""
    with _starting:
        if model._training:
            raise StateError("This model is training already. Wait until that call has returned.")
        model._training = True
    try:
        yield
    finally:
        model._training = False


@memory_errors("train", "Lower vector_size or max_final_vocab.")
def learn(
    model: Model[AnyWeights],
    data: Data,
    pipeline: Pipeline | None,
    run: Run,
    changes: Mapping[str, Any] | None = None,
    make_schedule: MakeSchedule | None = None,
    held: Sequence[Key] = (),
    half_life: float | None = None,
) -> State[AnyWeights]:
    """Give the model its next state, with these `changes` to its options. The caller holds
    `training(model)`."""
    previous, kind = model._state, type(model)
    given = given_options(model) | dict(changes or {})
    asked = configured(kind, given)
    asked._check_options()
    vocabulary = asked._vocabulary_for(data, previous.vocabulary if previous else Vocabulary())
    if previous and "half_life" in kind._UPDATE_OPTIONS:
        vocabulary = vocabulary.following(previous.vocabulary, half_life)
    by_share = previous is not None and (changes or {}).get("alpha") is None
    task = Task(data, vocabulary, previous, by_share, held, run.replicas, half_life)
    chosen = {k: value for k, value in asked._choose_options(task).items() if given[k] is None}
    settled = configured(kind, as_given(asked) | chosen)
    setup = Setup(kind.__name__, settled.options, frozenset(chosen), vocabulary, pipeline)

    held_out = checkpoint = resumed = None
    if run.validation is not None:
        column = None if isinstance(run.validation, Corpus) else model.column
        held_out = cast(Any, model._data_of(model._source_of(run.validation, column, pipeline))[0])
    if run.checkpoint is not None:
        inputs = {"corpus": data.checksum(), "number of replicas": run.replicas}
        inputs |= settled._checksums()
        checkpoint = Checkpoint(run.checkpoint, run.checkpoint_seconds, setup, inputs)
        resumed = checkpoint.resume(lambda file: settled._read_weights(file, vocabulary))
    position, weights = resumed or (Position(model.history), settled._starting_weights(task))

    def call_back(weights: AnyWeights, history: Sequence[Epoch]) -> None:
        model._state = setup.with_weights(weights, history)
        try:
            for callback in run.callbacks:
                callback(model, history[-1])
        finally:
            model._state = previous

    if not position.finished:
        steps = settled._preparing(task, weights, run.progress)
        weights = _prepared(steps, weights, checkpoint, position)
        if make_schedule:
            schedule = make_schedule(settled, task, weights)
        else:
            schedule = schedule_for(settled._job(task, weights), model.workers)
        del weights, resumed  # a job that works on a copy can now free them
        watching = call_back if run.callbacks else None, checkpoint, held_out, run.patience
        finish = partial(settled._finished, task)
        weights = Fit(schedule, position, model.workers, run.progress, *watching, finish).run()
    model._state = state = setup.with_weights(weights.finished(), position.history)
    model._source = None  # frees its memory and its temporary file
    if model._CAN_COLLAPSE and not previous:
        warn_of_collapse(state.weights.arrays()["vectors"])
    return state


def _prepared(
    steps: Iterable[AnyWeights],
    weights: AnyWeights,
    checkpoint: Checkpoint | None,
    position: Position[AnyWeights],
) -> AnyWeights:
    """The last of the steps' weights. Those so far are saved even if a step fails."""
    is_saved = True
    try:
        for weights in steps:
            if checkpoint and (is_saved := checkpoint.is_due()):
                checkpoint.save(position, weights)
    finally:
        if checkpoint and not is_saved:
            checkpoint.save(position, weights)
    return weights


def given_options(model: Model[Any]) -> dict[str, Any]:
    """Every option as the user gave it: None for those that were chosen."""
    state = model._state
    return {**as_given(model), **model._values(), **dict.fromkeys(state.chosen if state else ())}


def update_options(model_class: type[Model[Any]]) -> tuple[str, ...]:
    return model_class._UPDATE_OPTIONS


def source_of(model: Model[Any]) -> Any:
    """What an untrained model is to learn from: a `Corpus`, for most."""
    if model._state:
        raise StateError(f"This {type(model).__name__} is trained. Call .update(corpus) to go on.")
    return model._source


def data_of(model: Model[Any], source: Any) -> tuple[Data, Pipeline | None]:
    return model._data_of(source)


def job_of(
    model: Model[AnyWeights], task: Task[AnyWeights], weights: AnyWeights
) -> Job[AnyWeights]:
    return model._job(task, weights)


def state_of(model: Model[AnyWeights]) -> State[AnyWeights]:
    return model._trained


def model_from_file(kind: type[AnyModel], file: KilnFile) -> AnyModel:
    with file.interpreting():
        saved = [name for name, declared in options_of(kind).items() if declared.saved]
        options = {name: value for name, value in file.metadata["options"].items() if name in saved}
        chosen = frozenset(file.metadata["chosen"]) & frozenset(saved)
        configured(kind, options | dict.fromkeys(chosen))._check_options()
        # A pickle also has the options that a file leaves out.
        unsaved = file.metadata.get("unsaved", {}).get("options", {})
        model, vocabulary = configured(kind, unsaved | options), Vocabulary.from_file(file)
        setup = Setup(kind.__name__, model.options, chosen, vocabulary, Pipeline.from_file(file))
        model._state = setup.with_weights(model._read_weights(file, vocabulary), read_history(file))
    return model


def per_state(method: Callable[[AnyModel], Result]) -> Callable[[AnyModel], Result]:
    """Caches what a method of a trained model returns, until the model has a new state."""

    @wraps(method)
    def cached(model: AnyModel) -> Result:
        derived = model._trained.derived
        if method.__name__ not in derived:
            derived[method.__name__] = method(model)
        return cast(Result, derived[method.__name__])

    return cached

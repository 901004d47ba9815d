"""A text classifier like fastText's (Joulin et al. 2017)."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self, cast

import numpy as np

from wordkiln._native.kernels import LABEL_OBJECTIVES
from wordkiln.data.corpus import Source
from wordkiln.data.labelled import (
    CountedLabels,
    Label,
    LabelledSource,
    LabelledText,
    read_labelled,
)
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text, checked_column, texts_of
from wordkiln.data.tokenizers import Tokenizer, checked_tokenizer
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.state import State
from wordkiln.errors import OptionError, OptionTypeError, StateError, did_you_mean, warn
from wordkiln.formats.endings import saved_format
from wordkiln.formats.fasttext import FastTextModel
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile, write_kiln
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, public
from wordkiln.io.records import Column
from wordkiln.io.streams import ending_of
from wordkiln.io.text import checked_encoding
from wordkiln.limits import MAX_NGRAM, MAX_VECTOR_SIZE, MAX_VOCABULARY
from wordkiln.models.base import DescentModel, per_state
from wordkiln.models.classifier import defaults
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.exchange import every_bucket, save_as_fasttext, state_from_fasttext
from wordkiln.models.classifier.job import ClassifierJob, label_numbers, starting_weights
from wordkiln.models.classifier.predictor import (
    Guesses,
    Predictor,
    direction_of,
    in_batches,
)
from wordkiln.models.classifier.quantize import quantized, suitable_bits
from wordkiln.models.classifier.scores import ClassifierScore, score_answers
from wordkiln.models.classifier.weights import ClassifierWeights, Features, read_weights
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.options import configured, option
from wordkiln.models.run import Data, Task
from wordkiln.models.updates import Update
from wordkiln.runtime.checks import Number, OneOf, Whole, flag
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.table import Ngrams

_STRUCTURE = ("vector_size", "objective", "min_n", "max_n", "bucket")  # an update keeps these


@public()
@dataclass(eq=False, repr=False)
class Classifier(DescentModel[ClassifierWeights], WarmStartModel[ClassifierWeights]):
    """Labels a text from the mean of its rows: those of its words and of their n-grams.

    Give it texts and their labels; or a table, with `column` and `label`; or a file of fastText's
    "__label__" lines. A label is a string or an integer, and a text may have a list of them.
    Options left at None are chosen from the data.
    """

    labels: InitVar[Iterable[Any] | None] = None
    _: KW_ONLY
    label: Column | None = option(
        None, lambda name, v: checked_column(v, name), "The column of labels.", saved=False
    )
    tokenizer: Tokenizer | None = option(
        None, lambda _, v: checked_tokenizer(v), "What cuts a text into words.", saved=False
    )
    encoding: str = option(
        "utf-8", lambda _, v: checked_encoding(v), "That of the files.", saved=False
    )
    vector_size: int = option(  # it is None only until it has been chosen
        cast(int, None), Whole(1, MAX_VECTOR_SIZE), "The dimensions of a vector."
    )
    min_count: int = option(cast(int, None), Whole(0), "Ignore words and n-grams that are rarer.")
    objective: str | None = option(None, OneOf(*LABEL_OBJECTIVES), "How labels are scored.")
    word_ngrams: int = option(2, Whole(1, MAX_NGRAM), "Words in the longest n-grams.")
    min_n: int | None = option(None, Whole(0, MAX_NGRAM), "Characters in the shortest n-grams.")
    max_n: int | None = option(None, Whole(0, MAX_NGRAM), "Characters in the longest; 0 for none.")
    bucket: int | None = option(
        None, Whole(0, MAX_VOCABULARY), "Rows that the n-grams are hashed into."
    )
    dropout: float | None = option(None, Number(0, 0.95), "The share of rows a step leaves out.")
    deterministic: bool = option(False, flag, "Give the same bytes for any number of workers.")

    def __new__(cls, *data: object, labels: object = None, **options: object) -> Self:
        return super().__new__(cls, **options)

    def __post_init__(self, corpus: Source, labels: Iterable[Any] | None) -> None:
        super().__post_init__(cast(Any, self._labelled(corpus, labels, self.column, self.label)))

    @property
    def label_counts(self) -> dict[Label, int]:
        """How many training texts had each label, in the model's order of labels."""
        weights = self._trained.weights
        return dict(zip(weights.labels, weights.label_counts.tolist(), strict=True))

    def predict(self, text: str | Sequence[Key], topn: int = 1, threshold: float = 0.0) -> Guesses:
        """The likeliest labels of one text (a string or its tokens), with their probabilities.

        A text with nothing that the model knows gets what it has learnt of texts in general.
        """
        if isinstance(text, list | tuple) and not all(map(self._could_be_token, text)):
            raise OptionTypeError("predict takes one text. For a list of them use predict_batch.")
        return self._predictor().predict((text,), *self._limits(topn, threshold))[0]

    def predict_batch(
        self, texts: Source, topn: int = 1, threshold: float = 0.0, *, column: Column | None = None
    ) -> list[Guesses]:
        """As `predict`, for each text of a list, a column or a file, on all workers."""
        if isinstance(texts, str) and not os.path.exists(os.path.expanduser(texts)):
            raise OptionTypeError(f"{texts!r:.60} is not a file. For one text use predict.")
        if type(texts) is not list or column is not None or {*map(type, texts)} - {str}:
            texts = texts_of(texts, column, encoding=self.encoding)
        return list(chain.from_iterable(predictions(self, texts, topn, threshold)))

    def evaluate(
        self,
        texts: Source,
        labels: Iterable[Any] | None = None,
        *,
        column: Column | None = None,
        label: Column | None = None,
        encoding: str | None = None,
    ) -> ClassifierScore:
        """Accuracy, and each label's precision and recall, on data in any form that trains.

        One-vs-all gives a text each label of probability 0.5 or more, and the others its likeliest.
        """
        known, is_multiple = self._trained.weights.labels, self.objective == "one-vs-all"
        source = self._labelled(texts, labels, column, label)
        predictor, ours = self._predictor(), dict[Label, Label]()

        def answer(batch: tuple[Any, ...]) -> list[tuple[Any, Label, Any]]:
            texts, truths = zip(*batch, strict=True)
            best = predictor.predict(texts, 1, 0)
            given = predictor.predict(texts, len(known), 0.5) if is_multiple else best
            if new := list({each for truth in truths for each in truth} - ours.keys()):
                found = zip(new, label_numbers(known, new).tolist(), strict=True)
                ours.update({each: known[n] if n >= 0 else each for each, n in found})
            return [
                (tuple(map(ours.get, truth)), first[0][0], tuple(name for name, _ in guesses))
                for truth, first, guesses in zip(truths, best, given, strict=True)
            ]

        pairs = replace(source, encoding=encoding or self.encoding)
        labelled = ((text[:], truth) for text, truth in pairs if truth is not None)
        return score_answers(known, chain.from_iterable(in_batches(answer, labelled, self.workers)))

    def explain(
        self, text: str | Sequence[Key], label: Label | None = None, topn: int | None = None
    ) -> list[tuple[Key, float]]:
        """What each word adds to the log odds of a label, the most first. By default the label is
        the likeliest one. The words of an n-gram share its part equally."""
        weights = self._trained.weights
        label = self.predict(text)[0][0] if label is None else label
        if (number := int(label_numbers(weights.labels, [label])[0])) < 0:
            raise OptionError(f"There is no label {label!r}." + did_you_mean(label, weights.labels))
        predictor = self._predictor()
        direction = direction_of(weights, str(self.objective), number, predictor.vector(text))
        totals = predictor.shares(text, direction)
        ranked = sorted(totals.items(), key=lambda pair: -pair[1])
        return ranked if topn is None else ranked[: Whole(1)("topn", topn)]

    def quantize(self, bits: int | None = None, rows: int | None = None) -> Self:
        """A copy whose file is smaller: by default, a tenth of the size.

        Args:
            bits: For each number of a row, from 1 to 8.
            rows: How many words and n-grams to keep. Those that matter least go.
        """
        state = self._trained
        bits = suitable_bits(self.vector_size) if bits is None else Whole(1, 8)("bits", bits)
        rows = None if rows is None else Whole(1)("rows", rows)
        weights, vocabulary = quantized(state.weights, state.vocabulary, bits, rows)
        return self._holding(replace(state, weights=weights, vocabulary=vocabulary), self._given)

    def update(
        self,
        corpus: Source,
        labels: Iterable[Any] | None = None,
        *,
        column: Column | None = None,
        label: Column | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> Update:
        """Go on training with more texts, which may bring new words and labels.

        What they lack fades, so they should have examples of every label.
        """
        weights = self._trained.weights
        if weights.grids or not weights.missing_rows_count:
            raise StateError("A quantized classifier cannot be updated. Update the whole one.")
        source = self._labelled(corpus, labels, column, label)
        source = replace(source, encoding=encoding or self.encoding)
        return super().update(cast(Any, source), **options)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write one file, which `wordkiln.load` opens. With format="fasttext", so does fastText."""
        state = self._trained
        if format is None and ending_of(path) == ".bin":
            warn(f'{path} is written as a kiln file. For fastText\'s, pass format="fasttext".')
        elif saved_format(path, format, ("kiln", "fasttext")) == "fasttext":
            return save_as_fasttext(state, path)
        return write_kiln(path, state.kind, *state.contents())

    @classmethod
    def _holding(cls, state: State[ClassifierWeights], options: Mapping[str, Any]) -> Self:
        return configured(cls, options)._with_state(state)

    def _with_state(self, state: State[ClassifierWeights]) -> Self:
        self._state = replace(state, options={**self.options, **state.options})
        return self

    def _could_be_token(self, item: object) -> bool:
        if isinstance(item, str):
            return " " not in item or item in self._trained.vocabulary.index
        return isinstance(item, int | np.integer)

    def _limits(self, topn: int, threshold: float) -> tuple[int, float]:
        most = min(Whole(1)("topn", topn), len(self._trained.weights.labels))
        return most, Number(0, 1)("threshold", threshold)

    @per_state
    def _predictor(self) -> Predictor:
        state = self._trained
        return Predictor(state.weights, str(self.objective), state.pipeline or Pipeline())

    @property
    @per_state
    def wv(self) -> KeyedVectors:
        """The word vectors. Words that point to the same labels lie together."""
        return self._keyed(self._trained.weights.vectors, self._ngrams())

    def _sides(self) -> tuple[Floats, None]:
        return self._trained.weights.vectors, None

    def _ngrams(self) -> Ngrams | None:
        weights = self._trained.weights
        if not weights.features.max_n:
            return None
        rows = np.concatenate(list(every_bucket(weights)))
        return Ngrams(rows, weights.features.min_n, weights.features.max_n)

    # Data

    def _constructor_call(self, kind: Any, options: dict[str, Any]) -> Call:
        source = self._source
        return partial(kind, source.texts, source.labels, **options)

    def _labelled(
        self, texts: Any, labels: Any, column: Column | None, label: Column | None
    ) -> LabelledSource:
        """A table's columns are by default those of the training data."""
        if isinstance(texts, LabelledSource):
            return texts
        if labels is None and label is None:
            is_pair = isinstance(texts, tuple) and len(texts) == 2
            if is_pair and not isinstance(texts[1], str | os.PathLike | dict):
                return LabelledSource(texts[0], texts[1], encoding=self.encoding)
            column, label = self.column if column is None else column, self.label
        return LabelledSource(texts, labels, column, label, self.encoding)

    def _source_of(self, corpus: Any, column: Column | None, pipeline: Pipeline | None) -> Any:
        return replace(self._labelled(corpus, None, column, None), pipeline=pipeline)

    def _data_of(self, source: LabelledSource) -> tuple[Data, Pipeline]:
        return read_labelled(source, self.tokenizer, self.workers)

    def _vocabulary_for(
        self, data: Data, known: Vocabulary, required: Sequence[Key] = ()
    ) -> Vocabulary:
        text = cast(CountedLabels, data).text
        if self.min_count is None:
            chosen = {**self._given, "min_count": defaults.suitable_min_count(text)}
            return configured(type(self), chosen)._vocabulary_for(data, known, required)
        return super()._vocabulary_for(text, known, required)

    # Training

    def _check_options(self) -> None:
        if self.init is None or self.vector_size is not None:
            super()._check_options()
        else:
            configured(
                type(self), {**self._given, "vector_size": self.init.vector_size}
            )._check_options()
        if self.max_n and (self.min_n or 0) > self.max_n:
            raise OptionError(f"min_n={self.min_n} is above max_n={self.max_n}.")
        if self.bucket == 0 and (
            self.word_ngrams > 1 or self.max_n or self.min_n not in (None, 0, 1)
        ):
            raise OptionError(
                "bucket=0 leaves no rows for n-grams. Pass word_ngrams=1 and max_n=0."
            )

    def _choose_options(self, task: Task[ClassifierWeights]) -> dict[str, Any]:
        data = cast(CountedLabels, task.data)
        chosen = defaults.suitable_options(data)
        if self.min_n or self.bucket == 0:
            chosen["max_n"] = max(self.min_n or 0, 6) if self.bucket != 0 else 0
        longest = chosen["max_n"] if self.max_n is None else self.max_n
        chosen["min_n"] = max(1, min(3, longest - 3))
        if self.word_ngrams == 1 and not longest:
            chosen["bucket"] = 0
        if self.init is not None:
            chosen["vector_size"] = self.init.vector_size
        if task.previous:
            chosen |= {name: task.previous.options[name] for name in _STRUCTURE}
        rates = {**self._rates(0.25, 0.0), "dropout": 0.5}
        return chosen | rates | {"min_count": defaults.suitable_min_count(data.text)}

    def _features(self) -> Features:
        return self._config_as(Features, min_n=max(1, self.min_n or 0))

    def _config(self) -> ClassifierConfig:
        return self._config_as(ClassifierConfig, features=self._features())

    def _starting_weights(self, task: Task[ClassifierWeights]) -> ClassifierWeights:
        data, warm = cast(CountedLabels, task.data), self._warm_start(task)
        return starting_weights(self._config(), data, task.vocabulary, task.old_weights, warm)

    def _job(self, task: Task[ClassifierWeights], weights: ClassifierWeights) -> ClassifierJob:
        data = cast(LabelledText, task.data)
        return ClassifierJob(self._config(), weights, task.vocabulary, data)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> ClassifierWeights:
        if any(getattr(self, name) is None for name in _STRUCTURE):
            raise file.damaged("it lacks an option")
        self._check_options()
        has_tree = self.objective == "hierarchical"
        return read_weights(file, self._features(), vocabulary.keys, self.vector_size, has_tree)


# The name is also the constructor's argument, so the class body cannot have it.
Classifier.labels = property(  # type: ignore[attr-defined]
    lambda model: list(model.label_counts), doc="The labels, the most frequent first."
)


def predictions(
    model: Classifier, texts: Iterable[Text], topn: int, threshold: float
) -> Iterator[list[Guesses]]:
    """The guesses for a stream of texts, in order, a batch at a time."""
    predictor, limits = model._predictor(), model._limits(topn, threshold)
    if not isinstance(texts, list):
        texts = (text[:] for text in texts)  # a generator may use one list for all of its texts
    return in_batches(lambda batch: predictor.predict(batch, *limits), texts, model.workers)


def token_shares(model: Classifier, text: str) -> tuple[None, Floats]:
    return None, model._predictor().vector(text)[None]


def predictor_of(model: Classifier) -> Predictor:
    return model._predictor()


def classifier_from_fasttext(
    path: PathLike, file: FastTextModel, tokenizer: Tokenizer | None = None
) -> Classifier:
    state: State[ClassifierWeights] = state_from_fasttext(path, file)
    if tokenizer is not None:
        state = replace(state, pipeline=Pipeline(checked_tokenizer(tokenizer)))
    return Classifier._holding(state, state.options)

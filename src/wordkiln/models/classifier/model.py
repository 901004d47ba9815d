"""A text classifier like fastText's (Joulin et al. 2017)."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self, cast

import numpy as np

from wordkiln._native.kernels import LABEL_OBJECTIVES
from wordkiln.data.corpus import Source
from wordkiln.data.label_spelling import SIMILAR_LABELS, Label, LabelIndex, Spelling
from wordkiln.data.labelled import CountedLabels, LabelledSource, LabelledText, read_labelled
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
from wordkiln.limits import MAX_NEGATIVE, MAX_NGRAM, MAX_VECTOR_SIZE, MAX_VOCABULARY
from wordkiln.models.base import DescentModel, per_state
from wordkiln.models.classifier import defaults
from wordkiln.models.classifier.config import ClassifierConfig
from wordkiln.models.classifier.examples import made_up_count
from wordkiln.models.classifier.exchange import every_bucket, save_as_fasttext, state_from_fasttext
from wordkiln.models.classifier.finishing import finished
from wordkiln.models.classifier.job import ClassifierJob
from wordkiln.models.classifier.predictor import (
    Guesses,
    Predictor,
    direction_of,
    in_batches,
)
from wordkiln.models.classifier.quantize import quantized, suitable_bits
from wordkiln.models.classifier.replay import forgotten_share
from wordkiln.models.classifier.scores import ClassifierScore, score_texts
from wordkiln.models.classifier.start import grown_labels, starting_weights
from wordkiln.models.classifier.weights import ClassifierWeights, Features, read_weights
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.options import configured, option
from wordkiln.models.run import Data, Task
from wordkiln.models.updates import Update
from wordkiln.runtime.checks import Number, OneOf, Whole, flag
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.checks import is_key
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.table import Ngrams

_STRUCTURE = ("vector_size", "objective", "min_n", "max_n", "bucket")  # an update keeps these


def _label_columns(name: str, value: object) -> Column | list[Column | None] | None:
    if isinstance(value, list | tuple) and value:
        return [checked_column(column, name) for column in value]
    return checked_column(value, name)


def _class_weight(name: str, value: object) -> str | dict[str, float]:
    if isinstance(value, Mapping):
        return {str(k): Number(0)(f"The class weight of {k!r}", v) for k, v in value.items()}
    if not isinstance(value, str) or value != "balanced":
        raise OptionError(f'{name} must be "balanced" or a dict of labels, not {value!r:.60}.')
    return value


def _separator(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise OptionTypeError(f'{name} must be a string, such as ",", not {value!r:.60}.')
    return value


@public()
@dataclass(eq=False, repr=False)
class Classifier(DescentModel[ClassifierWeights], WarmStartModel[ClassifierWeights]):
    """Labels a text from the mean of the vectors of its words and of their n-grams.

    Give it texts and their labels; or a table, with `column` and `label`; or a file of fastText's
    "__label__" lines. Options left at None are chosen from the data.

    Args:
        corpus: The texts, the table or the file.
        labels: A string, an integer or a list of them for each text, or a matrix of 0 and 1.
        weights: How much each text counts. In a table, `weight` names the column that says so.

    Raises:
        CorpusError: From `train`, if the labels are ambiguous or there are fewer than two.

    Examples:
        >>> model = Classifier(["good film", "bad film"], ["yes", "no"]).train()
        >>> model.predict("a good one")[0][0]
        'yes'
    """

    labels: InitVar[Iterable[Any] | None] = None
    _: KW_ONLY
    weights: InitVar[Iterable[float] | None] = None
    label: Column | list[Column] | None = option(
        None, _label_columns, "The column of labels.", saved=False
    )
    weight: Column | None = option(
        None, lambda name, v: checked_column(v, name), "The column of text weights.", saved=False
    )
    label_separator: str | None = option(
        None, _separator, "What stands between the labels of one cell; empty for nothing."
    )
    similar_labels: str = option(
        "refuse", OneOf(*SIMILAR_LABELS), "What to do with labels such as Spam and spam."
    )
    class_weight: str | Mapping[Any, float] | None = option(
        None, _class_weight, '"balanced" makes every label count alike, however rare.'
    )
    calibrate: bool | None = option(
        None, flag, "Fit the probabilities to texts that are kept back until the end."
    )
    negative: int | None = option(
        None, Whole(0, MAX_NEGATIVE), "Other labels that a step samples; 0 scores them all."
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

    def __new__(
        cls, *data: object, labels: object = None, weights: object = None, **options: object
    ) -> Self:
        return super().__new__(cls, **options)

    def __post_init__(
        self, corpus: Source, labels: Iterable[Any] | None, weights: Iterable[float] | None
    ) -> None:
        source = self._labelled(corpus, labels, self.column, self.label)
        super().__post_init__(cast(Any, replace(source, weights=weights, weight=self.weight)))

    @property
    def label_counts(self) -> dict[Label, int]:
        """How many training texts had each label, in the model's order of labels."""
        weights = self._trained.weights
        return dict(zip(weights.labels, weights.label_counts.tolist(), strict=True))

    @property
    def thresholds(self) -> dict[Label, float] | None:
        """The probability from which each label is given, if a text may have several."""
        weights = self._trained.weights
        if weights.thresholds is None:
            return None
        return dict(zip(weights.labels, weights.thresholds.tolist(), strict=True))

    def predict(
        self, text: str | Sequence[Key], topn: int | None = None, threshold: float | None = None
    ) -> Guesses:
        """Predict the labels of one text.

        By default that is the likeliest label or, if the model has `thresholds`, every label that
        reaches its own. A text with no known word gets each label's share of the training texts.

        Args:
            text: A string, or a list of its tokens.
            topn: Give at most this many labels.
            threshold: Give the labels whose probability reaches this: all, unless `topn` is given.

        Returns:
            A list of (label, probability) pairs, the likeliest first.

        Raises:
            OptionTypeError: `text` is a list or a column of texts.
            NotTrainedError: The model has not been trained.
        """
        if type(text) is not str and not self._is_one_text(text):
            raise OptionTypeError("predict takes one text. For a list of them use predict_batch.")
        return self._answering(topn, threshold)((text,))[0]  # type: ignore[arg-type]

    def predict_batch(
        self,
        texts: Source,
        topn: int | None = None,
        threshold: float | None = None,
        *,
        column: Column | None = None,
    ) -> list[Guesses]:
        """Run `predict` for many texts, on all workers.

        Args:
            texts: A list, a column, a table or a file of texts.
            topn: Give at most this many labels for each text.
            threshold: Give the labels whose probability reaches this, as in `predict`.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.

        Returns:
            A list of (label, probability) pairs for each text.

        Raises:
            OptionTypeError: `texts` is a string that names no file.
            NotTrainedError: The model has not been trained.
        """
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
        label: Column | list[Column] | None = None,
        encoding: str | None = None,
    ) -> ClassifierScore:
        """Compare the model's predictions with the true labels.

        Args:
            texts: The texts, in any form that the constructor takes.
            labels: Their true labels, unless the table or the file has them.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.
            label: The column or columns with the labels, in a table.
            encoding: The character encoding of files. By default it is the model's.

        Returns:
            The accuracy, micro-F1, macro-F1, calibration error, and each label's scores.

        Raises:
            CorpusError: No text has one of the model's labels.
            NotTrainedError: The model has not been trained.
        """
        source = self._labelled(texts, labels, column, label)
        return score_texts(
            self._predictor(),
            LabelIndex(self._trained.weights.labels, self._spelling()),
            replace(source, encoding=encoding or self.encoding).rows(),
            self.objective == "one-vs-all",
            self.workers,
        )

    def explain(
        self, text: str | Sequence[Key], label: Label | None = None, topn: int | None = None
    ) -> list[tuple[Key, float]]:
        """Show what each word of a text adds to the log odds of a label.

        The words of an n-gram share its contribution equally.

        Args:
            text: A string, or a list of its tokens.
            label: The label to explain. By default it is the likeliest one.
            topn: How many words to return. By default all are returned.

        Returns:
            A list of (word, contribution) pairs, the largest first.

        Raises:
            OptionError: The model has no such label.
            NotTrainedError: The model has not been trained.
        """
        weights = self._trained.weights
        label = self.predict(text, 1)[0][0] if label is None else label
        if (number := LabelIndex(weights.labels, self._spelling()).find(label)) < 0:
            raise OptionError(f"There is no label {label!r}." + did_you_mean(label, weights.labels))
        predictor, text = self._predictor(), cast(Text, text)
        direction = direction_of(weights, str(self.objective), number, predictor.vector(text))
        totals = predictor.shares(text, direction)
        ranked = sorted(totals.items(), key=lambda pair: -pair[1])
        return ranked if topn is None else ranked[: Whole(1)("topn", topn)]

    def quantize(self, bits: int | None = None, rows: int | None = None) -> Self:
        """Make a copy whose file is smaller, by default a tenth of the size.

        Args:
            bits: The bits for each number, from 1 to 8. By default they suit `vector_size`.
            rows: How many words and n-grams to keep. Those that matter least are dropped.

        Returns:
            A new classifier, which can predict but cannot be updated.

        Raises:
            NotTrainedError: The model has not been trained.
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
        label: Column | list[Column] | None = None,
        weights: Iterable[float] | None = None,
        weight: Column | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> Update:
        """Go on training with more texts, which may bring new words and labels.

        The texts need not cover the old labels, because texts that are generated from the model
        stand in for the old ones.

        Args:
            corpus: The new texts, in any form that the constructor takes.
            labels: Their labels, unless the table or the file has them.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.
            label: The column or columns with the labels, in a table.
            weights: How much each text counts.
            weight: The column with those weights, in a table.
            encoding: The character encoding of files. By default it is the model's.
            **options: `progress`, `callbacks`, `epochs`, `alpha` and `min_alpha` for this call.

        Returns:
            What was added, and in `.forgotten` an estimate of the accuracy that old labels lost.

        Raises:
            StateError: The model is quantized.
        """
        before = self._trained
        if before.weights.grids or not before.weights.missing_rows_count:
            raise StateError("A quantized classifier cannot be updated. Update the whole one.")
        if all(given is None for given in (labels, label, weights, weight)):
            weight = self.weight
        source = self._labelled(corpus, labels, column, label)
        source = replace(source, encoding=encoding or self.encoding, weights=weights, weight=weight)
        update = super().update(cast(Any, source), **options)
        return replace(update, forgotten=forgotten_share(before, self._trained.weights))

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the classifier to one file, which `wordkiln.load` opens.

        Args:
            path: The file to write.
            format: "kiln", which is the default, or "fasttext" for a file that fastText also opens.

        Raises:
            NotTrainedError: The model has not been trained.
            FileError: The file cannot be written.
        """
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

    def _is_one_text(self, text: object) -> bool:
        """A column or an array holds texts, and so does a list with a space in an unknown item."""
        if not isinstance(text, list | tuple):
            return isinstance(text, str | bytes) or not isinstance(text, Iterable)
        known = self._trained.vocabulary.index
        return all(
            " " not in item or item in known if isinstance(item, str) else is_key(item)
            for item in text
        )

    def _answering(
        self, topn: int | None, threshold: float | None
    ) -> Callable[[Sequence[Text]], list[Guesses]]:
        predictor, weights = self._predictor(), self._trained.weights
        if topn is threshold is None and weights.thresholds is not None:
            return predictor.applying
        least = 0.0 if threshold is None else Number(0, 1)("threshold", threshold)
        if topn is None:
            most = 1 if threshold is None else len(weights.labels)
        else:
            most = min(Whole(1)("topn", topn), len(weights.labels))
        return lambda texts: predictor.predict(texts, most, least)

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
        return partial(kind, source.texts, source.labels, weights=source.weights, **options)

    def _labelled(
        self, texts: Any, labels: Any, column: Column | None, label: Any
    ) -> LabelledSource:
        """A table's columns are by default those of the training data."""
        if isinstance(texts, LabelledSource):
            return texts
        if labels is None and label is None:
            is_pair = isinstance(texts, tuple) and len(texts) == 2
            if is_pair and not isinstance(texts[1], str | os.PathLike | dict):
                (texts, labels), column = texts, None
            else:
                column, label = self.column if column is None else column, self.label
        return LabelledSource(
            texts, labels, column, label, self.encoding, spelling=self._spelling()
        )

    def _spelling(self) -> Spelling:
        return Spelling(self.similar_labels, self.label_separator)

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
        super()._check_options()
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
        old, texts = task.old_weights, data.text.n_sentences
        labels, _, has_one_each = grown_labels(data, old, self._spelling())
        chosen = defaults.suitable_options(data.text, len(labels), has_one_each)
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
        texts += made_up_count(old, texts)
        chosen["epochs"] = defaults.suitable_epochs(texts, len(labels))
        chosen["calibrate"] = old is None or old.prior is not None
        objective = self.objective or chosen["objective"]
        alpha = defaults.suitable_alpha(
            texts / len(labels), self.epochs or chosen["epochs"], objective
        )
        rates = {**self._rates(alpha, 0.0), "dropout": 0.5}
        return chosen | rates | {"min_count": defaults.suitable_min_count(data.text)}

    def _features(self) -> Features:
        return self._config_as(Features, min_n=max(1, self.min_n or 0))

    def _config(self) -> ClassifierConfig:
        return self._config_as(
            ClassifierConfig, features=self._features(), spelling=self._spelling()
        )

    def _starting_weights(self, task: Task[ClassifierWeights]) -> ClassifierWeights:
        data, warm = cast(CountedLabels, task.data), self._warm_start(task)
        return starting_weights(self._config(), data, task.vocabulary, task.old_weights, warm)

    def _job(self, task: Task[ClassifierWeights], weights: ClassifierWeights) -> ClassifierJob:
        data = cast(LabelledText, task.data)
        return ClassifierJob(self._config(), weights, task.vocabulary, data, task.previous)

    def _finished(
        self, task: Task[ClassifierWeights], weights: ClassifierWeights
    ) -> ClassifierWeights:
        data = cast(CountedLabels, task.data)
        return finished(self._config(), weights, task.vocabulary, data, task.previous, self.workers)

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
    model: Classifier, texts: Iterable[Text], topn: int | None, threshold: float | None
) -> Iterator[list[Guesses]]:
    """The guesses for a stream of texts, in order, a batch at a time."""
    answer = model._answering(topn, threshold)
    if not isinstance(texts, list):
        texts = (text[:] for text in texts)  # a generator may use one list for all of its texts
    return in_batches(answer, texts, model.workers)


def predictor_of(model: Classifier) -> Predictor:
    return model._predictor()


def classifier_from_fasttext(
    path: PathLike, file: FastTextModel, tokenizer: Tokenizer | None = None
) -> Classifier:
    state: State[ClassifierWeights] = state_from_fasttext(path, file)
    if tokenizer is not None:
        state = replace(state, pipeline=Pipeline(checked_tokenizer(tokenizer)))
    return Classifier._holding(state, state.options)

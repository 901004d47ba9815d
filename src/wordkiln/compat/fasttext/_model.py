"""The model that the stand-in returns.

It holds what fastText's file holds, and builds its classifier from that. So it answers the same
before saving, after loading, and in fastText.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np

from wordkiln.compat.fasttext._arguments import all_arguments
from wordkiln.compat.fasttext._lines import fasttexts_errors, lines_of, split_labels, tokenize
from wordkiln.compat.fasttext._meter import Answers, Meter
from wordkiln.compat.fasttext._quantizing import pruned, quantized, rows_that_fit
from wordkiln.compat.fasttext._words import Words, shown, unit_rows
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats import fasttext
from wordkiln.formats.fasttext import END, LABEL_PREFIX, LOSSES, MODELS, FastTextModel
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.streams import damaged, reading, writing
from wordkiln.models.base import state_of
from wordkiln.models.classifier.exchange import fasttext_file, obstacle_to_fasttext
from wordkiln.models.classifier.model import (
    Classifier,
    classifier_from_fasttext,
    predictor_of,
)
from wordkiln.models.classifier.predictor import Predictor
from wordkiln.models.loading import load
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats

_TEXTS_AT_ONCE = 1 << 13
_TEXTS_TO_REFIT = 20_000


def _one_line(text: str) -> str:
    if not isinstance(text, str):
        raise OptionTypeError(f"A text must be a string, not {text!r:.60}.")
    if "\n" in text:
        raise OptionError("predict processes one line at a time (remove '\\n')")
    return text


class Model(Words):
    """A classifier or word vectors, with fastText's methods, and its arguments as attributes.

    Args:
        model_path: A file to open, as `load_model` does.
        args: Not used.
    """

    label: str

    def __init__(self, model_path: PathLike | None = None, args: object = None) -> None:
        if model_path is None:
            raise OptionTypeError("Give the path of a model, or call train_supervised.")
        with fasttexts_errors(), reading(model_path) as stream:
            is_theirs = fasttext.looks_like_fasttext(start := stream.read(100))
            file = fasttext.read_model(model_path, stream, start) if is_theirs else None
        if file is None:
            if not isinstance(ours := load(model_path), Classifier):
                raise OptionError(f"{model_path} holds a {type(ours).__name__}. Use wordkiln.load.")
            self.__setstate__({"classifier": ours})
            return
        found = file.arguments
        if found.loss not in LOSSES.values() or found.model not in MODELS.values():
            raise damaged(model_path, "its options are impossible")
        self._hold(file, {})
        if found.model == MODELS["supervised"]:  # a damaged one is refused now, by its name
            self.classifier = classifier_from_fasttext(model_path, file)

    # State

    def _hold(self, file: FastTextModel, given: dict[str, Any]) -> None:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        self._file, self._given = file, given
        self._own: Classifier | None = None  # one of ours, whose tokenizer a file cannot hold
        vars(self).update(all_arguments(file.arguments, given))

    def __getstate__(self) -> dict[str, Any]:
        if self._own:
            return {"classifier": self._own, "_prefix": self.label}
        return {"_file": self._file, "_given": self._given}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classifier" not in state:
            return self._hold(state["_file"], state.get("_given", {}))
        own, prefix = state["classifier"], state.get("_prefix", LABEL_PREFIX)
        weights = state_of(own).weights
        is_quantized = bool(state.get("_was_quantized") or weights.grids)
        file = fasttext_file(state_of(own), prefix)
        file = replace(file, is_quantized=is_quantized or file.is_pruned)
        self._hold(file, {"label": prefix or LABEL_PREFIX})
        self._own = own

    @cached_property
    def classifier(self) -> Classifier:
        """The `wordkiln.Classifier` that makes the predictions."""
        if self._file.arguments.model != MODELS["supervised"]:
            raise OptionError("Model needs to be supervised for prediction!")
        return self._own or classifier_from_fasttext("The model", self._file)

    @property
    def f(self) -> "Binding":
        """The few calls of fastText's compiled layer that libraries make directly."""
        return Binding(self)

    def is_quantized(self) -> bool:
        """Whether `save_model` writes a .ftz."""
        return self._file.is_quantized

    def save_model(self, path: PathLike) -> None:
        """Write a file that fastText opens: a .bin or, after `quantize`, a .ftz."""
        file = self._file
        if self._own and (obstacle := obstacle_to_fasttext(state_of(self._own), can_prune=True)):
            raise OptionError(f"This model cannot be saved in fastText's format: {obstacle}.")
        if file.is_quantized and not file.input_codes:
            file = quantized(file, 1, False, False, None)
        with replacing(path) as draft, writing(draft, path) as stream:
            fasttext.write_model(stream, file)

    def set_matrices(self, input_matrix: Any, output_matrix: Any) -> None:
        """Replace the weights with matrices of the same heights, and of any one width."""
        file = self._file
        inputs, outputs = (
            np.array(m, np.float32, order="C") for m in (input_matrix, output_matrix)
        )
        assert file.outputs is not None
        heights = len(file.words) + file.arguments.bucket, len(file.outputs)
        width = inputs.shape[1] if inputs.ndim == 2 else 0
        if not width or (inputs.shape, outputs.shape) != tuple((n, width) for n in heights):
            raise OptionError(
                f"The matrices must have {heights[0]:,} and {heights[1]:,} rows of one width, not "
                f"the shapes {inputs.shape} and {outputs.shape}."
            )
        parts = file.words, file.counts, file.n_tokens, inputs, outputs, file.labels
        self._replace_weights(FastTextModel(file.arguments._replace(dim=width), *parts))

    def _replace_weights(self, file: FastTextModel) -> None:
        if self._own and (obstacle := obstacle_to_fasttext(state_of(self._own), can_prune=True)):
            raise OptionError(f"This model cannot become one of fastText's: {obstacle}.")
        self._hold(file, self._given)

    def quantize(
        self,
        input: PathLike | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Make a classifier smaller, in place.

        Args:
            input: The training file, for `retrain`.
            qout: Quantize the output matrix too.
            cutoff: How many words and n-grams to keep; 0 for all.
            retrain: Fit the output matrix to the rows that are left. That is solved exactly, so
                `epoch` and `lr` have no effect.
            thread: The number of threads; by default one for each core.
            dsub: How many numbers of a row share one byte.
            qnorm: Quantize each row's length apart from its direction.
        """
        if self._file.arguments.model != MODELS["supervised"]:
            raise OptionError("Only a classifier can be quantized, and these are word vectors.")
        if retrain and not input:
            raise OptionError("retrain needs the training file, as input=.")
        file = pruned(self._file, Whole(0)("cutoff", cutoff))
        file = quantized(file, Whole(1)("dsub", dsub), qnorm, qout and not retrain, thread or None)
        if retrain and input:
            file = replace(file, outputs=self._refitted_outputs(holding(file, self._given), input))
            file = quantized(file, dsub, qnorm, qout, thread or None)
        self._replace_weights(file)

    def _refitted_outputs(self, smaller: "Model", path: PathLike) -> Floats:
        """Outputs with which the smaller model's scores come nearest to this one's."""
        step = 1 + sum(count for _, count in self._file.labels) // _TEXTS_TO_REFIT
        texts = list(islice(lines_of(path), 0, None, step))
        before, after = (
            np.array([*map(model.get_sentence_vector, texts)], np.float64).reshape(len(texts), -1)
            for model in (self, smaller)
        )
        # Ridge regression towards no change, since a few texts do not show all directions.
        gram = after.T @ after
        ridge = np.eye(len(gram)) * (1e-2 * gram.trace() / len(gram) + 1e-30)
        turn = np.linalg.solve(gram + ridge, after.T @ before + ridge)
        outputs: Floats = (self.get_output_matrix() @ turn.T).astype(np.float32)
        return outputs

    # Labels and texts

    @property
    def labels(self) -> list[str]:
        """The labels, with their prefix. Of word vectors, as in fastText, the words."""
        return self._names

    @cached_property
    def _names(self) -> list[str]:
        is_classifier = self._file.arguments.model == MODELS["supervised"]
        return [name for name, _ in self._file.labels] if is_classifier else self.words

    @cached_property
    def _label_numbers(self) -> dict[str, int]:
        return {name: number for number, (name, _) in enumerate(self._file.labels)}

    @cached_property
    def _unprefixed(self) -> frozenset[str]:
        return frozenset(name for name in self._label_numbers if not name.startswith(self.label))

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """As `labels`; with `include_freq`, also an array of counts."""
        if self._file.arguments.model != MODELS["supervised"]:
            return self.get_words(include_freq, on_unicode_error)
        labels = shown(self._names, on_unicode_error)
        return (labels, np.array([n for _, n in self._file.labels])) if include_freq else labels

    def get_label_id(self, label: str) -> int:
        """The label's place in `labels`, or -1."""
        return self._label_numbers.get(label, -1)

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[Any, Any]:
        """A line's words and its known labels; for a list of lines, a list of each."""
        if isinstance(text, list):
            lines = list(map(self.get_line, text))
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens = [*tokenize(_one_line(text)), END]
        tokens, known = tokens[: tokens.index(END) + 1], self._label_numbers
        words = [token for token in tokens if not (token.startswith(self.label) or token in known)]
        return words, [token for token in tokens if token in known]

    def _without_labels(self, text: str) -> str:
        text = _one_line(text)
        if self._unprefixed or self.label in text:
            return split_labels(" ".join(tokenize(text)), self.label, self._unprefixed)[1]
        return text

    def get_sentence_vector(self, text: str) -> Floats:
        """Of a classifier, the mean of the text's rows, from which the labels are scored.
        Of word vectors, the mean of those of its words, each brought to length 1."""
        if self._file.arguments.model == MODELS["supervised"]:
            return self._predictor.vector(self._without_labels(text))
        units = unit_rows(self._vectors_of(tokenize(_one_line(text))))
        mean: Floats = units.sum(axis=0) / max(1, int(units.any(axis=1).sum()))
        return mean

    # Predictions

    @cached_property
    def _predictor(self) -> Predictor:
        return predictor_of(self.classifier)

    @cached_property
    def _name_of(self) -> dict[Any, str]:
        """The classifier's labels lack their prefix."""
        return dict(zip(self.classifier.label_counts, self._names, strict=True))

    def _topn(self, k: int) -> int:
        if k < 1 and k != -1:
            raise OptionError("k needs to be 1 or higher, or -1 for all labels.")
        return k if 0 < k < len(self._names) else len(self._names)

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """Up to `k` labels that reach the threshold, and an array of their probabilities.

        For a list or a column of texts, it gives a list of each, and uses all cores.
        """
        names = self._name_of
        if on_unicode_error != "strict":
            names = dict(zip(names, shown(self._names, on_unicode_error), strict=True))
        if not isinstance(text, str):
            texts = list(map(self._without_labels, text if np.iterable(text) else [text]))
            guesses = self.classifier.predict_batch(texts, self._topn(k), min(max(0, threshold), 1))
            return (
                [[names[label] for label, _ in pairs] for pairs in guesses],
                [np.array([p for _, p in pairs], np.float32) for pairs in guesses],
            )
        # Pipelines call this once for each text, so the usual text goes through no other function.
        # The predictor itself passes over labels with the usual prefix.
        if "\n" in text or self._unprefixed or self.label != LABEL_PREFIX or self._own:
            text = self._without_labels(text)
        [pairs] = self._predictor.predict((text,), k if k == 1 else self._topn(k), threshold)
        if len(pairs) == 1:
            return (names[pairs[0][0]],), np.array((pairs[0][1],))
        return tuple([names[label] for label, _ in pairs]), np.array([p for _, p in pairs])

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of texts, the precision at `k` and the recall at `k`."""
        meter = Meter(self._label_numbers, self._answers(path, k, threshold))
        scores = meter.scores()
        return meter.n_texts, scores["precision"], scores["recall"]

    def test_label(
        self, path: PathLike, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        """For each label, its "precision", "recall" and "f1score"."""
        meter = Meter(self._label_numbers, self._answers(path, k, threshold))
        return {label: meter.scores(label) for label in self._names}

    def get_meter(self, path: PathLike, k: int = -1) -> Meter:
        """The scores on a test file, from which curves of precision and recall are drawn."""
        return Meter(self._label_numbers, self._answers(path, k, 0.0))

    def _answers(self, path: PathLike, k: int, threshold: float) -> Iterator[Answers]:
        """Like fastText, this passes over labels that the model lacks, and lines without any."""
        self.predict("", k)  # raises if this is no classifier
        lines = (split_labels(line, self.label, self._unprefixed) for line in lines_of(path))
        while batch := list(islice(lines, _TEXTS_AT_ONCE)):
            truths = [[name for name in names if name in self._label_numbers] for names, _ in batch]
            texts = [text for (_, text), truth in zip(batch, truths, strict=True) if truth]
            yield list(filter(None, truths)), *self.predict(texts, k, threshold)


def holding(file: FastTextModel, given: dict[str, Any]) -> Model:
    """The model of this file, which was trained with the `given` arguments."""
    model = Model.__new__(Model)
    model._hold(file, given)
    return model


def quantize_to(model: Model, size: int, dsub: int) -> bool:
    """Quantize so that the file takes at most `size` bytes. False if that is too few."""
    if (rows := rows_that_fit(model._file, size, dsub)) < 2:
        return False
    model.quantize(cutoff=rows, dsub=dsub, qnorm=True)
    return True


class Binding:
    """What a model's attribute `f` gives."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(
        self, text: str, k: int, threshold: float, on_unicode_error: str
    ) -> list[tuple[float, str]]:
        labels, scores = self.model.predict(text.partition("\n")[0], k, threshold, on_unicode_error)
        return list(zip(scores.tolist(), labels, strict=False))

    def multilinePredict(
        self, lines: list[str], k: int, threshold: float, on_unicode_error: str
    ) -> tuple[Any, Any]:
        texts = [line.partition("\n")[0] for line in lines]
        return self.model.predict(texts, k, threshold, on_unicode_error)

    def getArgs(self) -> SimpleNamespace:
        return SimpleNamespace(**{n: v for n, v in vars(self.model).items() if n[0] != "_"})

    def getVocab(self, on_unicode_error: str) -> Any:
        return self.model.get_words(True, on_unicode_error)

    def getLabels(self, on_unicode_error: str) -> Any:
        return self.model.get_labels(True, on_unicode_error)

    def isQuant(self) -> bool:
        return self.model.is_quantized()

"""A weighted mean of two language models' probabilities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wordkiln.data.corpus import Corpus, Source
from wordkiln.data.pipeline import Pipeline
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.endings import saved_format
from wordkiln.formats.kiln import Arrays, KilnFile, write_kiln
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call, public
from wordkiln.models.base import Model, model_from_file, state_of
from wordkiln.models.language.neural import NeuralLM
from wordkiln.models.language.ngram import NGramLM
from wordkiln.models.language.predictor import Logs, Predictor
from wordkiln.models.language.queries import Language, LanguageModel, language_of
from wordkiln.models.language.symbols import Symbols
from wordkiln.runtime.checks import Number


@dataclass(frozen=True)
class _Mixed(Predictor):
    parts: list[Predictor]
    weight: float  # of the first

    def log_probabilities(self, stream: Symbols, workers: int | None) -> Logs:
        return self._mean(*(part.log_probabilities(stream, workers) for part in self.parts))

    def log_next(self, sentence: Symbols) -> Logs:
        return self._mean(*(part.log_next(sentence) for part in self.parts))

    def _mean(self, first: Logs, second: Logs) -> Logs:
        with np.errstate(divide="ignore"):  # a weight of 0 or 1
            mixed: Logs = np.logaddexp(first + np.log(self.weight), second + np.log1p(-self.weight))
        return mixed


@public()
class MixtureLM(LanguageModel, Pickled):
    """A language model whose probabilities are a weighted mean of those of two others.

    Args:
        first: A trained model. Later updates of it are not followed.
        second: Another, with the same vocabulary.
        weight: The share of `first`; by default a half.
        validation: Held-out text. The weight becomes the one with the lowest perplexity on it.

    Raises:
        OptionError: The models differ in vocabulary or tokenizer, or both `weight` and `validation`
            are given.
        NotTrainedError: One of the models has not been trained.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> short, long = (wk.NGramLM(texts, order=order).train() for order in (2, 3))
        >>> wk.MixtureLM(short, long, weight=0.3).predict("the dog drinks")[0][0]
        'water'
    """

    def __init__(
        self,
        first: NeuralLM | NGramLM | MixtureLM,
        second: NeuralLM | NGramLM | MixtureLM,
        *,
        weight: float | None = None,
        validation: Corpus | Source | None = None,
    ) -> None:
        language, other = _checked_pair(first, second)
        if weight is not None and validation is not None:
            raise OptionError("validation is there to choose the weight. Pass only one of them.")
        self.workers, predictors = first.workers, [language.predictor, other.predictor]
        self._weight = 0.5 if weight is None else Number(0, 1)("weight", weight)
        if validation is not None:
            stream = language.stream(validation, self.workers)
            logs = (part.log_probabilities(stream, self.workers) for part in predictors)
            self._weight = _best_weight(*logs)
        self._mixed = replace(language, predictor=_Mixed(predictors, self._weight))
        self._parts = {"first": _saved(first), "second": _saved(second)}

    def __repr__(self) -> str:
        first, second = (metadata["kind"] for metadata, _ in self._parts.values())
        return f"<MixtureLM: {self.weight:.2f} {first} + {1 - self.weight:.2f} {second}>"

    @property
    def weight(self) -> float:
        """The share of the first model."""
        return self._weight

    def save(self, path: PathLike) -> None:
        """Write both models and the weight to one file, which `wordkiln.load` opens.

        Args:
            path: The file to write.

        Raises:
            FileError: The file cannot be written.
        """
        saved_format(path, None, ("kiln",))
        write_kiln(path, MixtureLM.__name__, *mixture_contents(self))

    def _rebuilding_call(self) -> Call:
        return loader_call("MixtureLM", *mixture_contents(self), self._mixed.pipeline)

    def _language(self) -> Language:
        return self._mixed


def mixture_contents(mixture: MixtureLM) -> tuple[dict[str, Any], Arrays]:
    """The metadata and the arrays of its file."""
    metadata: dict[str, Any] = {"weight": mixture.weight}
    arrays: Arrays = {}
    for role, (part_metadata, part_arrays) in mixture._parts.items():
        metadata[role] = part_metadata
        arrays.update({f"{role}.{name}": array for name, array in part_arrays.items()})
    return metadata, arrays


def _saved(part: Model[Any] | MixtureLM) -> tuple[dict[str, Any], Arrays]:
    metadata, arrays = (
        mixture_contents(part) if isinstance(part, MixtureLM) else state_of(part).contents()
    )
    return {**metadata, "kind": type(part).__name__}, arrays


def mixture_from_file(file: KilnFile) -> MixtureLM:
    with file.interpreting():
        first, second = _part_in(file, "first"), _part_in(file, "second")
        return MixtureLM(first, second, weight=float(file.metadata["weight"]))


def _part_in(file: KilnFile, role: str) -> Any:
    kinds: dict[str, Any] = {kind.__name__: kind for kind in (NeuralLM, NGramLM)}
    metadata, prefix = file.metadata[role], f"{role}."
    arrays = {
        name.removeprefix(prefix): array
        for name, array in file.arrays.items()
        if name.startswith(prefix)
    }
    part = replace(file, kind=metadata["kind"], metadata=metadata, arrays=arrays)
    if part.kind == MixtureLM.__name__:
        return mixture_from_file(part)
    return model_from_file(kinds[part.kind], part)


def _checked_pair(*models: LanguageModel) -> tuple[Language, Language]:
    for model in models:
        if not isinstance(model, LanguageModel):
            raise OptionTypeError(
                f"MixtureLM mixes a NeuralLM, an NGramLM or a MixtureLM, not {model!r}."
            )
    first, second = map(language_of, models)
    words, others = first.vocabulary.keys, second.vocabulary.keys
    if words != others:
        difference = f"{len(words):,} and {len(others):,} words"
        if len(words) == len(others):
            word, other = next(pair for pair in zip(words, others, strict=True) if len({*pair}) > 1)
            difference = f"one has {word!r} where the other has {other!r}"
        raise OptionError(
            f"The two models have different vocabularies: {difference}. Train both on one corpus, "
            "with the same min_count and max_final_vocab."
        )
    if _described(first.pipeline) != _described(second.pipeline):
        raise OptionError("The two models tokenize text differently. Train both on one Corpus.")
    return first, second


def _described(pipeline: Pipeline) -> object:
    settings, arrays = pipeline.to_file()
    return settings, {name: array.tobytes() for name, array in arrays.items()}


def _best_weight(first: Logs, second: Logs) -> float:
    """The log-likelihood is concave in the weight, so bisection finds where its slope is zero."""
    peaks = np.maximum(first, second)
    base = np.exp(second - peaks)
    gain = np.exp(first - peaks) - base
    low, high = 0.0, 1.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if (gain / (base + middle * gain)).sum() > 0 else (low, middle)
    return (low + high) / 2

"""The models that the stand-in for the `fasttext` package returns."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.predict import word_hashes
from wordkiln.data.labelled import LabelledSource, split_labels
from wordkiln.data.sources.texts import texts_of
from wordkiln.errors import OptionError, warn
from wordkiln.formats.fasttext import END, LABEL_PREFIX, FastTextModel, write_model
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.io.streams import writing
from wordkiln.models.base import state_of
from wordkiln.models.classifier.exchange import every_bucket, fasttext_file, save_as_fasttext
from wordkiln.models.classifier.model import Classifier, token_shares
from wordkiln.models.classifier.texts import token_bytes
from wordkiln.models.classifier.weights import Features
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.ngrams import add_ngrams

_ARGUMENTS = {
    "minCount": "min_count",
    "wordNgrams": "word_ngrams",
    "lrUpdateRate": "lr_update_rate",
}


def tokenize(text: str) -> list[str]:
    """Cut at ASCII whitespace. Each line break is the token "</s>"."""
    parts = token_bytes(text.replace("\0", " ").replace("\n", f" {END} ")).split()
    return [part.decode("utf-8", "surrogateescape") for part in parts]


def _one_line(text: str) -> str:
    if "\n" in text:
        raise OptionError("predict processes one line at a time (remove '\\n')")
    return text


class _Model(ABC):
    """What both kinds have: words, their vectors, and fastText's arguments as attributes."""

    _file: FastTextModel

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._file.arguments, _ARGUMENTS.get(name, name))

    def __getitem__(self, word: str) -> Floats:
        return self.get_word_vector(word)

    def __contains__(self, word: str) -> bool:
        return word in self._index

    @property
    def words(self) -> list[str]:
        return self._file.words

    @property
    def labels(self) -> Any:
        return self.get_labels()

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        return (list(self.words), self._file.counts.copy()) if include_freq else list(self.words)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        return self.get_words(include_freq)

    def get_dimension(self) -> int:
        return self._file.arguments.dim

    def get_word_id(self, word: str) -> int:
        return self._index.get(word, -1)

    def get_subword_id(self, subword: str) -> int:
        bucket = int(word_hashes([token_bytes(subword)])[0]) % max(1, self._file.arguments.bucket)
        return len(self.words) + bucket

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Any]:
        marked, lengths = f"<{word}>", range(self._features.min_n, self._features.max_n + 1)
        ngrams = [
            marked[start : start + n]
            for start in range(len(marked) * (word != END))
            for n in lengths
            if start + n <= len(marked) and not (n == 1 and start in (0, len(marked) - 1))
        ]
        own = [word] * (word in self)
        return own + ngrams, np.array(
            [*map(self.get_word_id, own), *map(self.get_subword_id, ngrams)]
        )

    def get_input_vector(self, ind: int) -> Floats:
        return np.array(self.get_input_matrix()[ind])

    def get_input_matrix(self) -> Floats:
        return self._file.inputs

    def get_output_matrix(self) -> Floats | None:
        return self._file.outputs

    def get_word_vector(self, word: str) -> Floats:
        vector: Floats = self._vectors_of([word])[0]
        return vector

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        return self._nearest(self.get_word_vector(word), k, [word])

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        a, b, c = _unit(self._vectors_of([wordA, wordB, wordC]))
        return self._nearest(a - b + c, k, [wordA, wordB, wordC])

    def is_quantized(self) -> bool:
        return False

    @abstractmethod
    def _vectors_of(self, words: list[str]) -> Floats: ...

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _features(self) -> Features:
        found = self._file.arguments
        return Features(1, max(1, found.minn), found.maxn if found.bucket else 0, found.bucket)

    @cached_property
    def _keyed(self) -> KeyedVectors:
        words = list(self._index)
        return KeyedVectors(words, self._vectors_of(words))

    def _nearest(self, query: Floats, k: int, given: list[str]) -> list[tuple[float, str]]:
        found = self._keyed.most_similar(query, topn=k + len(given)) if query.any() else []
        return [(score, str(word)) for word, score in found if word not in given][:k]


def _unit(rows: Floats) -> Floats:
    units: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return units


class Unsupervised(_Model):
    def __init__(self, file: FastTextModel) -> None:
        self._file = file

    def get_sentence_vector(self, text: str) -> Floats:
        """The mean of the words' vectors, each at length 1."""
        units = _unit(self._vectors_of(tokenize(_one_line(text))))
        mean: Floats = units.sum(axis=0) / max(1, int(units.any(axis=1).sum()))
        return mean

    def predict(self, *arguments: Any, **options: Any) -> Any:
        raise OptionError("Model needs to be supervised for prediction!")

    test = quantize = predict

    def save_model(self, path: PathLike) -> None:
        with replacing(path) as draft, writing(draft, path) as stream:
            write_model(stream, self._file)

    def _vectors_of(self, words: list[str]) -> Floats:
        rows, inputs = np.array(list(map(self.get_word_id, words)), np.intp), self._file.inputs
        sums, parts = inputs[rows] * (rows >= 0)[:, None], (rows >= 0).astype(np.int64)
        if (features := self._features).max_n:
            spellings = [0 if word == END else word for word in words]
            ngrams = inputs[len(self.words) :]
            parts += add_ngrams(sums, spellings, ngrams, features.min_n, features.max_n)
        means: Floats = sums / np.maximum(parts, 1).astype(np.float32)[:, None]
        return means


class Supervised(_Model):
    """`classifier` is the `wordkiln.Classifier` that does the work."""

    def __init__(
        self, classifier: Classifier, prefix: str = LABEL_PREFIX, is_quantized: bool = False
    ) -> None:
        self.classifier, self._prefix, self._was_quantized = classifier, prefix, is_quantized
        self._file = fasttext_file(state_of(classifier))

    @staticmethod
    def lines_of(path: PathLike, prefix: str, fewest: int = 0) -> Iterator[str]:
        """The file's lines with the usual prefix, and without labels of too few examples."""

        def lines() -> Iterator[tuple[Any, Any]]:
            for line in texts_of(path):
                yield split_labels(f" {line}".replace(f" {prefix}", f" {LABEL_PREFIX}"))

        counts = (
            Counter(label for _, labels in lines() for label in labels or ()) if fewest else None
        )
        for text, labels in lines():
            kept = [label for label in labels or () if not counts or counts[label] >= fewest]
            if kept:
                yield " ".join([*(LABEL_PREFIX + label for label in kept), text])

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        counts = self.classifier.label_counts
        labels = [f"{self._prefix}{label}" for label in counts]
        return (labels, np.array(list(counts.values()))) if include_freq else labels

    def get_label_id(self, label: str) -> int:
        labels: list[str] = self.get_labels()
        return labels.index(label) if label in labels else -1

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> tuple[Any, Any]:
        if isinstance(text, list):
            lines = list(map(self.get_line, text))
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens, known = [*tokenize(_one_line(text)), END], set(self.get_labels())
        words = [t for t in tokens if not t.startswith(self._prefix or LABEL_PREFIX)]
        return words, [token for token in tokens if token in known]

    def get_input_matrix(self) -> Floats:
        return self._every_row

    def get_sentence_vector(self, text: str) -> Floats:
        """The mean of the text's rows, which is what the labels are scored from."""
        mean: Floats = token_shares(self.classifier, _one_line(text))[1].sum(axis=0)
        return mean

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """Labels and an array of their probabilities; for a list of texts, a list of each."""
        if not isinstance(text, list):
            [labels], [probabilities] = self.predict([text], k, threshold)
            return tuple(labels), probabilities.astype(np.float64)
        texts = [split_labels(t)[0] if LABEL_PREFIX in t else t for t in map(_one_line, text)]
        guesses = self.classifier.predict_batch(texts, self._topn(k), max(0.0, threshold))
        return (
            [[f"{self._prefix}{label}" for label, _ in pairs] for pairs in guesses],
            [np.array([p for _, p in pairs], np.float32) for pairs in guesses],
        )

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of texts, the precision at k and the recall at k."""
        texts, had, given, hits = self._counted(path, k, threshold)
        return texts, _share(hits.total(), given.total()), _share(hits.total(), had.total())

    def test_label(
        self, path: PathLike, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        _, had, given, hits = self._counted(path, k, threshold)
        return {
            label: {
                "precision": _share(hits[label], given[label]),
                "recall": _share(hits[label], had[label]),
                "f1score": _share(2 * hits[label], given[label] + had[label]),
            }
            for label in self.get_labels()
        }

    def quantize(self, input: PathLike | None = None, *, cutoff: int = 0, **ignored: Any) -> None:
        """In place. `cutoff` is the number of rows to keep; the rest need no setting here."""
        smaller = self.classifier.quantize(rows=cutoff or None)
        vars(self).update(vars(Supervised(smaller, self._prefix)))
        for cached in ("_index", "_keyed", "_every_row"):
            vars(self).pop(cached, None)

    def is_quantized(self) -> bool:
        return self._was_quantized or state_of(self.classifier).weights.grids is not None

    def save_model(self, path: PathLike) -> None:
        """A .bin of fastText's; but a quantized model becomes a file that only wordkiln opens."""
        if not self.is_quantized():
            return save_as_fasttext(state_of(self.classifier), path, self._prefix)
        warn(f"{path} is written in wordkiln's format: load_model opens it, and fastText does not.")
        return self.classifier.save(path, "kiln")

    @cached_property
    def _every_row(self) -> Floats:
        return np.concatenate([self._file.inputs, *every_bucket(state_of(self.classifier).weights)])

    def _vectors_of(self, words: list[str]) -> Floats:
        weights, rows = state_of(self.classifier).weights, list(map(self.get_word_id, words))
        own: NDArray[Any] = np.array(rows, np.intp)
        sums, parts = weights.ngram_sums(list(words))
        sums += self._file.inputs[own] * (own >= 0)[:, None]
        means: Floats = sums / np.maximum(parts + (own >= 0), 1).astype(np.float32)[:, None]
        return means

    def _topn(self, k: int) -> int:
        return len(self._file.labels) if k == -1 else k

    def _counted(
        self, path: PathLike, k: int, threshold: float
    ) -> tuple[int, Counter[str], Counter[str], Counter[str]]:
        """Like fastText, this passes over labels that the model lacks."""
        prefix, known = self._prefix or LABEL_PREFIX, set(self.get_labels())
        texts, truths = [], []
        for text, labels in LabelledSource(self.lines_of(path, prefix)):
            if truth := known & {f"{prefix}{label}" for label in labels or ()}:
                texts.append(str(text))
                truths.append(truth)
        guesses = self.predict(texts, k, threshold)[0]
        hits = (truth.intersection(given) for truth, given in zip(truths, guesses, strict=True))
        had, given, right = (
            Counter(x for each in sets for x in each) for sets in (truths, guesses, hits)
        )
        return len(texts), had, given, right


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan

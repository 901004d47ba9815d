"""Predictions for any number of texts, in order, on several threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import predict as native
from wordkiln._native.kernels import LABEL_OBJECTIVES
from wordkiln.data.label_spelling import Label
from wordkiln.data.lexicon import REMEMBERED_BYTES, Lexicon, Packed, Reader
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text
from wordkiln.errors import FormatError
from wordkiln.formats.fasttext import END, LABEL_PREFIX
from wordkiln.formats.keys import Key
from wordkiln.models.classifier.texts import token_bytes
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

Guesses = list[tuple[Label, float]]
Result = TypeVar("Result")

_TEXTS_AT_ONCE = 1024


class Predictor:
    """From texts to labels. Any number of threads may use it at once."""

    def __init__(self, weights: ClassifierWeights, objective: str, pipeline: Pipeline) -> None:
        if not weights.are_finite():
            raise FormatError("The classifier is damaged: it holds NaN or infinity.")
        if weights.from_fasttext and pipeline.tokenizer == "whitespace":
            pipeline = replace(pipeline, tokenizer="fasttext")
        self._lexicon = Lexicon(weights.keys, pipeline)
        self._model = _native_model(weights, objective, self._lexicon.other_words)
        thresholds = (
            [0.5] * len(weights.labels) if weights.thresholds is None else weights.thresholds
        )
        self._thresholds = dict(zip(weights.labels, map(float, thresholds), strict=True))
        self._lowest = min(self._thresholds.values())
        self._gives_one = weights.thresholds is not None and not weights.may_give_none

    def predict(self, texts: Sequence[Text], topn: int, threshold: float) -> list[Guesses]:
        """For each text, its likeliest labels that reach the threshold."""
        reader = self._borrow()
        found = reader.model_cache.predict(self._lexicon.ids(reader, texts), topn, threshold)
        self._lexicon.give_back(reader)
        return found  # type: ignore[no-any-return]

    def applying(self, texts: Sequence[Text]) -> list[Guesses]:
        """For each text, the labels that reach their own thresholds. If every training text had a
        label, a text that would get none gets its likeliest."""
        thresholds = self._thresholds
        found = [
            [(label, chance) for label, chance in guesses if chance >= thresholds[label]]
            for guesses in self.predict(texts, len(thresholds), self._lowest)
        ]
        if self._gives_one and (bare := [n for n, guesses in enumerate(found) if not guesses]):
            for n, best in zip(bare, self.predict([texts[n] for n in bare], 1, 0), strict=True):
                found[n] = best
        return found

    def guesses(
        self, texts: Sequence[Text] | Packed, topn: int, threshold: float
    ) -> NDArray[np.int32]:
        """The same as (text, guess, 2) numbers: a float32's bits, then a label's number or -1."""
        reader = self._borrow()
        found = reader.model_cache.guesses(self._lexicon.ids(reader, texts), topn, threshold)
        self._lexicon.give_back(reader)
        return np.frombuffer(found, np.int32).reshape(-1, topn, 2)

    def vector(self, text: Text) -> Floats:
        """The mean of a text's rows, from which its labels are scored."""
        reader = self._borrow()
        mean: Floats = reader.model_cache.vector(self._lexicon.ids(reader, [text]))[0]
        self._lexicon.give_back(reader)
        return mean

    def shares(self, text: Text, direction: NDArray[Any]) -> dict[Key, float]:
        """How far each distinct token moves that mean along `direction`, in the text's order."""
        reader = self._borrow()
        ids = self._lexicon.ids(reader, [text])
        shares = reader.model_cache.vector(ids, direction.astype(np.float32))[1]
        numbers = np.frombuffer(ids, np.int32)[:-1]
        totals, distinct = np.bincount(numbers, shares), list(dict.fromkeys(numbers.data))
        words = self._lexicon.words(reader, distinct)
        self._lexicon.give_back(reader)
        return dict(zip(words, totals[distinct].tolist(), strict=True))

    def _borrow(self) -> Reader:
        reader = self._lexicon.borrow()
        if reader.model_cache is None:
            reader.model_cache = native.Scorer(self._model, reader.encoder.types, REMEMBERED_BYTES)
        return reader


def _native_model(weights: ClassifierWeights, objective: str, others: list[Key]) -> native.Model:
    """`others` are words without a row of their own, to which the lexicon has given ids."""
    features, labels, keys = weights.features, len(weights.labels), [*weights.keys, *others]
    word_sums, parts = weights.word_sums
    if others:
        more_sums, more_parts = weights.ngram_sums(others)
        word_sums, parts = np.vstack([word_sums, more_sums]), np.append(parts, more_parts)
    words = np.stack([native.word_hashes(list(map(token_bytes, keys))).view(np.int32), parts], 1)
    for number, key in enumerate(keys if weights.from_fasttext else ()):
        if key == END or str(key).startswith(LABEL_PREFIX):
            words[number, 1] = native.LAST if key == END else native.SKIPPED
    # Links are 2 * parent + branch, and -1 at the root, so their order lists each node's children.
    order = np.zeros(2 * labels - 1) if weights.tree is None else np.argsort(weights.tree)
    outputs, biases = weights.scoring
    return native.Model(
        words=words,
        end_row=np.ascontiguousarray(weights.end),
        ngram_rows=np.ascontiguousarray(weights.ngrams),
        word_sums=word_sums,
        groups=weights.groups,
        buckets=features.bucket,
        word_ngrams=features.word_ngrams,
        min_n=features.min_n,
        max_n=features.max_n,
        missing_rows_count=weights.missing_rows_count,
        objective=LABEL_OBJECTIVES.index(objective),
        labels=list(weights.labels),
        outputs=np.ascontiguousarray(outputs),
        bias=biases,
        prior=biases if weights.prior is None else weights.prior,
        min_words=weights.min_words,
        curve=biases[:0] if weights.curve is None else weights.curve,
        children=order[1:].astype(np.int32),
        root=int(order[0]),
        like_fasttext=weights.from_fasttext,
    )


def in_batches(
    function: Callable[[tuple[Any, ...]], Result], items: Iterable[Any], workers: int | None
) -> Iterator[Result]:
    """`function` of each batch, in order. Only a few batches are in memory at a time."""
    rest = iter(items)
    with Pool(workers) as pool:
        yield from pool.imap(function, iter(lambda: tuple(islice(rest, _TEXTS_AT_ONCE)), ()))


def direction_of(
    weights: ClassifierWeights, objective: str, label: int, hidden: Floats
) -> NDArray[np.float64]:
    """The gradient of a label's log odds by the mean of a text's rows."""
    outputs, biases = (part.astype(np.float64) for part in weights.scoring)
    if objective == "one-vs-all":
        return np.asarray(outputs[label])
    if weights.tree is None:
        scores = outputs @ hidden + biases
        scores[label] = -np.inf
        rivals = np.exp(scores - scores.max()) if len(scores) > 1 else np.ones(1)
        return np.asarray(outputs[label] - rivals @ outputs / rivals.sum())
    starts, paths = huffman.paths_of(weights.tree)
    links = paths[starts[label] : starts[label + 1]]
    signs = 2 * (links & 1) - 1
    toward = outputs[links >> 1] * signs[:, None]
    margins = np.clip(toward @ hidden + signs * biases[links >> 1], -30, 30)
    doubt = -np.expm1(-np.logaddexp(0, -margins).sum())  # 1 - the label's probability
    return np.asarray(1 / (1 + np.exp(margins)) @ toward / (doubt or 1))

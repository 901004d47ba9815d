"""Predictions for any number of texts, in order, on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import LABEL_OBJECTIVES
from wordkiln._native.predict import Predictor
from wordkiln.data.labelled import Label
from wordkiln.data.pipeline import Pipeline
from wordkiln.errors import FormatError
from wordkiln.formats.fasttext import END, LABEL_PREFIX
from wordkiln.formats.keys import Key
from wordkiln.models.classifier.texts import token_bytes
from wordkiln.models.classifier.weights import ClassifierWeights
from wordkiln.models.word2vec import huffman
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import usable_cores

Guesses = list[tuple[Label, float]]
Result = TypeVar("Result")

_TEXTS_AT_ONCE = 512


def tokens_of(text: Any, pipeline: Pipeline, like_fasttext: bool) -> list[Key]:
    """The tokens that C finds, where it does the cutting."""
    if not like_fasttext:
        return [token for token in pipeline.tokenize(text) if token != ""]
    if isinstance(text, str) and pipeline.tokenizer == "whitespace":
        parts = token_bytes(text.replace("\0", " ")).split()
        text = [part.decode("utf-8", "surrogateescape") for part in parts]
    tokens = [*pipeline.tokenize(text), END]
    return [
        t for t in tokens[: tokens.index(END)] if t != "" and not str(t).startswith(LABEL_PREFIX)
    ]


def joined(tokens: Iterable[Key]) -> bytes:
    return b"\0".join([*map(token_bytes, tokens), b""])


def _cut(pipeline: Pipeline, like_fasttext: bool, text: Any) -> bytes:
    return joined(tokens_of(text, pipeline, like_fasttext))


def predictor_for(weights: ClassifierWeights, objective: str, pipeline: Pipeline) -> Predictor:
    features, labels = weights.features, len(weights.labels)
    if not weights.are_finite():
        raise FormatError("The classifier is damaged: it holds NaN or infinity.")
    cutting = "given"
    if pipeline.tokenizer in ("words", "whitespace") and not pipeline.phrases:
        is_theirs = weights.from_fasttext and pipeline.tokenizer == "whitespace"
        cutting = "fasttext" if is_theirs else str(pipeline.tokenizer)
    # Links are 2 * parent + branch, and -1 at the root, so their order lists each node's children.
    order = np.zeros(2 * labels - 1) if weights.tree is None else np.argsort(weights.tree)
    word_sums, word_parts = weights.word_sums
    return Predictor(
        words=list(map(token_bytes, weights.keys)),
        end_row=np.ascontiguousarray(weights.end),
        ngram_rows=np.ascontiguousarray(weights.ngrams),
        word_sums=word_sums,
        word_parts=word_parts,
        groups=weights.groups,
        buckets=features.bucket,
        word_ngrams=features.word_ngrams,
        min_n=features.min_n,
        max_n=features.max_n,
        missing_rows_count=weights.missing_rows_count,
        objective=LABEL_OBJECTIVES.index(objective),
        labels=list(weights.labels),
        outputs=np.ascontiguousarray(weights.outputs),
        children=order[1:].astype(np.int32),
        root=int(order[0]),
        like_fasttext=weights.from_fasttext,
        cutting=cutting,
        as_tokens=partial(_cut, pipeline, weights.from_fasttext),
    )


def in_batches(
    function: Callable[[tuple[Any, ...]], Result], items: Iterable[Any], workers: int | None
) -> Iterator[Result]:
    """`function` of each batch, in order. Only a few batches are in memory at a time."""
    rest, workers = iter(items), workers or usable_cores()
    batches = iter(lambda: tuple(islice(rest, _TEXTS_AT_ONCE)), ())
    head = list(islice(batches, 2))
    if workers == 1 or len(head) < 2:
        yield from map(function, chain(head, batches))
        return
    with ThreadPoolExecutor(workers, thread_name_prefix="wordkiln") as threads:
        running: deque[Future[Result]] = deque()
        for batch in chain(head, batches):
            running.append(threads.submit(function, batch))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def direction_of(
    weights: ClassifierWeights, objective: str, label: int, hidden: Floats
) -> NDArray[np.float64]:
    """The gradient of a label's log odds by the mean of a text's rows."""
    outputs = weights.outputs.astype(np.float64)
    if objective == "one-vs-all":
        return np.asarray(outputs[label])
    if weights.tree is None:
        scores = outputs @ hidden
        scores[label] = -np.inf
        rivals = np.exp(scores - scores.max()) if len(scores) > 1 else np.ones(1)
        return np.asarray(outputs[label] - rivals @ outputs / rivals.sum())
    starts, paths = huffman.paths_of(weights.tree)
    links = paths[starts[label] : starts[label + 1]]
    toward = outputs[links >> 1] * (2 * (links & 1) - 1)[:, None]
    margins = np.clip(toward @ hidden, -30, 30)
    doubt = -np.expm1(-np.logaddexp(0, -margins).sum())  # 1 - the label's probability
    return np.asarray(1 / (1 + np.exp(margins)) @ toward / (doubt or 1))

"""Training with fastText's arguments."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import tee
from typing import Any

import numpy as np

from wordkiln.compat.fasttext._lines import lines_of, split_labels
from wordkiln.compat.fasttext._model import Model, holding
from wordkiln.data.corpus import Corpus
from wordkiln.errors import CorpusError, OptionError
from wordkiln.formats.fasttext import END, LABEL_PREFIX, LOSSES, MODELS, Arguments, FastTextModel
from wordkiln.io.atomic import PathLike
from wordkiln.models.base import state_of
from wordkiln.models.classifier.exchange import OBJECTIVES, fasttext_file
from wordkiln.models.classifier.model import Classifier
from wordkiln.models.word2vec.fasttext import FastText
from wordkiln.models.word2vec.model import Word2Vec
from wordkiln.runtime.checks import OneOf
from wordkiln.vectors.keyed import KeyedVectors

# fastText's names for options, and ours.
_SHARED = {
    "lr": "alpha",
    "dim": "vector_size",
    "epoch": "epochs",
    "minCount": "min_count",
    "minn": "min_n",
    "maxn": "max_n",
    "bucket": "bucket",
    "thread": "workers",
    "seed": "seed",
}
_SUPERVISED = {**_SHARED, "wordNgrams": "word_ngrams"}
_UNSUPERVISED = {**_SHARED, "ws": "window", "neg": "negative", "t": "sample"}
_SUPERVISED_DEFAULTS = {"dim": 100, "wordNgrams": 1, "maxn": 0, "minCount": 1, "loss": "softmax"}
_UNSUPERVISED_DEFAULTS = {"lr": 0.05, "dim": 100, "ws": 5, "epoch": 5, "minCount": 5, "neg": 5}
_UNSUPERVISED_DEFAULTS |= {"t": 1e-4, "minn": 3, "maxn": 6, "bucket": 2_000_000}


def _options(arguments: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    options = {names[name]: value for name, value in arguments.items() if name in names}
    if arguments.get("pretrainedVectors"):
        options["init"] = KeyedVectors.load(arguments["pretrainedVectors"])
    if options.get("workers") == 1:
        options["deterministic"] = True
    if options.get("workers") == 0:  # fastText's own default on one core
        del options["workers"]
    return options


def _progress(given: dict[str, Any]) -> bool | None:
    return None if given.get("verbose", 2) > 1 else False


def _prefix(given: dict[str, Any]) -> str:
    if not isinstance(prefix := given.get("label", LABEL_PREFIX), str) or not prefix:
        raise OptionError(f'label must be a prefix such as "__label__", not {prefix!r}.')
    return prefix


def _loss(given: dict[str, Any], default: str, *choices: str) -> str:
    loss = given.get("loss", default)
    return OneOf(*choices)("loss", getattr(loss, "name", loss))  # another model's `loss` will do


def _new_alias(label: str, aliases: dict[str, str]) -> str:
    return aliases.setdefault(label, f"class{len(aliases)}")


def _examples(
    path: PathLike, prefix: str, fewest: int, aliases: dict[str, str]
) -> Iterator[tuple[Any, Any]]:
    """Each text with aliases of its labels, so that any spelling is a label of its own."""
    counts = Counter[str]()
    if fewest > 1:
        counts.update(label for line in lines_of(path) for label in split_labels(line, prefix)[0])
    for line in lines_of(path):
        labels, text = split_labels(line, prefix)
        if END in text:  # the classifier adds the one that ends each line
            text = " ".join(word for word in text.split(" ") if word != END)
        if fewest > 1:
            labels = [label for label in labels if counts[label] >= fewest]
        if labels:
            yield text, [aliases.get(label) or _new_alias(label, aliases) for label in labels]
    if not aliases:
        raise CorpusError(
            f"{path} has no label that starts with {prefix!r}. Pass their prefix as label=."
            if fewest < 2 or not counts
            else f"No label of {path} occurs minCountLabel={fewest} times. Lower it."
        )


def trained_classifier(
    path: PathLike, given: dict[str, Any], callbacks: Iterable[Callable[..., Any]] = ()
) -> Model:
    loss, aliases = _loss(given, "softmax", *OBJECTIVES, "one-vs-all"), dict[str, str]()
    options = _options(_SUPERVISED_DEFAULTS | given, _SUPERVISED)
    if options["word_ngrams"] == 1 and not options["max_n"]:
        options["bucket"] = 0
    first, second = tee(_examples(path, _prefix(given), given.get("minCountLabel", 0), aliases))
    classifier = Classifier(
        (text for text, _ in first),
        (labels for _, labels in second),
        objective=OBJECTIVES.get(loss, loss),
        calibrate=False,
        tokenizer="fasttext",
        **options,
    )
    state = state_of(classifier.train(progress=_progress(given), callbacks=callbacks))
    file, names = fasttext_file(state, ""), {alias: label for label, alias in aliases.items()}
    unused = {"ws": "ws", "neg": "neg", "t": "t", "lrUpdateRate": "lr_update_rate"}
    arguments = file.arguments._replace(**{unused[n]: given[n] for n in unused if n in given})
    labels = tuple((names[alias], count) for alias, count in file.labels)
    file = replace(file, arguments=arguments, labels=labels)
    return holding(file, given | {"lr": state.options["alpha"]})


def trained_vectors(path: PathLike, architecture: str, given: dict[str, Any]) -> Model:
    loss, prefix = _loss(given, "ns", "ns", "hs", "softmax"), _prefix(given)
    options = _options(chosen := _UNSUPERVISED_DEFAULTS | given, _UNSUPERVISED)
    options["architecture"] = OneOf("skipgram", "cbow")("model", architecture)
    options["objective"] = {"ns": "negative", "hs": "hierarchical"}.get(loss, loss)
    options["min_n"] = max(1, options["min_n"])
    if loss != "ns":
        del options["negative"]
    if not (has_ngrams := options["max_n"] >= options["min_n"] and options["bucket"]):
        del options["min_n"], options["max_n"], options["bucket"]
        chosen |= {"bucket": 0, "maxn": 0}
    texts = (f"{split_labels(line, prefix)[1]} {END}" for line in lines_of(path))
    corpus = Corpus(texts, tokenizer="fasttext")
    if "t" not in given:  # of a few lines, fastText's default would leave no two words
        options["sample"] = max(options["sample"], 1 / corpus.n_tokens)
    model = (FastText if has_ngrams else Word2Vec)(corpus, ns_exponent=0.5, **options)
    state = state_of(model.train(progress=_progress(given)))
    weights, words = state.weights, list(map(str, state.vocabulary.keys))

    inputs = np.concatenate([weights.inputs, *([weights.ngrams] if has_ngrams else [])])
    if END in words:  # fastText gives it no n-grams, so its own row is its whole vector
        inputs[words.index(END)] = weights.vectors[words.index(END)]
    trained: Any = weights.nodes if loss == "hs" else weights.outputs
    outputs = np.zeros_like(weights.inputs)
    outputs[: len(trained)] = trained  # a tree has one node less than it has words
    saved: Any = {name: chosen[name] for name in Arguments._fields if name in chosen}
    saved |= {"min_count": chosen["minCount"], "loss": LOSSES[loss], "model": MODELS[architecture]}
    arguments = Arguments(**saved)
    counts = state.vocabulary.counts
    file = FastTextModel(arguments, words, counts, corpus.n_tokens, inputs, outputs)
    return holding(file, given)

"""The calls of the `fasttext` package: `from wordkiln.compat import fasttext`."""

from typing import Any

import numpy as np

from wordkiln.compat.fasttext_models import Supervised, Unsupervised, tokenize
from wordkiln.data.corpus import Corpus
from wordkiln.errors import OptionError, OptionTypeError, did_you_mean, warn
from wordkiln.formats import fasttext
from wordkiln.formats.fasttext import END as EOS
from wordkiln.formats.fasttext import LABEL_PREFIX, LOSSES, MODELS, Arguments, FastTextModel
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import reading
from wordkiln.models.base import state_of
from wordkiln.models.classifier.exchange import OBJECTIVES
from wordkiln.models.classifier.model import Classifier, classifier_from_fasttext
from wordkiln.models.loading import load
from wordkiln.models.word2vec.fasttext import FastText
from wordkiln.models.word2vec.model import Word2Vec
from wordkiln.runtime.checks import OneOf
from wordkiln.vectors.keyed import KeyedVectors

__all__ = ["EOS", "load_model", "tokenize", "train_supervised", "train_unsupervised"]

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
_WITHOUT_EFFECT = ("ws", "neg", "t", "wordNgrams", "lrUpdateRate", "minCountLabel", "label")
_SPELLINGS = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "label_prefix": "label",
    "lr_update_rate": "lrUpdateRate",
    "pretrained_vectors": "pretrainedVectors",
}


def load_model(path: PathLike) -> Supervised | Unsupervised:
    """Open a .bin or .ftz of fastText's, or what `save_model` wrote."""
    with reading(path) as stream:
        start = stream.read(100)
        file = (
            fasttext.read_model(path, stream, start)
            if fasttext.looks_like_fasttext(start)
            else None
        )
    if file is None:
        model = load(path)
        if not isinstance(model, Classifier):
            raise OptionError(f"{path} holds a {type(model).__name__}. Use wordkiln.load.")
        return Supervised(model)
    if file.arguments.model != MODELS["supervised"]:
        return Unsupervised(file)
    model = classifier_from_fasttext(path, file)
    prefix = LABEL_PREFIX if file.labels[0][0] not in model.label_counts else ""
    return Supervised(model, prefix, file.is_quantized)


def train_supervised(input: PathLike, **arguments: Any) -> Supervised:
    """Unless they are given, `lr` and `epoch` are chosen from the data."""
    arguments = _respelt(arguments)
    if [arguments.pop(name) for name in list(arguments) if name.startswith("autotune")]:
        warn("Nothing is tuned: the options that are not given are chosen from the data.")
    else:
        arguments = {"dim": 100, "wordNgrams": 1, "maxn": 0, "minCount": 1} | arguments
    prefix, fewest = arguments.get("label", LABEL_PREFIX), arguments.get("minCountLabel", 0)
    loss = OneOf(*OBJECTIVES, "one-vs-all")("loss", arguments.pop("loss", "softmax"))
    options, progress = _options(arguments, _SUPERVISED)
    source: Any = input
    if prefix != LABEL_PREFIX or fewest > 1:
        source = Supervised.lines_of(input, prefix, fewest)
    model = Classifier(
        source, objective=OBJECTIVES.get(loss, loss), tokenizer="whitespace", **options
    )
    return Supervised(model.train(progress=progress), prefix)


def train_unsupervised(input: PathLike, model: str = "skipgram", **arguments: Any) -> Unsupervised:
    arguments = _respelt(arguments)
    loss = OneOf("ns", "hs", "softmax")("loss", arguments.pop("loss", "ns"))
    options, progress = _options({"lr": 0.05, "epoch": 5, "t": 1e-4} | arguments, _UNSUPERVISED)
    options["architecture"] = OneOf("skipgram", "cbow")("model", model)
    options["objective"] = {"ns": "negative", "hs": "hierarchical"}.get(loss, loss)
    if loss != "ns":
        options.pop("negative", None)
    has_ngrams = options.get("max_n") != 0 and options.get("bucket") != 0
    if has_ngrams:
        options["min_n"] = max(1, options.get("min_n", 3))
    else:
        options = {k: v for k, v in options.items() if k not in ("min_n", "max_n", "bucket")}
    corpus = Corpus(input, tokenizer="whitespace")
    trained = (FastText if has_ngrams else Word2Vec)(corpus, ns_exponent=0.5, **options)
    state = state_of(trained.train(progress=progress))
    weights, chosen = state.weights, state.options
    named = {"dim": "vector_size", "ws": "window", "epoch": "epochs", "min_count": "min_count"}
    named |= {
        "neg": "negative",
        "t": "sample",
        "bucket": "bucket",
        "minn": "min_n",
        "maxn": "max_n",
    }
    values = {theirs: chosen.get(ours, 0) for theirs, ours in named.items()}
    found = Arguments(loss=LOSSES[loss], model=MODELS[model], **values)
    inputs = np.concatenate([weights.inputs, *([] if weights.ngrams is None else [weights.ngrams])])
    outputs = np.zeros_like(weights.inputs) if weights.outputs is None else weights.outputs
    words, counts = list(map(str, state.vocabulary.keys)), state.vocabulary.counts
    return Unsupervised(FastTextModel(found, words, counts, corpus.n_tokens, inputs, outputs))


def _respelt(arguments: dict[str, Any]) -> dict[str, Any]:
    return {_SPELLINGS.get(name, name): value for name, value in arguments.items()}


def _options(
    arguments: dict[str, Any], names: dict[str, str]
) -> tuple[dict[str, Any], bool | None]:
    """Our options, and whether to show progress."""
    known = [*names, *_WITHOUT_EFFECT, "pretrainedVectors", "verbose"]
    for name in arguments.keys() - set(known):
        raise OptionTypeError(f"There is no argument {name!r}." + did_you_mean(name, known))
    options = {names[name]: value for name, value in arguments.items() if name in names}
    if arguments.get("pretrainedVectors"):
        options["init"] = KeyedVectors.load(arguments["pretrainedVectors"])
    if options.get("workers") == 1:
        options["deterministic"] = True
    if options.get("workers") == 0:  # fastText's own default on one core
        del options["workers"]
    return options, None if arguments.get("verbose", 2) > 1 else False

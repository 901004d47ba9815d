"""The calls of the `fasttext` package: `from wordkiln.compat import fasttext`."""

from wordkiln.compat.fasttext import FastText, util
from wordkiln.compat.fasttext.FastText import (
    BOW,
    EOS,
    EOW,
    load_model,
    tokenize,
    train_supervised,
    train_unsupervised,
)

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "FastText",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
    "util",
]

"""The names of the module `fasttext.FastText`, which other libraries import directly."""

import sys
from typing import Any

from wordkiln.compat.fasttext._arguments import SUPERVISED, UNSUPERVISED, given_arguments
from wordkiln.compat.fasttext._arguments import loss_name as loss_name
from wordkiln.compat.fasttext._arguments import model_name as model_name
from wordkiln.compat.fasttext._autotune import autotuned
from wordkiln.compat.fasttext._lines import tokenize as tokenize
from wordkiln.compat.fasttext._meter import Meter
from wordkiln.compat.fasttext._model import Model
from wordkiln.compat.fasttext._training import trained_classifier, trained_vectors
from wordkiln.formats.fasttext import END
from wordkiln.io.atomic import PathLike

__all__ = ["_FastText", "_Meter", "eprint", "loss_name", "model_name"]

EOS, BOW, EOW = END, "<", ">"

_FastText, _Meter = Model, Meter
# Pickles find the class under the name that it has in fastText.
Model.__module__, Model.__name__, Model.__qualname__ = __name__, "_FastText", "_FastText"


def eprint(*values: Any, **options: Any) -> None:
    """Print to standard error. Many programs replace this function, to silence fastText."""
    print(*values, file=sys.stderr, **options)


def load_model(path: PathLike) -> Model:
    """Open a .bin or .ftz of fastText's, or a saved `wordkiln.Classifier`.

    Args:
        path: The file.

    Returns:
        A model with fastText's methods.

    Raises:
        ValueError: The file is missing or damaged, or holds something else.
    """
    return Model(path)


def train_supervised(input: PathLike, *values: Any, **arguments: Any) -> Model:
    """Train a classifier on a file whose lines hold labels, such as "__label__spam", and text.

    It takes fastText's arguments. Unless they are given, `lr`, `epoch` and `bucket` are chosen from
    the data. With `autotuneValidationFile`, it returns the best model that it finds for that file
    within `autotuneDuration` seconds, and changes only arguments that were not given.

    Args:
        input: The training file.
        *values: fastText's further arguments, by position.
        **arguments: fastText's further arguments, by name.

    Returns:
        A model with fastText's methods.

    Raises:
        TypeError: An argument is unknown.
        ValueError: An argument is out of range, or the file cannot be read or has no two labels.
    """
    given = given_arguments(SUPERVISED, values, arguments)
    if given.get("autotuneValidationFile"):
        return autotuned(input, given)
    return trained_classifier(input, given)


def train_unsupervised(
    input: PathLike, model: str = "skipgram", *values: Any, **arguments: Any
) -> Model:
    """Train word vectors on a file of text, with fastText's defaults.

    Args:
        input: The training file.
        model: "skipgram" or "cbow".
        *values: fastText's further arguments, by position.
        **arguments: fastText's further arguments, by name.

    Returns:
        A model with fastText's methods.

    Raises:
        TypeError: An argument is unknown.
        ValueError: An argument is out of range, or the file cannot be read.
    """
    return trained_vectors(input, model, given_arguments(UNSUPERVISED, values, arguments))

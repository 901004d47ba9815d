"""fastText's arguments."""

from enum import IntEnum
from typing import Any

from wordkiln.errors import OptionTypeError, did_you_mean
from wordkiln.formats.fasttext import LABEL_PREFIX, Arguments
from wordkiln.io.pickling import public
from wordkiln.runtime.threads import usable_cores


class _Named(IntEnum):
    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


@public("wordkiln.compat.fasttext.FastText")
class loss_name(_Named):
    """The values of a model's `loss`."""

    hs, ns, softmax, ova = 1, 2, 3, 4


@public("wordkiln.compat.fasttext.FastText")
class model_name(_Named):
    """The kinds of model."""

    cbow, skipgram, supervised = 1, 2, 3


# In the order in which they can be given by position.
UNSUPERVISED = (
    *("lr", "dim", "ws", "epoch", "minCount", "minCountLabel", "minn", "maxn", "neg", "wordNgrams"),
    *("loss", "bucket", "thread", "lrUpdateRate", "t", "label", "verbose", "pretrainedVectors"),
    "seed",
)
SUPERVISED = (
    *UNSUPERVISED,
    *("autotuneValidationFile", "autotuneMetric", "autotunePredictions", "autotuneDuration"),
    "autotuneModelSize",
)
# The other spellings that fastText takes. The first three are also those of `Arguments`.
_SPELLINGS = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def given_arguments(
    names: tuple[str, ...], by_position: tuple[Any, ...], by_name: dict[str, Any]
) -> dict[str, Any]:
    if len(by_position) > len(names):
        raise OptionTypeError("There are more arguments than fastText has.")
    given = dict(zip(names, by_position, strict=False))
    for typed, value in by_name.items():
        if (name := _SPELLINGS.get(typed, typed)) not in names:
            raise OptionTypeError(f"There is no argument {typed!r}." + did_you_mean(typed, names))
        if name in given:
            raise OptionTypeError(f"The argument {name!r} is given twice.")
        given[name] = value
    return given


def all_arguments(saved: Arguments, given: dict[str, Any]) -> dict[str, Any]:
    """What a file holds, and the rest as it was given or else with fastText's default."""
    unsaved = {"lr": 0.05, "minCountLabel": 0, "thread": usable_cores(), "label": LABEL_PREFIX}
    unsaved |= {"verbose": 2, "pretrainedVectors": "", "seed": 0}
    found = {_SPELLINGS.get(name, name): value for name, value in saved._asdict().items()}
    found |= {name: given.get(name, default) for name, default in unsaved.items()}
    return found | {"loss": loss_name(saved.loss), "model": model_name(saved.model)}

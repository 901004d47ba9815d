"""Putting the drop-in's classes where an installed gensim has its own."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any

from wordkiln.compat import gensim as ours
from wordkiln.errors import MissingExtraError, warn

_SWAPPED = {
    "gensim.models.word2vec": ("Word2Vec", "LineSentence", "KeyedVectors"),
    "gensim.models.keyedvectors": ("KeyedVectors", "Word2VecKeyedVectors"),
    "gensim.models.fasttext": ("FastText", "FastTextKeyedVectors", "load_facebook_vectors"),
}
_ALIASES = {"Word2VecKeyedVectors": "KeyedVectors"}


def patch_gensim() -> None:
    """Make `gensim.models` give wordkiln's Word2Vec, FastText and KeyedVectors from now on.

    Call it before importing the libraries that use gensim. Doc2Vec and the rest stay gensim's own.
    """
    try:
        models = import_module("gensim.models")
    except ImportError as error:
        raise MissingExtraError(
            f"patch_gensim() changes an installed gensim, which failed to import ({error}). "
            "Install it, or import from wordkiln.compat.gensim, which does not need it."
        ) from error
    if models.Word2Vec is ours.Word2Vec:
        return
    originals = {path: import_module(path) for path in _SWAPPED}
    _warn_of_earlier_imports([models.Word2Vec, models.FastText, models.KeyedVectors])
    for path, names in _SWAPPED.items():
        # A copy, since gensim's own methods, which Doc2Vec inherits, look their classes up by name.
        copy = ModuleType(path)
        vars(copy).update(vars(originals[path]))
        for name in names:
            replacement = getattr(ours, _ALIASES.get(name, name))
            setattr(copy, name, replacement)
            if hasattr(models, name):
                setattr(models, name, replacement)
        sys.modules[path] = copy
        setattr(models, path.rpartition(".")[2], copy)
    storable = import_module("gensim.utils").SaveLoad
    storable.save = _among(originals, storable.save)
    storable.load = classmethod(_among(originals, storable.load.__func__))


def _among(modules: dict[str, ModuleType], function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, run with these modules in place: gensim's files name classes by their module."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        before = {path: sys.modules[path] for path in modules}
        sys.modules.update(modules)
        try:
            return function(*args, **kwargs)
        finally:
            sys.modules.update(before)

    return call


def _warn_of_earlier_imports(classes: list[type]) -> None:
    identities = set(map(id, classes))
    holders = sorted(
        path
        for path, module in list(sys.modules.items())
        if type(module) is ModuleType
        and path.partition(".")[0] != "gensim"
        and not identities.isdisjoint(map(id, list(vars(module).values())))
    )
    if holders:
        warn(
            f"These modules imported gensim's classes earlier, and keep them: {', '.join(holders)}."
            " Call patch_gensim() before importing them."
        )

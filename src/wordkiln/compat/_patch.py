"""Putting the drop-in's classes where an installed gensim has its own."""

import copyreg
import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

from wordkiln.compat.gensim import models as ours
from wordkiln.errors import MissingExtraError, warn
from wordkiln.formats.gensim import UNUSED

_SWAPPED = {
    "word2vec": "Word2Vec LineSentence PathLineSentences Text8Corpus KeyedVectors",
    "keyedvectors": "KeyedVectors Word2VecKeyedVectors",
    "fasttext": "FastText FastTextKeyedVectors load_facebook_vectors load_facebook_model "
    "save_facebook_model",
    "doc2vec": "Doc2Vec TaggedLineDocument",
    "phrases": "Phrases FrozenPhrases Phraser original_scorer npmi_scorer",
}


def patch_gensim() -> None:
    """Make `gensim.models` give wordkiln's Word2Vec, FastText, Doc2Vec, Phrases and KeyedVectors.

    Call it before importing the libraries that use gensim. The topic models stay gensim's own.

    Raises:
        MissingExtraError: gensim is not installed, or fails to import.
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
    originals = {f"gensim.models.{name}": getattr(models, name) for name in _SWAPPED}
    _warn_of_earlier_imports(
        [models.Word2Vec, models.FastText, models.KeyedVectors, models.Doc2Vec, models.Phrases]
    )
    for module, names in _SWAPPED.items():
        # A copy, since the methods of gensim's own objects look their classes up by name.
        copy = ModuleType(path := f"gensim.models.{module}")
        vars(copy).update(vars(originals[path]))
        for name in names.split():
            theirs, replacement = getattr(copy, name), getattr(getattr(ours, module), name)
            if isinstance(theirs, type):
                copyreg.pickle(theirs, partial(_reduced, replacement))
            setattr(copy, name, replacement)
            if hasattr(models, name):
                setattr(models, name, replacement)
        sys.modules[path] = copy
        setattr(models, module, copy)
    storable = import_module("gensim.utils").SaveLoad
    storable.save = _among(originals, storable.save)
    storable.load = classmethod(_among(originals, storable.load.__func__))


def _reduced(replacement: type, thing: Any) -> Any:
    """gensim's own object can no longer be found by its class's name, so it pickles as ours."""
    kind = type(thing)
    if getattr(sys.modules[kind.__module__], kind.__name__) is kind:  # within gensim's `save`
        return thing.__reduce_ex__(4)
    state = {name: value for name, value in vars(thing).items() if name not in UNUSED}
    if state.get("scoring") and state["scoring"].__module__ == "gensim.models.phrases":
        state["scoring"] = getattr(ours.phrases, state["scoring"].__name__)
    return replacement.__new__, (replacement,), state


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

"""Opening a file as what was saved, whichever class's `load` was called, as gensim does."""

from typing import Any

from wordkiln.compat.gensim import _storage as storage
from wordkiln.compat.gensim._fasttext import FastText, FastTextKeyedVectors
from wordkiln.compat.gensim._keyed import KeyedVectors
from wordkiln.compat.gensim._word2vec import Word2Vec
from wordkiln.errors import FormatError, warn
from wordkiln.vectors import keyed
from wordkiln.vectors.subwords import SubwordVectors


def load(source: Any, mmap: str | None, asked: type[Any]) -> Any:
    with storage.readable(source) as path:
        if (file := storage.own_file(path, mmap)) is None:
            return _from_other_file(keyed.KeyedVectors.load(path), source, mmap, asked)
        with file.interpreting():
            has_ngrams = "subwords" in file.metadata[storage.ENTRY]
            vectors = _kind(FastTextKeyedVectors if has_ngrams else KeyedVectors, asked)._blank()
            vectors._restore(file, mmap)
            if "model" in file.metadata[storage.ENTRY]:
                model = _kind(FastText if has_ngrams else Word2Vec, asked)._around(vectors)
                model._restore(file, mmap)
                return model
    if issubclass(asked, Word2Vec):
        raise FormatError(f"{source} holds vectors and no model. Use KeyedVectors.load.")
    return vectors


def _from_other_file(
    loaded: keyed.KeyedVectors, source: Any, mmap: str | None, asked: type[Any]
) -> Any:
    has_ngrams = isinstance(loaded, SubwordVectors)
    vectors = _kind(FastTextKeyedVectors if has_ngrams else KeyedVectors, asked)._blank()
    vectors._take(loaded, mmap)
    if not issubclass(asked, Word2Vec):
        return vectors
    warn(
        f"Only the vectors of {source} were read, as .wv. The model has default options and "
        "cannot be trained further."
    )
    model = _kind(FastText if has_ngrams else Word2Vec, asked)._around(vectors)
    model._vectors_only = True
    return model


def _kind(saved: type[Any], asked: type[Any]) -> Any:
    """The class to make: a user's subclass of the saved one is kept."""
    has_ngrams = [issubclass(kind, FastText | FastTextKeyedVectors) for kind in (saved, asked)]
    return asked if issubclass(asked, saved) and has_ngrams[0] == has_ngrams[1] else saved

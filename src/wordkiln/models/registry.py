"""Every kind of object that wordkiln saves. Loading, the command line and Ray go by this list.

It imports no model, so that opening a file of vectors costs none of the training code.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

Needs = Mapping[str, tuple[Any, ...]]  # the values that some options must have; the first is usual


@dataclass(frozen=True)
class Kind:
    name: str  # in a saved file, and for a `Model` also that of its class in `wordkiln`
    command: str | None = None  # what `wordkiln train --model` calls it
    #: "module:function" that makes it from a `KilnFile`, for whatever is no `Model`.
    reader: str | None = None
    #: How the command line opens its files: as "texts", "documents" or "labelled" texts.
    reads: str = "texts"
    #: What it is trained for and a file of word vectors cannot hold, such as "labels".
    holds: str | None = None
    #: Another program's format that holds the whole model, and that the ending .bin asks for.
    bin_format: str | None = None
    replicas: Needs | None = None  # None if Ray cannot train it in this way
    shards: Needs | None = None

    @property
    def model_class(self) -> Any:
        return resolve_name(f"wordkiln:{self.name}")


_ON_KERNELS = {"objective": ("negative", "hierarchical", "nce")}
_SKIPGRAM = {"architecture": ("skipgram",), "objective": ("negative",)}

_KINDS = (
    Kind("Word2Vec", "word2vec", replicas=_ON_KERNELS, shards=_SKIPGRAM),
    Kind("FastText", "fasttext", replicas=_ON_KERNELS),
    Kind("Doc2Vec", "doc2vec", reads="documents", holds="documents", replicas={}),
    Kind("TextEncoder", "encoder"),
    Kind("GloVe", "glove", shards={}),
    Kind("PPMI", "ppmi"),
    Kind("LSA", "lsa"),
    Kind("NeuralLM", "neural-lm"),
    Kind("NGramLM", "ngram-lm"),
    Kind(
        "Classifier",
        "classifier",
        reads="labelled",
        holds="labels",
        bin_format="fasttext",
        replicas={},
    ),
    Kind("ApproximateIndex", reader="wordkiln.vectors.approximate:index_from_file"),
    Kind("TextIndex", reader="wordkiln.search.index:index_from_file"),
    Kind("Corpus", reader="wordkiln.data.corpus:corpus_from_file"),
    Kind("KeyedVectors", reader="wordkiln.models.loading:vectors_from_file"),
    Kind("MixtureLM", reader="wordkiln.models.language.mixture:mixture_from_file"),
    Kind("Recommender", reader="wordkiln.models.recommender.model:recommender_from_file"),
    Kind("Walks", reader="wordkiln.data.graphs.walks:walks_from_file"),
)
KINDS = {kind.name: kind for kind in _KINDS}


def kind_of(model_class: type) -> Kind:
    """The entry of a class of ours, or of the one that a user's subclass comes from."""
    return next(
        KINDS[base.__name__] for base in model_class.__mro__ if base.__module__ == "wordkiln"
    )

"""A quick, reproducible configuration of each model, for the tests that all of them must pass."""

from functools import cache

import numpy as np
import pytest
from samples import topic_sentences

import wordkiln as wk
from wordkiln.models.base import state_of

# GloVe ignores pairs that never meet, so some lines cut across the topics.
TEXT = topic_sentences(300) + [[f"t{topic}w{word}" for topic in range(4)] for word in range(10)]
_WORD2VEC = {"vector_size": 8, "epochs": 4, "deterministic": True}
ZOO = {
    "skipgram": ("Word2Vec", _WORD2VEC),
    "cbow": ("Word2Vec", {**_WORD2VEC, "architecture": "cbow"}),
    "hierarchical": ("Word2Vec", {**_WORD2VEC, "objective": "hierarchical"}),
    "nce": ("Word2Vec", {**_WORD2VEC, "objective": "nce"}),
    "softmax": ("Word2Vec", {**_WORD2VEC, "objective": "softmax"}),
    "fasttext": ("FastText", {**_WORD2VEC, "bucket": 5000}),
    "dbow": ("Doc2Vec", {**_WORD2VEC, "epochs": 8}),
    "dm": ("Doc2Vec", {**_WORD2VEC, "architecture": "dm"}),
    # At its usual rate it would spend its few dimensions on telling one topic's texts apart.
    "encoder": ("TextEncoder", {"vector_size": 4, "epochs": 6, "alpha": 0.03, "min_count": 5}),
    "glove": ("GloVe", {"vector_size": 8, "epochs": 20}),
    "neural": ("NeuralLM", {"vector_size": 8, "epochs": 8}),
    "ppmi": ("PPMI", {"vector_size": 4}),
    "lsa": ("LSA", {"vector_size": 4}),
    "ngram": ("NGramLM", {}),
    "classifier": ("Classifier", {**_WORD2VEC, "epochs": 8, "min_count": 5, "bucket": 5000}),
}

every_model = pytest.mark.parametrize("name", list(ZOO))
vector_models = pytest.mark.parametrize("name", [name for name in ZOO if name != "ngram"])
iterative_models = pytest.mark.parametrize("name", [n for n in ZOO if "epochs" in ZOO[n][1]])


def data_for(name, corpus):
    """The corpus as that model takes it. A classifier's label is the topic of a text's last word.

    A source that is no list must hold TEXT.
    """
    if name != "classifier":
        return corpus
    texts = corpus if isinstance(corpus, list | np.ndarray) else TEXT
    words = [text[-1] for text in texts]
    return corpus, [word[:2] if isinstance(word, str) else int(word) // 100 for word in words]


def make(name, corpus=TEXT, **options):
    model_class, defaults = ZOO[name]
    return getattr(wk, model_class)(data_for(name, corpus), **{**defaults, **options})


def train_model(model):
    return model.train()


@cache
def trained(name):
    """Shared between tests, which must not change it."""
    return make(name).train()


def learnt(model):
    """All that a model has learnt, in a form that compares exactly."""
    arrays = {name: array.tobytes() for name, array in state_of(model).weights.arrays().items()}
    return arrays, model.counts, model.history, model.options

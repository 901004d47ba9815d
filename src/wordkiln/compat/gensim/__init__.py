"""gensim 4's word embedding classes, with their signatures and defaults, on wordkiln's kernels."""

from wordkiln.compat.gensim import models
from wordkiln.compat.gensim._fasttext import FastText, FastTextKeyedVectors, load_facebook_vectors
from wordkiln.compat.gensim._keyed import KeyedVectors
from wordkiln.compat.gensim._sentences import LineSentence
from wordkiln.compat.gensim._training import CallbackAny2Vec
from wordkiln.compat.gensim._word2vec import Word2Vec

__all__ = [
    "CallbackAny2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "KeyedVectors",
    "LineSentence",
    "Word2Vec",
    "load_facebook_vectors",
    "models",
]

"""For code that says `gensim.models.Word2Vec`."""

from wordkiln.compat.gensim._fasttext import FastText
from wordkiln.compat.gensim._keyed import KeyedVectors
from wordkiln.compat.gensim._word2vec import Word2Vec

__all__ = ["FastText", "KeyedVectors", "Word2Vec"]

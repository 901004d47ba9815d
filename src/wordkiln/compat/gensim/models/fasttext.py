"""`FastText`, and its vectors, which also answer for unknown words."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from wordkiln.compat.gensim._base.arrays import Array, WatchedArray, randomize, resized, written
from wordkiln.compat.gensim._base.errors import UnsupportedError
from wordkiln.compat.gensim._base.storage import State, as_saved, from_saved
from wordkiln.compat.gensim._base.texts import Text
from wordkiln.compat.gensim._base.training import row_rates
from wordkiln.compat.gensim._base.vocabulary import TrimRule, whole
from wordkiln.compat.gensim.models import _fasttext_bin
from wordkiln.compat.gensim.models.keyedvectors import KeyedVectors
from wordkiln.compat.gensim.models.word2vec import Word2Vec
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import Job
from wordkiln.errors import OptionError
from wordkiln.formats.gensim import all_buckets
from wordkiln.limits import MAX_NGRAM, MAX_VOCABULARY
from wordkiln.models.word2vec.config import RowRates, Subwords, Word2VecConfig
from wordkiln.models.word2vec.model import job_for
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import require_memory
from wordkiln.vectors.ngrams import add_ngrams, ngram_rows
from wordkiln.vectors.table import Ngrams, Table

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]


class FastTextKeyedVectors(KeyedVectors):
    """A stand-in for gensim's word vectors with character n-grams, with gensim's arguments.

    A word's row of `vectors` is the mean of its row of `vectors_vocab` and the rows of its n-grams
    in `vectors_ngrams`.
    """

    _NEEDED = ("index_to_key", "key_to_index", "vectors", "expandos", "vectors_ngrams")
    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n = Whole(0, MAX_NGRAM)("min_n", min_n)
        self.max_n = Whole(0, MAX_NGRAM)("max_n", max_n)
        self.bucket = Whole(0, MAX_VOCABULARY)("bucket", whole("bucket", bucket, 0))
        self.vectors_vocab: Array = np.zeros((count, vector_size), np.float32)
        self.vectors_ngrams: Array = np.zeros((0, vector_size), np.float32)
        self.vectors_vocab_lockf: Array = np.ones(1, np.float32)
        self.vectors_ngrams_lockf: Array = np.ones(1, np.float32)
        self._composed = self._checksum()  # of `vectors`, when they last were that mean

    def __contains__(self, word: object) -> bool:
        return (self.bucket > 0 and isinstance(word, str)) or self.has_index_for(word)

    def get_vector(self, word: Any, norm: bool = False) -> Array:
        """An unknown word gets the mean of its n-grams' vectors."""
        if self.has_index_for(word) or word not in self:
            return super().get_vector(word, norm)
        rows = ngram_rows([word], self.min_n, self.max_n, len(self.vectors_ngrams))[1]
        vector: Array = self.vectors_ngrams[rows].sum(axis=0) / max(1, len(rows))
        return vector / (np.linalg.norm(vector) or 1) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Any]) -> Array:
        return self.get_mean_vector(sentence)

    def _ngram_sums(self) -> tuple[Array, Array]:
        """The sum of each word's n-gram rows, and a column of how many rows its mean is over."""
        sums = np.zeros((len(self), self.vector_size), np.float32)
        ngrams = np.ascontiguousarray(self.vectors_ngrams, np.float32)
        counts = add_ngrams(sums, self.index_to_key, ngrams, self.min_n, self.max_n)
        return sums, 1 + counts.astype(np.float32)[:, None]

    def adjust_vectors(self) -> None:
        """Compute `vectors` anew. Keys that were added by hand keep theirs."""
        if not 0 < (known := self._own_rows_held()) <= len(self):
            self._absorb_changes()
        sums, parts = self._ngram_sums()
        if 0 < known < len(self):
            added = self._matrix[known:] * parts[known:] - sums[known:]
            self.vectors_vocab = np.concatenate([self.vectors_vocab, added])
        self.vectors = ((self.vectors_vocab + sums) / parts).view(WatchedArray)
        self._composed = self._checksum()

    def _own_rows_held(self) -> int:
        """A program that will not train the model further may set `vectors_vocab` to None."""
        return 0 if self.vectors_vocab is None else len(self.vectors_vocab)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "vectors_ngrams" and not isinstance(value, np.ndarray | None):
            raise UnsupportedError(
                f"vectors_ngrams must be a NumPy array, not a {type(value).__name__}. To make "
                "vectors small, use wordkiln's quantize, or do this work without patch_gensim()."
            )
        super().__setattr__(name, value)

    def _checksum(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self._matrix, np.float32).reshape(-1).data)

    def _absorb_changes(self) -> None:
        """If `vectors` was written to, set the words' own rows so that their means are those."""
        self._check_shape()
        if self._own_rows_held() != len(self._matrix) or self._composed != self._checksum():
            sums, parts = self._ngram_sums()
            self.vectors_vocab = self._matrix * parts - sums
            self._composed = self._checksum()

    def resize_vectors(self, seed: int | None = 0) -> None:
        random, old = np.random.default_rng(seed), len(self._matrix)
        if len(self.vectors_ngrams) != self.bucket:
            what = f"bucket={self.bucket:,} at vector_size={self.vector_size:,}"
            require_memory(8 * self.bucket * self.vector_size, what, "Lower bucket.")
            self.vectors_ngrams = np.empty((self.bucket, self.vector_size), np.float32)
            randomize(self.vectors_ngrams, random)
        if self.vectors_vocab is None:
            self.vectors_vocab = self._matrix[:0]
        known = self._matrix
        changed = len(self.vectors_vocab) != old or self._composed != self._checksum()
        self.vectors_vocab = resized(self.vectors_vocab[:old], len(self))
        randomize(self.vectors_vocab[old:], random)
        self.allocate_vecattrs()
        self.adjust_vectors()
        if changed:
            self.vectors[:old] = known[: len(self)]

    def _reorder(self, order: Array) -> None:
        self._absorb_changes()
        super()._reorder(order)
        self.vectors_vocab, self._composed = self.vectors_vocab[order], self._checksum()

    def __getstate__(self) -> State:
        self._absorb_changes()
        return {
            name: value for name, value in super().__getstate__().items() if name != "_composed"
        }

    def _restore(self, state: State) -> None:
        FastTextKeyedVectors.__init__(self, 0, *(state[n] for n in ("min_n", "max_n", "bucket")))
        is_composed = state.get("vectors") is not None
        if not is_composed:  # gensim leaves them out
            state["vectors"] = state["vectors_vocab"]
        super()._restore({name: value for name, value in state.items() if value is not None})
        if not is_composed:
            self.adjust_vectors()
        self._composed = self._checksum()
        self._absorb_changes()

    def _native_table(self) -> Table | None:
        table, rows = super()._native_table(), self.vectors_ngrams
        ngrams = Ngrams(rows, self.min_n, self.max_n) if len(rows) else None
        return table and replace(table, ngrams=ngrams)


class FastText(Word2Vec):
    """A stand-in for gensim's `FastText`, which is `Word2Vec` with character n-grams.

    It takes gensim's arguments. `max_n=0` or `bucket=0` turns the n-grams off.
    """

    wv: FastTextKeyedVectors

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Any = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2000000,
        trim_rule: TrimRule | None = None,
        batch_words: int = 10000,
        callbacks: Iterable[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        shared = dict(locals())
        for name in ("self", "__class__", "word_ngrams", "min_n", "max_n", "bucket"):
            del shared[name]
        if word_ngrams != 1:
            raise OptionError("word_ngrams must be 1. To turn n-grams off, pass max_n=0.")
        self.word_ngrams = word_ngrams
        bucket = bucket if max_n >= max(1, min_n) else 0
        size = whole("vector_size", vector_size, 1)
        self.wv = FastTextKeyedVectors(size, min_n, max_n, bucket)
        super().__init__(**shared)

    @classmethod
    def load_fasttext_format(cls, model_file: Any, encoding: str = "utf8") -> FastText:
        """gensim 3's name of `load_facebook_model`."""
        return load_facebook_model(model_file, encoding)

    def _new_vectors(self) -> FastTextKeyedVectors:
        return self.wv

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        rows = {"syn0_vocab": vocab_size or len(self.wv), "syn0_ngrams": self.wv.bucket}
        sizes = {name: 4 * count * self.vector_size for name, count in rows.items()}
        return super().estimate_memory(vocab_size, {**(report or {}), **sizes})

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self.wv.vectors_ngrams = self.wv.vectors_ngrams[:0].copy()

    def _job(self, config: Word2VecConfig, words: Vocabulary, text: Text) -> Job[Any]:
        vectors = self.wv
        vectors._absorb_changes()
        weights = self._weights(self._copy("wv.vectors_vocab", vectors.vectors_vocab))
        locks = [
            np.resize(a, len(words)) for a in (vectors.vectors_vocab_lockf, vectors.vectors_lockf)
        ]
        rates = RowRates(row_rates("vectors_vocab_lockf", locks[0] * locks[1], len(words)))
        if bucket := vectors.bucket:
            subwords = Subwords(max(1, vectors.min_n), vectors.max_n, bucket)
            ngrams = self._copy("wv.vectors_ngrams", vectors.vectors_ngrams, bucket)
            config = replace(config, subwords=subwords)
            weights = replace(weights, ngrams=ngrams, subwords=subwords)
            own = row_rates("vectors_ngrams_lockf", vectors.vectors_ngrams_lockf, bucket)
            rates = replace(rates, ngrams=own)
        return job_for(config, weights, words, text.encoded, rates)

    def _take(self, weights: Word2VecWeights) -> None:
        super()._take(weights)
        vectors = self.wv
        vectors.vectors_vocab = written(vectors.vectors_vocab, weights.inputs)
        if weights.ngrams is not None:
            vectors.vectors_ngrams = written(vectors.vectors_ngrams, weights.ngrams)
        vectors._composed = vectors._checksum()


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """An unsupervised model from a .bin file of the fastText tool. It can be trained further."""
    model: FastText = from_saved(FastText, _fasttext_bin.read(path, encoding), path)
    return model


def load_facebook_vectors(path: Any, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Read only the vectors and n-grams of a fastText model.

    Args:
        path: A .bin file of fastText's.
        encoding: The character encoding of its words.

    Returns:
        The vectors, which also cover unknown words.
    """
    vectors = KeyedVectors.load(path) if _fasttext_bin.is_utf8(encoding) else None
    if isinstance(vectors, FastTextKeyedVectors):  # This way reads no output weights.
        return vectors
    return load_facebook_model(path, encoding).wv


def save_facebook_model(
    model: FastText,
    path: Any,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a .bin file that the fastText tool opens."""
    if not isinstance(model, FastText) or not len(model.wv):
        raise OptionError(f"This needs a FastText that has a vocabulary, not {model!s:.60}.")
    _fasttext_bin.write(path, as_saved(model), encoding, lr_update_rate, word_ngrams)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """The rows of `vectors_ngrams` that belong to the word."""
    rows: list[int] = ngram_rows([word], minn, maxn, num_buckets)[1].tolist()
    return rows


def _unpack(m: Array, num_rows: int, hash2index: dict[int, int]) -> Array:
    """gensim's name for it, which scripts that repair its 3.7 models import."""
    return all_buckets(m, num_rows, hash2index)

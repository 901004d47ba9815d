"""`Word2Vec`, and the readers of its corpora."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base.arrays import Array
from wordkiln.compat.gensim._base.errors import NoModelError
from wordkiln.compat.gensim._base.storage import State
from wordkiln.compat.gensim._base.table import check_edits
from wordkiln.compat.gensim._base.texts import (
    MAX_WORDS_IN_BATCH,
    LineSentence,
    PathLineSentences,
    Text8Corpus,
)
from wordkiln.compat.gensim._base.training import Training
from wordkiln.compat.gensim._base.vocabulary import TrimRule, whole
from wordkiln.compat.gensim.models.keyedvectors import REAL, KeyedVectors, native_table
from wordkiln.errors import StateError, warn
from wordkiln.formats.gensim import Saved
from wordkiln.models.word2vec import huffman, trees
from wordkiln.vectors.table import Table

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "REAL",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

FAST_VERSION = 1  # programs assert that it is not -1, which stood for gensim without its C code


class Word2Vec(Training):
    """A stand-in for gensim's `Word2Vec`, with gensim's arguments and methods.

    It trains at once if it is given a corpus. Otherwise call `build_vocab`, and then `train`.
    """

    _NEEDED = ("wv", "dv")

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10000,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        self.vector_size = self.layer1_size = whole("vector_size", vector_size, 1)
        self.epochs = epochs
        self.sg, self.hs, self.negative, self.cbow_mean = sg, hs, negative, cbow_mean
        self.window, self.shrink_windows = whole("window", window, 1), shrink_windows
        self.alpha, self.min_alpha, self.min_alpha_yet_reached = alpha, min_alpha, alpha
        self.sample, self.ns_exponent = sample, ns_exponent
        self.min_count, self.sorted_vocab, self.null_word = min_count, sorted_vocab, null_word
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.seed, self.workers, self.compute_loss = seed, workers, compute_loss
        self.batch_words, self.hashfxn, self.comment = batch_words, hashfxn, comment
        self.train_count, self.total_train_time, self.running_training_loss = 0, 0.0, 0.0
        self._begin()
        self.wv = self._new_vectors()
        self._config(self.epochs, alpha, min_alpha)  # checks the options before any text is read
        if sentences is None and corpus_file is None:
            if trim_rule is not None or callbacks:
                warn("Without a corpus, pass trim_rule to build_vocab, and callbacks to train.")
            return
        text = self._scanned(sentences, corpus_file)
        self.build_vocab(text, trim_rule=trim_rule)
        self.train(
            text,
            total_examples=self.corpus_count,
            epochs=self.epochs,
            compute_loss=compute_loss,
            callbacks=callbacks,
        )

    def __str__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    # Predictions

    def _known_rows(self, words: Iterable[Any]) -> list[int]:
        return [self.wv.get_index(word) for word in words if self.wv.has_index_for(word)]

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, Any]] | None:
        """The likeliest words amid the context by a softmax, or None if no word of it is known."""
        if not self.negative or not (self._vectors_only or hasattr(self, "syn1neg")):
            raise StateError("predict_output_word needs a model trained with negative sampling.")
        if self._vectors_only or self.wv.index_to_key != self._fitted["keys"]:
            self._fit_outputs(required=True)
        if not (rows := self._known_rows(context_words_list)):
            return None
        hidden = self.wv.vectors[rows].sum(axis=0) / (len(rows) if self.cbow_mean else 1)
        scores = self.syn1neg @ hidden
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        likeliest = np.argsort(-chances, kind="stable")[:topn]
        return [(self.wv.index_to_key[row], chances[row]) for row in likeliest]

    def score(
        self,
        sentences: Iterable[Sequence[Any]],
        total_sentences: int = 1000000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Array:
        """Each sentence's log likelihood, summed over whole windows (Taddy 2015)."""
        self._fit_outputs(required=True)
        if not self.hs or self._tree is None:
            raise StateError("score needs a model with hs=1.")
        starts, paths = huffman.paths_of(self._tree)
        scores: list[float] = []
        for sentence in sentences:
            if len(scores) == total_sentences:
                warn(f"Only the first total_sentences={total_sentences:,} sentences were scored.")
                break
            rows, total = self._known_rows(sentence), 0.0
            for at, row in enumerate(rows if len(rows) > 1 else ()):
                around = rows[max(0, at - self.window) : at] + rows[at + 1 : at + 1 + self.window]
                hidden, path = self.wv.vectors[around], paths[starts[row] : starts[row + 1]]
                if not self.sg:
                    hidden = hidden.sum(0, keepdims=True) / (len(around) if self.cbow_mean else 1)
                margins = hidden @ self.syn1[path >> 1].T * (1 - 2 * (path & 1))
                total -= np.logaddexp(0, -margins).sum()
            scores.append(total)
        return np.array(scores, np.float32)

    # State, for `save`, `pickle` and `copy`

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None, *, rethrow: bool = False) -> Any:
        """A model that this package's `save` or gensim's wrote. No code in the file is run."""
        return super().load(fname, mmap)

    @classmethod
    def _chosen(cls, saved: Saved, source: object) -> Saved:
        if "wv" in saved.attributes:
            return saved
        if not saved.is_foreign or not saved.kind.endswith("KeyedVectors"):
            raise NoModelError(f"{source} holds no model. Use {saved.kind}.load.")
        warn(
            f"Only the vectors of {source} were read, as .wv. The model has default options and "
            "cannot be trained further."
        )
        return Saved("Word2Vec" if saved.kind == "KeyedVectors" else "FastText", {"wv": saved})

    def __getstate__(self) -> State:
        self._fit_outputs()
        state = {**super().__getstate__(), "tree": self._tree}
        for name in ("_tree", "_fitted", "_sampled", "_vectors_only"):
            del state[name]
        return state

    def _saved(self, ignored: set[str]) -> Saved:
        """Without the time, so that equal models give equal files."""
        return super()._saved(ignored | {"total_train_time", "hashfxn", "callbacks"})

    def _restore(self, state: State) -> None:
        vectors, tree = state["wv"], state.pop("tree", None)
        vars(self).update(vars(Word2Vec(vector_size=vectors.vector_size)), **state)
        if {"code", "point"} <= vectors.expandos.keys():  # gensim's form of the tree
            tree = trees.from_codes(vectors.expandos.pop("code"), vectors.expandos.pop("point"))
        self._tree = None if tree is None else huffman.checked(np.array(tree, np.int32))
        self._fitted = {"keys": list(vectors.index_to_key), "syn1neg": state.get("syn1neg")}
        used = [name for name, on in (("syn1neg", self.negative), ("syn1", self.hs)) if on]
        self._vectors_only = len(vectors) > 0 and not state.keys() >= set(used)
        self._sampled = self.sample

    def _check_state(self) -> None:
        check_edits(self.wv)
        self._fit_outputs()
        if self._tree is not None and len(self._tree) != 2 * len(self.wv) - 1:
            raise ValueError("its tree is not that of its words")

    def _native_table(self) -> Table | None:
        return native_table(self.wv)

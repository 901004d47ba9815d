"""A model's vocabulary and weights, which gensim builds apart from training."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from wordkiln.compat.gensim._base.arrays import Array, resized
from wordkiln.compat.gensim._base.errors import EditedError
from wordkiln.compat.gensim._base.storage import SaveLoad, State
from wordkiln.compat.gensim._base.table import check_edits, column, extended
from wordkiln.compat.gensim._base.texts import Text, checked_source
from wordkiln.compat.gensim.models.keyedvectors import KeyedVectors
from wordkiln.compat.gensim.utils import RULE_DISCARD, RULE_KEEP
from wordkiln.errors import OptionTypeError, StateError
from wordkiln.models.word2vec import huffman, trees
from wordkiln.models.word2vec.sampling import keep_chances, sample_as_share
from wordkiln.runtime.checks import Number, Whole
from wordkiln.runtime.memory import require_memory, row_stride
from wordkiln.runtime.threads import usable_cores

logger = logging.getLogger("gensim.models.word2vec")

TrimRule = Callable[[Any, int, int], int]
_BYTES_FOR_A_KEY = 150  # a short string, with its entries in a list, a dict and the counts
_ALWAYS = 2**32 - 1  # the `sample_int` of a word that is never thinned out


def whole(name: str, value: Any, least: int) -> int:
    """gensim also takes 1e7 for a whole number."""
    is_round = isinstance(value, float | np.floating) and float(value).is_integer()
    return Whole(least)(name, int(value) if is_round else value)


class Vocabulary(SaveLoad):
    wv: KeyedVectors
    syn1neg: Array  # with negative sampling, an output vector for each word
    syn1: Array  # with hierarchical softmax, one for each inner node of the tree
    vector_size: int
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    sample: float
    negative: int
    ns_exponent: float
    hs: int
    seed: int | None
    workers: int

    def _begin(self) -> None:
        self.corpus_count = self.corpus_total_words = 0
        self.effective_min_count = self.min_count
        self.raw_vocab: dict[Any, int] = {}
        self._tree: huffman.Links | None = None
        self._fitted: State = {"keys": []}  # the keys and the output matrices when they last fitted
        self._sampled = self.sample  # with which the keys' `sample_int` were computed
        self._vectors_only = False

    def _threads(self) -> int:
        cores = usable_cores()
        return cores if self.workers == -1 else min(cores, whole("workers", self.workers, 1))

    def _text(self, sentences: Any, corpus_file: Any, most_types: int | None = None) -> Text:
        if isinstance(source := checked_source(sentences, corpus_file), Text):
            return source
        return Text(source, most_types, self._threads())

    # Words

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **kwargs: Any,
    ) -> None:
        """Count words and give them starting weights. With `update`, keep what was learnt."""
        for name in kwargs.keys() - {"min_count", "sample", "dry_run"}:
            raise OptionTypeError(f"build_vocab does not support {name}.")
        text = self._scanned(corpus_iterable, corpus_file)
        words = text.encoded
        self._admit(words.types, words.counts, update, keep_raw_vocab, trim_rule, **kwargs)
        self.corpus_count, self.corpus_total_words = text.count, words.n_tokens
        if not kwargs.get("dry_run"):
            self._add_text(text, update)

    def _add_text(self, text: Text, update: bool) -> None:
        """Take what else than its words a text brings."""

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        counts = np.array(list(word_freq.values()), np.int64)
        self._admit(list(word_freq), counts, update, keep_raw_vocab, trim_rule)
        self.corpus_count = corpus_count or 0

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count words into `raw_vocab`. Returns the numbers of words and of sentences."""
        text = self._scanned(corpus_iterable, corpus_file)
        words = text.encoded
        self.raw_vocab = defaultdict(int, zip(words.types, words.counts.tolist(), strict=True))
        self._add_text(text, update=len(self.wv) > 0)
        return words.n_tokens, text.count

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Take words from `raw_vocab`, and report how many are kept and thinned out."""
        keys, counts = list(self.raw_vocab), np.array(list(self.raw_vocab.values()), np.int64)
        options = update, keep_raw_vocab, trim_rule, min_count, sample, dry_run
        return self._admit(keys, counts, *options)

    def prepare_weights(self, update: bool = False) -> None:
        """`prepare_vocab` has given the words their weights already."""

    def reset_from(self, other_model: Vocabulary) -> None:
        """Start afresh with another model's vocabulary."""
        keys, counts = list(other_model.wv.index_to_key), other_model._counts()
        self._start_afresh()
        self._add_words(keys, counts)
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for the keys (roughly) and for each matrix, outside training."""
        words, report = vocab_size or len(self.wv), {} if report is None else report
        used = {"vectors": True, "syn1": self.hs, "syn1neg": self.negative}
        report["vocab"] = words * _BYTES_FOR_A_KEY
        report.update({name: 4 * words * self.vector_size for name in used if used[name]})
        report["total"] = sum(size for name, size in report.items() if name != "total")
        return report

    def _scanned(self, sentences: Any, corpus_file: Any) -> Text:
        logger.info("collecting all words and their counts")
        most = self.max_vocab_size and whole("max_vocab_size", self.max_vocab_size, 1)
        text = self._text(sentences, corpus_file, most)
        line = "collected %i word types from a corpus of %i raw words and %i sentences"
        logger.info(line, len(text.encoded.types), text.encoded.n_tokens, text.count)
        return text

    def _admit(
        self,
        keys: Sequence[Any],
        counts: Array,
        update: bool,
        keep_raw_vocab: bool,
        trim_rule: TrimRule | None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        min_count = least = self.min_count if min_count is None else min_count
        sample = self.sample if sample is None else sample
        if self.max_final_vocab is not None and len(keys) > self.max_final_vocab:
            least = max(least, int(np.sort(counts)[-int(self.max_final_vocab) - 1]) + 1)
        wanted = counts >= least
        if trim_rule is not None:
            pairs = zip(keys, counts.tolist(), strict=True)
            answers = np.array([trim_rule(key, count, least) for key, count in pairs])
            wanted = (wanted | (answers == RULE_KEEP)) & (answers != RULE_DISCARD)
        kept = counts[wanted]
        chances = keep_chances(kept, sample_as_share(Number(0)("sample", sample or 0), kept))
        logger.info("effective_min_count=%i retains %i unique words", least, len(kept))
        if not dry_run:
            self.min_count, self.effective_min_count, self.sample = min_count, least, sample
            (self._update_words if update else self._replace_words)(keys, counts, wanted)
            raw = zip(keys, counts.tolist(), strict=True) if keep_raw_vocab else ()
            self.raw_vocab = defaultdict(int, raw)
        return {
            "drop_unique": len(keys) - len(kept),
            "retain_total": int(kept.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int(kept @ chances),
            "num_retained_words": len(kept),
        }

    def _replace_words(self, keys: Sequence[Any], counts: Array, wanted: Array) -> None:
        added = np.flatnonzero(wanted)
        if self.sorted_vocab:
            added = added[np.argsort(counts[added], kind="stable")[::-1]]
        self._start_afresh()
        self._add_words([keys[at] for at in added.tolist()], counts[added])

    def _update_words(self, keys: Sequence[Any], counts: Array, wanted: Array) -> None:
        self._fit_outputs(required=True)
        index = dict(zip(self.wv.index_to_key, range(len(self.wv)), strict=True))
        rows = np.array([index.get(key, -1) for key in keys], np.int64)
        totals = self._counts()
        totals[rows[rows >= 0]] += counts[rows >= 0]
        self.wv.expandos["count"], added = totals, np.flatnonzero(wanted & (rows < 0))
        self._add_words([keys[at] for at in added.tolist()], counts[added])

    def _start_afresh(self) -> None:
        vectors = self.wv
        vectors.index_to_key, vectors.key_to_index, vectors.expandos = [], {}, {}
        vectors.vectors = np.zeros((0, self.vector_size), np.float32)
        self._tree, self._fitted, self._vectors_only = None, {"keys": []}, False
        for name in ("syn1neg", "syn1"):
            vars(self).pop(name, None)

    def _add_words(self, keys: Sequence[Any], counts: Array) -> None:
        vectors, old = self.wv, len(self.wv)
        require_memory(
            16 * (old + len(keys)) * row_stride(self.vector_size),
            f"{old + len(keys):,} words at vector_size={self.vector_size:,}",
            "Lower vector_size, raise min_count or set max_final_vocab.",
        )
        vectors.key_to_index.update(zip(keys, range(old, old + len(keys)), strict=True))
        vectors.index_to_key = extended(vectors.index_to_key, keys)
        vectors.resize_vectors(self._seed_for(0, old))
        column(vectors, "count", counts.dtype)[old:] = counts
        for name in vars(vectors).keys() & {"vectors_lockf", "vectors_vocab_lockf"}:
            if len(locks := getattr(vectors, name)) == old > 1:
                setattr(vectors, name, np.append(locks, np.ones(len(keys), np.float32)))
        vectors.expandos.pop("sample_int", None)
        self._fit_outputs()

    def _seed_for(self, *purpose: int) -> int:
        entropy = None if self.seed is None else [whole("seed", self.seed, 0), *purpose]
        return int(np.random.default_rng(entropy).integers(2**63))

    # What follows from the counts

    def _counts(self) -> Array:
        return column(self.wv, "count", np.int64).astype(np.int64)

    def _threshold(self) -> float:
        return sample_as_share(Number(0)("sample", self.sample or 0), self._counts())

    def _keep_chances(self) -> Array:
        """Each word's chance to survive subsampling. A `sample_int` set by hand decides it."""
        chances, attributes = keep_chances(self._counts(), self._threshold()), self.wv.expandos
        usual, given = (chances * _ALWAYS).astype(np.uint32), attributes.get("sample_int", ())
        if self.sample != self._sampled or len(given) != len(usual):
            attributes["sample_int"], self._sampled = usual, self.sample
            return chances
        given = np.where(self._counts() > 0, given, usual).astype(np.float64).clip(0, _ALWAYS)
        return np.where(np.abs(given - usual) > 2, given / _ALWAYS, chances)

    @property
    def cum_table(self) -> Array:
        """The running sum of the words' chances to be drawn as noise, scaled to 2**31 - 1."""
        sums = np.cumsum(np.maximum(self._counts(), 1.0) ** self.ns_exponent)
        table: Array = np.round(sums / sums[-1:] * (2**31 - 1)).astype(np.uint32)
        return table

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Noise is always drawn by the counts as they are when training starts."""

    # Output weights

    def _fit_outputs(self, required: bool = False) -> None:
        """Give each key that `wv` has now its output weights. They follow keys that were moved."""
        if required and self._vectors_only:
            raise StateError("Only this model's vectors were loaded, without its output weights.")
        if required and not len(self.wv):
            raise StateError(
                "The vocabulary is empty. Call build_vocab first; if you did, no word occurs "
                f"min_count={self.effective_min_count} times."
            )
        if required:
            check_edits(self.wv)
        if self._vectors_only or not (keys := list(self.wv.index_to_key)):
            return
        rows, nothing = _former_rows(self._fitted["keys"], keys), np.zeros((0, self.vector_size))
        outputs, nodes = (vars(self).get(name, nothing) for name in ("syn1neg", "syn1"))
        counts = self._counts()
        if self.negative or len(outputs):
            is_users = outputs is not self._fitted.get("syn1neg") and len(outputs) == len(keys)
            self.syn1neg = outputs if is_users else self._moved("syn1neg", outputs, rows)
        if self.hs and (self._tree is None or not nodes.any()):
            if self._tree is None or not np.array_equal(counts, self._fitted.get("counts", ())):
                self._tree = huffman.tree_for(counts)
            self.syn1 = nodes if len(nodes) == len(keys) else self._moved("syn1", nothing, rows)
        elif self._tree is not None and keys != self._fitted["keys"]:
            self._tree, kept = trees.for_words(self._tree, rows, counts)
            self.syn1 = resized(self._moved("syn1", nodes, kept), len(keys))
        self._fitted = {"keys": keys, "counts": counts, "syn1neg": vars(self).get("syn1neg")}
        self._keep_chances()

    def _moved(self, name: str, matrix: Array, rows: Array) -> Array:
        """These rows of the matrix, and zeros for -1."""
        if np.array_equal(rows, np.arange(len(matrix))):
            return matrix
        moved = np.zeros((len(rows), matrix.shape[1]), np.float32)
        if len(matrix) and rows.max(initial=0) >= len(matrix):
            raise EditedError(f"{name} has {len(matrix):,} rows, and wv {len(self.wv):,} keys.")
        if len(matrix):
            moved[rows >= 0] = matrix[rows[rows >= 0]]
        return moved


def _former_rows(former: list[Any], keys: list[Any]) -> Array:
    """Each key's row among the former keys, or -1. A key in the place of one that is gone is taken
    for its new name."""
    rows = np.arange(len(keys))
    if keys[: len(former)] == former:
        return np.where(rows < len(former), rows, -1)
    index, present = dict(zip(former, range(len(former)), strict=True)), set(keys)
    gone = {row for row, key in enumerate(former) if key not in present}
    return np.array([index.get(key, row if row in gone else -1) for row, key in enumerate(keys)])

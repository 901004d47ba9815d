"""`Doc2Vec`, and its documents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wordkiln.compat.gensim._base.arrays import Array, resized, written
from wordkiln.compat.gensim._base.errors import UnsupportedError
from wordkiln.compat.gensim._base.storage import State
from wordkiln.compat.gensim._base.table import check_edits, extended, row_of_key
from wordkiln.compat.gensim._base.texts import Text, checked_source, rewound
from wordkiln.compat.gensim._base.training import row_rates
from wordkiln.compat.gensim._base.vocabulary import TrimRule, whole
from wordkiln.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from wordkiln.compat.gensim.models.word2vec import FAST_VERSION, Word2Vec
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import Job
from wordkiln.errors import CorpusError, OptionError, OptionTypeError, warn
from wordkiln.io.atomic import PathLike
from wordkiln.io.text import lines
from wordkiln.models.doc2vec.documents import document_numbers
from wordkiln.models.doc2vec.inference import Inferrer
from wordkiln.models.doc2vec.job import DocumentJob
from wordkiln.models.doc2vec.weights import Doc2VecWeights
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.runtime.memory import require_memory

__all__ = ["FAST_VERSION", "REAL", "Doc2Vec", "TaggedDocument", "TaggedLineDocument"]

_NO_CONCAT = "dm_concat=1 is not supported. Use dm_mean=1, which is smaller and faster."


class TaggedDocument(NamedTuple):
    """A list of tokens, and a list of the tags whose vectors learn from them."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """Each line of a file (a path, or an open file) as a document, tagged with its number."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        for number, (_, line) in enumerate(lines(rewound(self.source), "utf-8")):
            yield TaggedDocument(line.split(), [number])


class _TaggedText(Text):
    tags: list[Any]  # of each document

    def _token_lists(self, sentences: Iterable[Any]) -> Iterator[Any]:
        tags: list[Any] = []

        def words_of(document: Any) -> Any:
            if not hasattr(document, "words") or not isinstance(document.tags, Iterable):
                raise OptionTypeError(
                    f"Document {len(tags) + 1} is {document!r:.60}. Give each as "
                    "TaggedDocument(words, [tag])."
                )
            tags.append(document.tags)
            return document.words

        yield from super()._token_lists(map(words_of, sentences))
        self.tags = tags or getattr(self, "tags", [])


class Doc2Vec(Word2Vec):
    """`dv` has a vector for each tag. Integer tags are their own rows, and other tags follow."""

    dv: KeyedVectors
    _inference: tuple[object, Inferrer] | None = None  # and what it was made from

    def __init__(
        self,
        documents: Any = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: Any = None,
        comment: Any = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if dm and dm_concat:
            raise UnsupportedError(_NO_CONCAT)
        self.dbow_words, self.dm_concat, self.dm_tag_count = int(dbow_words), 0, dm_tag_count
        size = whole("vector_size", vector_size, 1)
        self.dv = KeyedVectors(size, mapfile_path=dv_mapfile) if dv is None else dv
        kwargs |= {} if dm_mean is None else {"cbow_mean": dm_mean}
        kwargs |= {"window": window, "epochs": epochs, "shrink_windows": shrink_windows}
        kwargs |= {"comment": comment, "trim_rule": trim_rule, "callbacks": callbacks}
        super().__init__(documents, corpus_file, size, sg=int(not dm), **kwargs)

    @property
    def dm(self) -> bool:
        return not self.sg

    @property
    def dbow(self) -> bool:
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """gensim 3's name of `dv`."""
        return self.dv

    def __getitem__(self, tag: Any) -> Array:
        """The vector of a word, or else of a tag."""
        if isinstance(tag, str | int | np.integer):
            return (self.wv if row_of_key(self.wv, tag) >= 0 else self.dv)[tag]
        return np.vstack([self[one] for one in tag])

    def __str__(self) -> str:
        dm = "dm/c" if self.dm_concat else "dm/m" if self.cbow_mean else "dm/s"
        facts = [
            self.comment and f'"{self.comment}"',
            dm if self.dm else "dbow+w" if self.dbow_words else "dbow",
            f"d{self.vector_size}",
            self.negative and f"n{self.negative}",
            self.hs and "hs",
            (self.dm or self.dbow_words) and f"w{self.window}",
            self.min_count > 1 and f"mc{self.min_count}",
            self.sample and f"s{self.sample:g}",
            self.workers > 1 and f"t{self.workers}",
        ]
        return f"{type(self).__name__}<{','.join(str(fact) for fact in facts if fact)}>"

    # Tags

    def _text(self, sentences: Any, corpus_file: Any, most_types: int | None = None) -> Text:
        if isinstance(source := checked_source(sentences, corpus_file, TaggedLineDocument), Text):
            return source
        return _TaggedText(source, most_types, self._threads())

    def _add_text(self, text: Text, update: bool) -> None:
        assert isinstance(text, _TaggedText)
        if strings := [tags for tags in text.tags if isinstance(tags, str) and len(tags) > 1]:
            warn(
                f"The tags {strings[0]!r:.60} are a string, so each character is a tag, as in "
                f"gensim. For one tag, give a list: [{strings[0]!r:.60}]."
            )
        tags = dict.fromkeys(tag for its_tags in text.tags for tag in its_tags)
        if update:
            self._add_tags([tag for tag in tags if row_of_key(self.dv, tag) < 0])
            return
        numbers = {tag for tag in tags if isinstance(tag, int | np.integer) and tag >= 0}
        count = int(max(numbers, default=-1)) + 1
        advice = "An integer tag is a row number. Make large ones strings."
        require_memory(count * (40 + 8 * self.vector_size), f"The tag {count - 1:,}", advice)
        self._clear_tags(list(range(count)))
        self._add_tags([tag for tag in tags if tag not in numbers])

    def _clear_tags(self, numbers: list[Any]) -> None:
        self.dv.index_to_key, self.dv.key_to_index, self.dv.expandos = numbers, {}, {}
        self.dv.vectors = np.zeros((0, self.vector_size), np.float32)

    def _add_tags(self, tags: list[Any]) -> None:
        vectors, old = self.dv, len(self.dv)
        vectors.key_to_index.update({tag: old + at for at, tag in enumerate(tags)})
        vectors.index_to_key = extended(vectors.index_to_key, tags)
        vectors.resize_vectors(self._seed_for(2, old))

    def reset_from(self, other_model: Any) -> None:
        """Start afresh with another model's words and tags."""
        super().reset_from(other_model)
        tags, index = list(other_model.dv.index_to_key), dict(other_model.dv.key_to_index)
        self._clear_tags(tags)
        self.dv.key_to_index = index
        self._add_tags([])

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        documents = {"doctag_syn0": 4 * len(self.dv) * self.vector_size}
        return super().estimate_memory(vocab_size, {**(report or {}), **documents})

    def init_sims(self, replace: bool = False) -> None:
        self.dv.init_sims(replace)

    # Training and inference

    def _config(self, epochs: int, alpha: float, min_alpha: float) -> Word2VecConfig:
        if self.dm and self.dm_concat:  # in a file of gensim's
            raise UnsupportedError(_NO_CONCAT)
        return super()._config(epochs, alpha, min_alpha)

    def _document_weights(self, documents: Array) -> Doc2VecWeights:
        words = self._weights(self._copy("wv.vectors", self.wv.vectors))
        rows = self._copy("dv.vectors", documents, len(documents))
        return Doc2VecWeights(**vars(words), documents=rows, tags=[])

    def _job(self, config: Word2VecConfig, words: Vocabulary, text: Text) -> Job[Any]:
        assert isinstance(text, _TaggedText)
        check_edits(self.dv)
        if row_rates("dv.vectors_lockf", self.dv.vectors_lockf, len(self.dv)) is not None:
            raise OptionError("Documents cannot be locked. Leave dv.vectors_lockf at 1.")
        tags = [text.tags[number] for number in document_numbers(text.encoded)[0].tolist()]
        rows = np.array([row_of_key(self.dv, tag) for own in tags for tag in own], np.int32)
        if not (rows >= 0).any():
            raise CorpusError("No tag has a vector. build_vocab(..., update=True) adds them.")
        if unknown := int((rows < 0).sum()):
            warn(f"{unknown:,} tags have no vector. build_vocab(..., update=True) adds them.")
        starts = np.append(0, np.cumsum(rows >= 0))[np.cumsum([0, *map(len, tags)])]
        rates = RowRates(row_rates("vectors_lockf", self.wv.vectors_lockf, len(words)))
        weights, tagging = self._document_weights(self.dv.vectors), (starts, rows[rows >= 0])
        return DocumentJob(
            config, weights, words, text.encoded, *tagging, rates, bool(self.dbow_words)
        )

    def _take(self, weights: Any) -> None:
        super()._take(weights)
        if (matrix := written(self.dv.vectors, weights.documents)) is not self.dv.vectors:
            self.dv.vectors = matrix

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """The vector of a new list of tokens, the same each time. The model does not change."""
        if isinstance(doc_words, str):
            raise OptionTypeError("doc_words must be a list of tokens, not a string. Split it.")
        inferrer, text = self._inferrer(), list(doc_words)
        if not any(word in self.wv.key_to_index for word in text):
            warn("No word of the document is known, so its vector is zero.")
            return np.zeros(self.vector_size, np.float32)
        last = max(0, min_alpha or self.min_alpha)
        schedule = whole("epochs", epochs or self.epochs, 1), max(last, alpha or self.alpha), last
        return np.array(inferrer.infer([[text]], *schedule, 1)[0])

    def _inferrer(self) -> Inferrer:
        """It has copies of the weights, so it is kept until they or the options change."""
        options = "sg hs negative cbow_mean window shrink_windows sample ns_exponent seed"
        matrix: Any = self.wv.vectors
        source = [id(matrix), matrix.writes[0], id(self.wv.index_to_key), len(self.wv)]
        source += [id(vars(self).get(name)) for name in ("syn1neg", "syn1")]
        source += [getattr(self, name) for name in options.split()]
        if self._inference is None or self._inference[0] != source:
            self._fit_outputs(required=True)
            config = self._config(self.epochs, self.alpha, self.min_alpha)
            config = replace(config, keep=self._keep_chances())
            words = Vocabulary(list(self.wv.index_to_key), self._counts())
            mean = self.dv.vectors.sum(0, keepdims=True) / max(1, len(self.dv))  # where it starts
            weights = self._document_weights(mean)
            self._inference = source, Inferrer(config, weights, words, Pipeline("whitespace"))
        return self._inference[1]

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Any],
        doc_words2: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Any:
        """The cosine of the inferred vectors of two lists of tokens."""
        both = doc_words1, doc_words2
        first, second = (self.infer_vector(words, alpha, min_alpha, epochs) for words in both)
        return KeyedVectors.cosine_similarities(first, [second])[0]

    # Files

    def save_word2vec_format(
        self,
        fname: Any,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: PathLike | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags' with `prefix` before each, or both."""
        both, keys = KeyedVectors(self.vector_size), list(self.wv.index_to_key) if word_vec else []
        rows, counts = [self.wv.vectors[: len(keys)]], self._counts()[: len(keys)]
        if doctag_vec:
            keys += [f"{prefix}{tag}" for tag in self.dv.index_to_key]
            rows.append(self.dv.vectors)
        both.add_vectors(keys, np.vstack(rows), {"count": resized(counts, len(keys))})
        both.save_word2vec_format(fname, fvocab, binary)

    def __getstate__(self) -> State:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_inference"
        }

    def _check_state(self) -> None:
        super()._check_state()
        check_edits(self.dv)

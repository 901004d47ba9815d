"""doc2vec, or paragraph vectors (Le and Mikolov 2014): PV-DBOW and PV-DM."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from wordkiln.data.corpus import Corpus, Source, encoded_of, pipeline_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.batches import batches_of
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.fixed_point import round_to_units
from wordkiln.engine.job import Job
from wordkiln.engine.weights import Mask, read_frozen
from wordkiln.errors import OptionError, warn
from wordkiln.formats.keys import Key, unpack_keys
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.limits import MAX_NEGATIVE, MAX_WINDOW
from wordkiln.models.base import DescentModel, per_state
from wordkiln.models.doc2vec.inference import Inferrer
from wordkiln.models.doc2vec.job import DocumentJob
from wordkiln.models.doc2vec.tags import (
    TagColumn,
    TaggedText,
    Tags,
    checked_tags,
    line_by_line,
    tagged,
    warn_of_empty_documents,
)
from wordkiln.models.doc2vec.weights import Doc2VecWeights, starting_documents
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.options import option
from wordkiln.models.run import Callback, Task
from wordkiln.models.updates import Update
from wordkiln.models.word2vec import defaults
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.weights import starting_weights
from wordkiln.runtime.checks import Number, OneOf, Whole, flag
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed
from wordkiln.vectors.table import Table


class _Batch(NamedTuple):
    """The texts of an update, with their tags."""

    texts: Any
    tags: Tags | None


@public()
@dataclass(eq=False, repr=False)
class Doc2Vec(DescentModel[Doc2VecWeights], WarmStartModel[Doc2VecWeights]):
    """Learns a vector for each document, by having it predict the document's words.

    `Doc2Vec(texts).train().dv` gives the vectors by tag, and `infer` those of new texts. Options
    left at None are chosen from the corpus.

    Args:
        corpus: The documents, as a `Corpus` or any source of one.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> model = wk.Doc2Vec(texts, vector_size=8).train()
        >>> len(model.dv), model.infer("the cat drinks water").shape
        (150, (8,))
    """

    tags: Tags | str | None = option(
        None,
        checked_tags,
        "The column with the documents' tags, or in Python a list of them; by default 0, 1, ...",
        saved=False,
    )
    architecture: str = option("dbow", OneOf("dbow", "dm"), "What predicts a word.")
    _: KW_ONLY
    train_words: bool | None = option(None, flag, "With dbow, also train words by skip-gram.")
    window: int = option(5, Whole(1, MAX_WINDOW), "The most context words on each side.")
    negative: int = option(5, Whole(1, MAX_NEGATIVE), "Noise words for each example.")
    ns_exponent: float = option(0.75, Number(-10, 10), "Noise is drawn by count to this power.")
    share_negatives: bool = option(True, flag, "Let neighbouring examples share their noise words.")
    sample: float | None = option(
        None, Number(0, 1), "Thin out words more frequent than this; 0 keeps all."
    )
    deterministic: bool = option(False, flag, "Give the same bytes for any number of workers.")

    _UPDATE_OPTIONS: ClassVar[tuple[str, ...]] = ("epochs", "alpha", "min_alpha", "tags")

    def __post_init__(self, corpus: Corpus | Source) -> None:
        if isinstance(self.tags, str):
            self._given["tags"] = TagColumn(corpus, self.column, self.tags)
        super().__post_init__(corpus)

    @property
    @per_state
    def dv(self) -> KeyedVectors:
        """The documents' vectors, by tag."""
        weights = self._trained.weights
        return keyed(Table(weights.tags, self._lasting(weights.documents)))

    def infer(
        self,
        texts: str | Corpus | Source,
        *,
        column: str | int | None = None,
        epochs: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """Find vectors for new texts, without changing the model.

        A text gets the same vector each time, whatever the other texts and the threads.

        Args:
            texts: Strings or lists of tokens, or any other source of a `Corpus`. Give a file as a
                `Path`; each of its lines or rows is a text.
            column: The column that holds the texts, if they are a table.
            epochs: Passes over each text; by default as many as in training, and half for PV-DM.
            progress: Whether to show a progress bar. By default one is shown on a terminal or in a
                notebook.

        Returns:
            A matrix with a row for each text, or one vector for one string. A text without a known
                word gets zeros.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        if isinstance(texts, str):
            vector: Floats = self.infer([texts], epochs=epochs, progress=False)[0]
            return vector
        config = self._config()
        # The output rows are finished from the start, so a vector needs half as much training.
        # PV-DBOW's vectors are better for taking it in smaller steps.
        is_dbow = self.architecture == "dbow"
        usual = config.epochs if is_dbow else -(-config.epochs // 2)
        epochs = Whole(1, 100_000)("epochs", usual if epochs is None else epochs)
        schedule = epochs, config.alpha * (0.5 if is_dbow else 1), config.min_alpha
        vectors = self._inferrer().infer(
            batches_of(texts, column), *schedule, self.workers, progress
        )
        if len(empty := np.flatnonzero(~vectors.any(axis=1))):
            warn(
                f"{len(empty):,} of {len(vectors):,} texts hold no known word, or only very "
                f"frequent ones, and get a zero vector. The first is at position {empty[0]}."
            )
        return vectors

    def update(
        self,
        corpus: Corpus | Source,
        *,
        tags: Tags | str | None = None,
        column: str | int | None = None,
        progress: bool | None = None,
        callbacks: Iterable[Callback] = (),
        **options: Any,
    ) -> Update:
        """Add documents, and the words that they bring. An error changes nothing.

        The vector of a known tag that is given again goes on learning. The vectors of all other
        known tags and words stay exactly as they are.

        Args:
            corpus: The new documents, as a `Corpus` or any source of one.
            tags: Their tags, as in the constructor. By default the numbering of the documents
                continues.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.
            progress: Whether to show a progress bar. By default one is shown on a terminal or in a
                notebook.
            callbacks: Functions that are called as `callback(model, epoch)` after every epoch.
            **options: `epochs`, `alpha` and `min_alpha` for this call.

        Returns:
            The words that were added.

        Raises:
            NotTrainedError: The model has not been trained.
            CorpusError: The documents are empty or cannot be read.
        """
        if isinstance(tags, str):
            tags = TagColumn(corpus, column, tags)
        batch = _Batch(corpus, None if tags is None else checked_tags("tags", tags))
        return super().update(
            batch, column=column, progress=progress, callbacks=callbacks, **options
        )

    @per_state
    def _inferrer(self) -> Inferrer:
        state = self._trained
        return Inferrer(self._config(), state.weights, state.vocabulary, state.pipeline)

    def _sides(self) -> tuple[Floats, Floats | None]:
        weights = self._trained.weights
        return weights.vectors, weights.outputs

    # Options

    def _check_options(self) -> None:
        super()._check_options()
        if self.init is not None and self.train_words is False:
            raise OptionError(
                "init gives word vectors, which dbow uses only with train_words=True."
            )
        if self.architecture == "dm" and self.train_words is False:
            raise OptionError('architecture="dm" always trains words. Leave train_words out.')

    def _choose_options(self, task: Task[Doc2VecWeights]) -> dict[str, Any]:
        counts = task.vocabulary.counts
        # A small corpus needs the higher rate to get anywhere. With a large one it only adds noise.
        alpha = 0.05 if counts.sum() < 500_000 else 0.025
        old = task.old_weights  # a loaded model no longer has its init
        has_inputs = old.has_inputs if old else self.architecture == "dm" or self.init is not None
        return {
            "train_words": has_inputs,
            "sample": defaults.suitable_sample(counts),
            # A document's vector learns from that document alone, however large the corpus.
            "epochs": max(20, defaults.suitable_epochs(int(counts.sum()))),
            **self._rates(alpha, 1e-4),
        }

    def _config(self) -> Word2VecConfig:
        architecture = "skipgram" if self.architecture == "dbow" else "cbow-mean"
        return self._config_as(Word2VecConfig, architecture=architecture, objective="negative")

    # Training

    def _source_of(self, corpus: Any, column: str | int | None, pipeline: Pipeline | None) -> Any:
        if isinstance(corpus, _Batch):
            return _Batch(self._source_of(corpus.texts, column, pipeline), corpus.tags)
        return super()._source_of(line_by_line(corpus, column) or corpus, column, pipeline)

    def _data_of(self, source: Any) -> tuple[TaggedText, Pipeline | None]:
        if not isinstance(source, _Batch) and source is not self._source:
            raise OptionError(
                "Doc2Vec has no loss on held-out text, whose documents have no vectors. Leave "
                "validation out."
            )
        if not isinstance(source, _Batch):
            # From here on a list, so that a pickle of the model does not depend on the table.
            self._given["tags"] = None if self.tags is None else list(self.tags)
        corpus, tags = source if isinstance(source, _Batch) else (source, self.tags)
        known = self._state.weights.tags if self._state else []
        return tagged(encoded_of(corpus, self.workers), tags, known), pipeline_of(corpus)

    def _starting_weights(self, task: Task[Doc2VecWeights]) -> Doc2VecWeights:
        text, old, size = cast(TaggedText, task.data), task.old_weights, self.vector_size
        warn_of_empty_documents(text, task.vocabulary, len(old.tags) if old else 0)
        words = starting_weights(
            self._config(), task.vocabulary, old, self._warm_start(task), self.workers
        )
        if words.outputs is not None:
            # A rare word's row keeps what it starts from, and passes that on to its documents.
            new = words.outputs[len(old.inputs) if old else 0 :]
            new /= 4
            round_to_units(new)
        documents = starting_documents(len(text.tags), size, old.documents if old else None)
        return self._weights(words.inputs, words.outputs, documents, text.tags, words.frozen)

    def _job(self, task: Task[Doc2VecWeights], weights: Doc2VecWeights) -> Job[Any]:
        text, vocabulary = cast(TaggedText, task.data), task.vocabulary
        # An update trains only new words, so that old documents stay comparable with inferred ones.
        fresh = np.arange(len(vocabulary)) >= len(task.previous.vocabulary if task.previous else ())
        free = fresh if weights.frozen is None else fresh & (weights.frozen == 0)
        rates = RowRates(*(None if own.all() else own.astype(np.float32) for own in (free, fresh)))
        rows = text.tag_starts, text.tag_rows
        return DocumentJob(
            self._config(), weights, vocabulary, text, *rows, rates, bool(self.train_words)
        )

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> Doc2VecWeights:
        if None in (self.train_words, self.sample, self.epochs, self.alpha, self.min_alpha):
            raise file.damaged("it lacks an option")
        tags = unpack_keys(file, "tags")
        if not tags or len(set(tags)) < len(tags):
            raise file.damaged("its tags are missing or repeated")
        inputs, outputs = (
            file.array(name, np.float32, len(vocabulary), self.vector_size)
            for name in ("vectors", "output" if self.train_words else "vectors")
        )
        documents = file.array("documents", np.float32, len(tags), self.vector_size)
        return self._weights(inputs, outputs, documents, tags, read_frozen(file, len(vocabulary)))

    def _weights(
        self,
        inputs: Floats,
        outputs: Floats | None,
        documents: Floats,
        tags: list[Key],
        frozen: Mask | None,
    ) -> Doc2VecWeights:
        has_inputs = bool(self.train_words)
        return Doc2VecWeights(
            inputs, outputs, frozen=frozen, documents=documents, tags=tags, has_inputs=has_inputs
        )

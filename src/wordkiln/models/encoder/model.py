"""`TextEncoder`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np

from wordkiln.data.corpus import Corpus, Source
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.plan import Config
from wordkiln.errors import OptionError
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import Call, public
from wordkiln.limits import MAX_VECTOR_SIZE, MAX_VOCABULARY
from wordkiln.models.base import DescentModel
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.encoder.job import EncoderJob
from wordkiln.models.encoder.preparation import Preparation, usual_epochs
from wordkiln.models.encoder.sources import Rows, Sources, names_columns
from wordkiln.models.encoder.teachers import KnownVectors, teacher_of
from wordkiln.models.encoder.weights import EncoderWeights
from wordkiln.models.options import option
from wordkiln.models.run import Data, Task
from wordkiln.models.updates import Update
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats, kernel_rows, require_memory
from wordkiln.runtime.threads import Pool
from wordkiln.vectors.keyed import table_of

_USUAL_VECTOR_SIZE, _USUAL_ALPHA = 256, 0.2
_MOST_TEACHER_WORDS = 30_000


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class TextEncoder(DescentModel[EncoderWeights], WarmStartModel[EncoderWeights]):
    """Word vectors that are trained so that their mean is a good vector for a whole text.

    It learns from all that it is given. The result is `.wv`, whose `embed` gives texts their
    vectors. For one seed it is the same on any number of threads.

    Args:
        corpus: The texts: anything that a `Corpus` takes, with one text in each item, row or line.
            It may be left out if there are pairs.
        pairs: Texts that belong together, such as questions and their answers: an iterable of
            pairs, a table whose first two columns hold them, or the names of two columns of
            `corpus`.
        teacher: A better and slower encoder to imitate: the hub name or the folder of a transformer
            that has an ONNX file, a function from a list of texts to their vectors, or the vectors
            of the corpus's texts as an array or a .npy file.
        init: A static model to go on from. Its tokenizer cuts the texts.

    Raises:
        OptionError: An option is wrong, or the teacher does not give one vector for each text.
        DownloadError: From `train`, if the teacher cannot be fetched.
        FormatError: From `train`, if the teacher has no ONNX file.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["my card is lost", "a thief took my card", "what is the exchange rate"]
        >>> vectors = wk.TextEncoder(texts).train().wv
        >>> vectors.embed(["lost card", "rate"]).shape
        (2, 256)
        >>> [round(vectors.n_similarity("lost card", text)) for text in texts[::2]]
        [1, 0]
    """

    corpus: InitVar[Corpus | Source | None] = field(default=None, kw_only=False)
    pairs: InitVar[Any] = None
    teacher: InitVar[Any] = None
    min_count: int = option(1, Whole(0), "Ignore words that occur less often.")
    max_final_vocab: int | None = option(
        250_000, Whole(1, MAX_VOCABULARY), "Keep at most this many of the most frequent words."
    )
    vector_size: int = option(  # it is None only until it has been chosen
        cast(int, None), Whole(1, MAX_VECTOR_SIZE), "The dimensions of a vector."
    )
    teacher_texts: int = option(20_000, Whole(1), "Ask the teacher about at most this many texts.")

    _UPDATE_OPTIONS = (*DescentModel._UPDATE_OPTIONS, "freeze", "half_life")

    def __new__(
        cls, *corpus: object, pairs: object = None, teacher: object = None, **options: object
    ) -> Self:
        return super().__new__(cls, **options)

    def __post_init__(self, corpus: Corpus | Source | None, pairs: Any, teacher: Any) -> None:
        self._check_options()
        pipeline = None if self.init is None else table_of(self.init).pipeline
        self._source = Sources(corpus, self.column, pipeline, pairs, teacher)

    def update(
        self,
        corpus: Corpus | Source | None = None,
        *,
        pairs: Any = None,
        teacher: Any = None,
        column: str | int | None = None,
        **options: Any,
    ) -> Update:
        """Go on training with new texts or pairs, and report what changed.

        Each word learns in proportion to how much of its evidence is new. Vectors that the model
        gave to texts before are then out of date, unless `freeze="old"`. An error changes nothing.

        Args:
            corpus: New texts. They are cut as the first were.
            pairs: New pairs, in any form that the constructor takes.
            teacher: The same teacher as before, or its vectors for the new texts. One that was
                given by its name or folder is asked again by default.
            column: The column that holds the text, if the corpus is a table.
            options: `freeze`, `half_life`, `progress`, `callbacks`, `epochs`, `alpha` and
                `min_alpha`, as for every model.

        Returns:
            The words that were added, and how far the known ones moved.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        state = self._trained
        teacher = state.weights.teacher_name if teacher is None else teacher
        sources = Sources(corpus, column, state.pipeline, pairs, teacher)
        return super().update(cast(Any, sources), **options)

    def _source_of(self, corpus: Any, column: str | int | None, pipeline: Pipeline | None) -> Any:
        """Anything but `Sources` is held out for validation, and is read as the corpus was."""
        if isinstance(corpus, Sources):
            return corpus
        pairs, teacher = self._source.given["pairs"], self._source.given["teacher"]
        if names_columns(pairs):
            return Sources(corpus, None, pipeline, pairs)
        if pairs is not None:
            return Sources(None, None, pipeline, corpus)
        if isinstance(teacher_of(teacher), KnownVectors):
            raise OptionError(
                "The teacher has no vectors for held-out texts. Leave validation out, or give the "
                "teacher by its name or as a function."
            )
        return Sources(corpus, column, pipeline, None, teacher)

    def _constructor_call(self, kind: Any, options: dict[str, Any]) -> Call:
        self._source = self._source.with_lists()
        return partial(kind, **options | self._source.given)

    def _data_of(self, source: Sources) -> tuple[Data, Pipeline | None]:
        return source.read(self.workers, self.teacher_texts, self.seed)

    def _vocabulary_for(
        self, data: Data, known: Vocabulary, required: Sequence[Key] = ()
    ) -> Vocabulary:
        rows, most = cast(Rows, data), self.max_final_vocab
        is_new = not known and self.init is None
        if not known and self.init is not None:  # its rows keep their order, which are its ids
            keys = table_of(self.init).keys
            known = Vocabulary(list(keys), np.zeros(len(keys), np.int64))
            most = most and most + len(keys)
        vocabulary = known.grown(rows.types, rows.counts, self.min_count, most)
        if not (is_new and rows.teacher):
            return vocabulary
        # The teacher's own words give later texts vectors for words that these texts lack.
        letters = set("".join(key for key in vocabulary.keys if isinstance(key, str)))
        room = min(_MOST_TEACHER_WORDS, (most or MAX_VOCABULARY) - len(vocabulary))
        own = (word for word in rows.teacher.own_words() if letters.issuperset(word))
        added = [word for word in own if word not in vocabulary.index][:room]
        return vocabulary.grown([], np.zeros(0, np.int64), self.min_count, most, added)

    def _choose_options(self, task: Task[EncoderWeights]) -> dict[str, Any]:
        rows, size = cast(Rows, task.data), _USUAL_VECTOR_SIZE
        if task.old_weights:
            size = task.old_weights.vectors.shape[1]
        elif self.init is not None:
            size = self.init.vector_size
        return {"vector_size": size, "epochs": usual_epochs(rows), **self._rates(_USUAL_ALPHA, 0)}

    def _starting_weights(self, task: Task[EncoderWeights]) -> EncoderWeights:
        words, rows = len(task.vocabulary), cast(Rows, task.data)
        advice = "Lower vector_size or max_final_vocab."
        require_memory(16 * words * self.vector_size, "The table", advice)
        vectors, warm = kernel_rows(words, self.vector_size), self._warm_start(task)
        vectors[warm.rows] = warm.vectors
        weights = EncoderWeights(vectors, warm.frozen)
        if old := task.old_weights:
            vectors[: len(old.vectors)] = old.vectors
            weights = replace(old.copy(), vectors=vectors, frozen=warm.frozen)
        name = rows.teacher.name if rows.teacher else weights.teacher_name
        return replace(weights, teacher_name=name, n_pairs=weights.n_pairs + rows.n_pairs)

    def _preparing(
        self, task: Task[EncoderWeights], weights: EncoderWeights, progress: bool | None
    ) -> Iterator[EncoderWeights]:
        rows, is_warm = cast(Rows, task.data), task.previous is not None or self.init is not None
        # A low rate asks to stay near `init`, and that holds for the lengths of its rows too.
        leaning = 0 if task.previous else min(1, (self.alpha or 0) / _USUAL_ALPHA)
        self._preparation = Preparation(
            rows, task.vocabulary, self.seed, is_warm=is_warm, leaning=leaning
        )
        with Pool(self.workers) as pool:
            yield from self._preparation.steps(weights, self._shares(task, weights), pool, progress)

    def _shares(self, task: Task[EncoderWeights], weights: EncoderWeights) -> Floats:
        """A factor on each word's learning rate."""
        shares, rows = np.ones(len(task.vocabulary), np.float32), cast(Rows, task.data)
        if task.previous and task.scale_rates_by_share:
            before, words = task.previous.vocabulary, task.vocabulary
            gained = words.counts[: len(before)] - before.counts
            shares[: len(before)] = gained / words.evidence[: len(before)].clip(1)
            # Pairs and a teacher say what texts alone do not, so they count against their own kind.
            is_first_taught = rows.teacher is not None and weights.teacher_axes is None
            shares = shares.clip(1 if is_first_taught else rows.n_pairs / max(1, weights.n_pairs))
        if (held := self._held(task, weights.frozen)) is not None:
            shares[held] = 0
        return shares

    def _job(self, task: Task[EncoderWeights], weights: EncoderWeights) -> EncoderJob:
        examples = self._preparation.examples(weights)
        return EncoderJob(self._config_as(Config), weights, examples, self._preparation.held_out)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> EncoderWeights:
        return EncoderWeights.from_file(file, len(vocabulary), self.vector_size)

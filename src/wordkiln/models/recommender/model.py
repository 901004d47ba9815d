"""Recommendations from shared baskets and item vectors together."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np

from wordkiln.data.baskets import Baskets, Layout, read_baskets
from wordkiln.data.dataset import Dataset
from wordkiln.data.sources.files import files_of
from wordkiln.data.sources.texts import Source
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.errors import CorpusError, NotTrainedError, OptionError, StateError
from wordkiln.formats.endings import saved_format
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import Arrays, KilnFile, write_kiln
from wordkiln.io.atomic import PathLike
from wordkiln.io.pickling import Call, Pickled, loader_call, public
from wordkiln.io.records import Column
from wordkiln.limits import MAX_NEIGHBOURS, MAX_VECTOR_SIZE, MAX_WORKERS
from wordkiln.models.base import model_from_file, state_of
from wordkiln.models.recommender.items import Shuffled, distinct, in_runs, numbers_of, spelt_like
from wordkiln.models.recommender.neighbours import Neighbours
from wordkiln.models.recommender.ranking import Allowed, Blend, Ranking, chosen_blend, directions_of
from wordkiln.models.updates import Update
from wordkiln.models.word2vec.model import Word2Vec
from wordkiln.runtime.checks import POSITIVE, Whole
from wordkiln.runtime.memory import Floats, memory_errors
from wordkiln.vectors.keyed import KeyedVectors

Items = Iterable[Key] | Key
Recommendations = list[tuple[Key, float]]

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 50, 2500  # baskets; a tenth of them, within these bounds
_TOPN = Whole(1)


@dataclass(frozen=True, eq=False)
class Learnt:
    """It never changes: an update makes a new one. Items are numbered as in the vectors."""

    vectors: Word2Vec
    neighbours: Neighbours
    blend: Blend

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return state_of(self.vectors).vocabulary

    @cached_property
    def directions(self) -> Floats:
        return directions_of(self.vectors.wv.vectors)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.neighbours, self.directions, self.blend)

    def ready(self) -> Self:
        """With all that answers need made now, so that the first one does not wait for it."""
        _ = self.ranking, self.vocabulary.index
        return self

    def known_part(self, baskets: Baskets) -> Dataset:
        """Each basket's known items, once each."""
        baskets = spelt_like(self.vocabulary.keys, baskets)
        return distinct(baskets.contents.renumbered(self.vocabulary.indexes_of(baskets.items)))


@public()
class Recommender(Pickled):
    """Recommends items for a basket, from the baskets that they share and from item vectors.

    Args:
        baskets: The oldest first: lists of items, or a file with one basket on each line. Or a
            table with one purchase in each row. Items are strings or integers.
        user: In a table of purchases, the name or position of the column that says whose basket a
            row belongs to. Usual headings, such as "order_id" and "user", are found without it.
        item: The column with the item, given in the same way.
        time: The column with the time, if there is one. A user's purchases of one time are a basket
            if they average three or more. Otherwise all of a user's purchases are one basket.
        column: In a table with a whole basket in each row, the column that holds it.
        encoding: The character encoding of files.
        neighbours: The most items whose shared baskets are remembered for each item.
        vector_size: The dimensions of an item's vector.
        epochs: Passes over the baskets for the vectors. By default it suits their number.
        min_count: Ignore items that are in fewer baskets.
        workers: The number of threads. By default there is one for each usable core.
        seed: Seeds every random choice. With one worker, training is bit-identical every time.

    Raises:
        OptionError: An option has a value that cannot be used.

    Examples:
        >>> import wordkiln as wk
        >>> baskets = [["tea", "milk"], ["tea", "milk", "sugar"], ["beer", "crisps"]] * 10
        >>> shop = wk.Recommender(baskets).train()
        >>> [item for item, score in shop.recommend(["tea"], topn=2)]
        ['milk', 'sugar']
    """

    def __init__(
        self,
        baskets: Source,
        *,
        user: Column | None = None,
        item: Column | None = None,
        time: Column | None = None,
        column: Column | None = None,
        encoding: str = "utf-8",
        neighbours: int = 200,
        vector_size: int = 64,
        epochs: int | None = None,
        min_count: int = 1,
        workers: int | None = None,
        seed: int = 1,
    ) -> None:
        files_of(baskets)  # a wrong path is reported now
        self._source: Any = baskets
        self._layout = Layout(column, user, item, time, encoding)
        self._most = Whole(1, MAX_NEIGHBOURS)("neighbours", neighbours)
        self._workers = None if workers is None else Whole(1, MAX_WORKERS)("workers", workers)
        self._vector_options: dict[str, Any] = {
            "vector_size": Whole(1, MAX_VECTOR_SIZE)("vector_size", vector_size),
            "epochs": None if epochs is None else Whole(1)("epochs", epochs),
            "min_count": Whole(0)("min_count", min_count),
            "seed": Whole(0)("seed", seed),
        }
        self._learnt: Learnt | None = None
        self._busy = threading.Lock()

    def __repr__(self) -> str:
        size = f"{len(self._learnt.vocabulary):,} items" if self._learnt else "not trained"
        return f"<Recommender: {size}>"

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._busy = threading.Lock()
        return twin

    @property
    def wv(self) -> KeyedVectors:
        """The vectors of the items."""
        return learnt_of(self).vectors.wv

    @property
    def options(self) -> dict[str, Any]:
        """The options that a saved recommender records, and the blend that training chose."""
        blend = asdict(self._learnt.blend) if self._learnt else {}
        return {"neighbours": self._most, **self._vector_options, **blend}

    @memory_errors("train", "Lower neighbours or vector_size, or raise min_count.")
    def train(self, *, progress: bool | None = None) -> Self:
        """Learn from the baskets. After an error the recommender is still untrained.

        The newest baskets are held back while the blend is chosen on them, and are then added.

        Args:
            progress: Whether to show bars; by default only on a terminal or in a notebook.

        Returns:
            The recommender itself.

        Raises:
            CorpusError: The baskets cannot be read, or none has two items.
            StateError: It is trained already.
        """
        with self._training():
            if self._learnt:
                raise StateError("This Recommender is trained. Call .update(baskets) to go on.")
            baskets = _tidy(self._read_source())
            if (rich := np.flatnonzero(baskets.contents.lengths > 1)).size == 0:
                raise CorpusError(
                    "No basket has two items, so there is nothing to learn. Give a list of items "
                    "for each basket, or a table with user= and item=."
                )
            n_held, rows = min(len(rich) // 10, _MOST_HELD_OUT), np.arange(len(baskets.contents))
            cut = rich[-n_held] if n_held >= _FEWEST_HELD_OUT else len(rows)
            older, newer = (
                Baskets(baskets.items, baskets.contents.take(part))
                for part in np.split(rows, [cut])
            )
            learnt = self._started(older, progress)
            if len(newer.contents):
                held_out, seed = learnt.known_part(newer), self._vector_options["seed"]
                parts = learnt.neighbours, learnt.directions
                blend = chosen_blend(*parts, held_out, seed, self._workers)
                learnt, _ = self._updated(replace(learnt, blend=blend), newer, progress)
            self._learnt, self._source = learnt.ready(), None
        return self

    @memory_errors("update", "Lower neighbours or vector_size, or raise min_count.")
    def update(
        self,
        baskets: Source,
        *,
        half_life: float | None = None,
        freeze: str | Iterable[Key] | None = None,
        user: Column | None = None,
        item: Column | None = None,
        time: Column | None = None,
        column: Column | None = None,
        encoding: str | None = None,
        progress: bool | None = None,
    ) -> Update:
        """Add new baskets, and report the new items. An error changes nothing.

        Args:
            baskets: The new baskets, in any form that the constructor takes.
            half_life: Lets old evidence fade, so that it counts half after this many updates.
            freeze: "old" keeps every item's vector as it is, and a list those of its items.
            user: The column that says whose basket a row belongs to. This and the other columns are
                by default those of the first table.
            item: The column with the item.
            time: The column with the time.
            column: The column with the whole basket, if each row holds one.
            encoding: The character encoding of files. By default it is that of the first source.
            progress: Whether to show a progress bar. By default one is shown on a terminal or in a
                notebook.

        Returns:
            The items that were added, and how far the known ones moved.

        Raises:
            NotTrainedError: The model has not been trained.
            CorpusError: The baskets cannot be read, or hold no item.
        """
        if half_life is not None:
            half_life = POSITIVE("half_life", half_life)
        layout = Layout(column, user, item, time, encoding or self._layout.encoding)
        with self._training():
            before = learnt_of(self)
            new = _tidy(spelt_like(before.vocabulary.keys, baskets_like(self, baskets, layout)))
            if not len(new.contents):
                raise CorpusError("There is no item in the new baskets. Check the source.")
            after, report = self._updated(before, new, progress, half_life, freeze)
            self._learnt = after.ready()
        return report

    def recommend(
        self,
        basket: Items,
        topn: int = 10,
        *,
        among: Items | None = None,
        exclude: Items | None = None,
    ) -> Recommendations:
        """Find the items that go best with a basket and are not in it.

        Unknown items are passed over. Where too few items have shared a basket with the known ones,
        best sellers fill the list, with a score of 0.

        Args:
            basket: Its items, in any order.
            topn: How many results to return.
            among: Recommend only these items, such as those in stock.
            exclude: Recommend none of these, such as those bought before.

        Returns:
            A list of (item, score) pairs, the best first.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        learnt = learnt_of(self)
        ids = np.array(numbers_of("basket", basket, learnt.vocabulary.index), np.int32)
        one = Dataset(ids, np.array([0, len(ids)], np.int64))
        return self._answers(learnt, one, topn, among, exclude)[0]

    def recommend_batch(
        self,
        baskets: Source,
        topn: int = 10,
        *,
        among: Items | None = None,
        exclude: Items | None = None,
    ) -> list[Recommendations]:
        """Run `recommend` for many baskets, on all threads.

        Args:
            baskets: A list of baskets, or any other form that the constructor takes.
            topn: How many items to return for each basket.
            among: Recommend only these items.
            exclude: Recommend none of these items.

        Returns:
            A list of (item, score) pairs for each basket.

        Raises:
            NotTrainedError: The model has not been trained.
            OptionError: `baskets` is a single basket.
        """
        learnt = learnt_of(self)
        index: dict[Any, int] = learnt.vocabulary.index
        listed = baskets if isinstance(baskets, list | tuple) and not files_of(baskets) else None
        first = listed[0] if listed else ()
        if listed and all(isinstance(each, str | Integral) and each in index for each in listed):
            raise OptionError("That is one basket. Call recommend, or put it in a list.")
        if listed is not None and not isinstance(first, str | Mapping):
            rows = [numbers_of("Each basket", basket, index) for basket in listed]
            offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
            known = Dataset(np.fromiter(chain.from_iterable(rows), np.int32), offsets)
        else:
            layout = Layout(encoding=self._layout.encoding)
            known = learnt.known_part(baskets_like(self, baskets, layout))
        return self._answers(learnt, known, topn, among, exclude)

    def save(self, path: PathLike) -> None:
        """Write the recommender to one file, which `wordkiln.load` opens.

        Args:
            path: The file to write.

        Raises:
            NotTrainedError: The model has not been trained.
            FileError: The file cannot be written.
        """
        contents = self._contents()
        saved_format(path, None, ("kiln",))
        write_kiln(path, "Recommender", *contents)

    def _answers(
        self, learnt: Learnt, baskets: Dataset, topn: int, among: Any, exclude: Any
    ) -> list[Recommendations]:
        keys, allowed = learnt.vocabulary.keys, _allowed(learnt.vocabulary, among, exclude)
        ids, scores, _ = learnt.ranking.answers(
            baskets, _TOPN("topn", topn), allowed, self._workers
        )
        return [
            [(keys[id], score) for id, score in zip(*row, strict=True) if id >= 0]
            for row in zip(ids.tolist(), scores.tolist(), strict=True)
        ]

    @contextmanager
    def _training(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise StateError("This model is training already. Wait until that call has returned.")
        try:
            yield
        finally:
            self._busy.release()

    def _read_source(self) -> Baskets:
        """A stream gives its baskets only once, so they are kept until training has succeeded."""
        if self._source is None:
            raise CorpusError("Reading these baskets failed earlier. Make a new Recommender.")
        if not isinstance(source := self._source, Baskets):
            self._source = None if isinstance(source, Iterator) else source
            self._source = source = read_baskets(source, self._layout, self._workers)
        return source

    def _started(self, baskets: Baskets, progress: bool | None) -> Learnt:
        sentences = Shuffled(baskets, self._vector_options["seed"])
        options = {"architecture": "skipgram", "workers": self._workers, **self._vector_options}
        learnt = Learnt(
            Word2Vec(sentences, **options).train(progress=progress), Neighbours(), Blend()
        )
        return self._counted(learnt, baskets, 1.0, progress)

    def _updated(
        self,
        learnt: Learnt,
        baskets: Baskets,
        progress: bool | None,
        half_life: float | None = None,
        freeze: str | Iterable[Key] | None = None,
    ) -> tuple[Learnt, Update]:
        vectors = copy.copy(learnt.vectors)
        sentences = Shuffled(baskets, self._vector_options["seed"])
        report = vectors.update(sentences, half_life=half_life, freeze=freeze, progress=progress)
        fade = 0.5 ** (1 / half_life) if half_life else 1.0
        return self._counted(replace(learnt, vectors=vectors), baskets, fade, progress), report

    def _counted(
        self, learnt: Learnt, baskets: Baskets, fade: float, progress: bool | None
    ) -> Learnt:
        known = baskets.contents.renumbered(learnt.vocabulary.indexes_of(baskets.items))
        sizes = len(learnt.vocabulary), self._most
        grown = learnt.neighbours.grown(known, *sizes, fade, self._workers, progress)
        return replace(learnt, neighbours=grown)

    def _contents(self) -> tuple[dict[str, Any], Arrays]:
        """The file of the vectors' model, with the rest added. So it opens as vectors too."""
        learnt = learnt_of(self)
        metadata, arrays = state_of(learnt.vectors).contents()
        metadata["recommender"] = {
            "options": {"neighbours": self._most, **self._vector_options, **asdict(self._layout)},
            "blend": asdict(learnt.blend),
        }
        return metadata, arrays | learnt.neighbours.to_arrays()

    def _rebuilding_call(self) -> Call:
        if self._learnt:
            metadata, arrays = self._contents()
            metadata["unsaved"] = {"options": {"workers": self._workers}}
            return loader_call("Recommender", metadata, arrays)
        options = {**self.options, "workers": self._workers}
        if isinstance(self._source, Baskets | Iterator):
            baskets = self._read_source()
            lists = [[baskets.items[id] for id in ids.tolist()] for ids in baskets.contents]
            return partial(Recommender, lists, **options)
        return partial(Recommender, self._source, **options, **asdict(self._layout))


def _tidy(baskets: Baskets) -> Baskets:
    return Baskets(baskets.items, distinct(in_runs(baskets.contents)))


def _allowed(vocabulary: Vocabulary, among: Any, exclude: Any) -> Allowed | None:
    if among is None and exclude is None:
        return None
    allowed = np.full(len(vocabulary), among is None, np.uint8)
    if among is not None:
        allowed[numbers_of("among", among, vocabulary.index)] = 1
    if exclude is not None:
        allowed[numbers_of("exclude", exclude, vocabulary.index)] = 0
    return allowed


def learnt_of(recommender: Recommender) -> Learnt:
    if recommender._learnt is None:
        raise NotTrainedError("This Recommender is not trained. Call .train().")
    return recommender._learnt


def baskets_like(recommender: Recommender, source: Source, layout: Layout) -> Baskets:
    """If `layout` names no column, a table with the columns of the first one is read like that."""
    return read_baskets(source, layout, recommender._workers, recommender._layout)


def recommender_from_file(file: KilnFile) -> Recommender:
    vectors = model_from_file(Word2Vec, replace(file, kind="Word2Vec"))
    with file.interpreting():
        entry = file.metadata["recommender"]
        recommender = Recommender((), **entry["options"], workers=vectors.workers)
        neighbours = Neighbours.from_file(file, len(state_of(vectors).vocabulary))
        recommender._learnt = Learnt(vectors, neighbours, Blend(**entry["blend"]))
    return recommender

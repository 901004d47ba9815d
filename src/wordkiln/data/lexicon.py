"""From texts to ids, against a vocabulary that no longer grows: for embed, predict and infer."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import text as native
from wordkiln.data.dataset import Dataset, Offsets
from wordkiln.data.encoding.ids import Ids
from wordkiln.data.phrases import phrase_table, spelling
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text
from wordkiln.data.tokenizers import BY_CHUNK, NAMED, cased_words, chunk_rules
from wordkiln.errors import FormatError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.runtime.threads import Pool

Task = TypeVar("Task")
Result = TypeVar("Result")

REMEMBERED_BYTES = 1 << 25  # by one reader

_KEYS_AT_ONCE = 1 << 14


class Packed(NamedTuple):
    """Texts as Arrow holds them: valid UTF-8, from each offset to the next."""

    data: NDArray[np.uint8] | bytes
    offsets: Offsets


@dataclass(slots=True)
class Reader:
    """What one thread has learnt of the chunks and the unknown words that it has met."""

    encoder: native.Encoder
    model_cache: Any = None  # what a model has worked out for those words


class Lexicon:
    """A model's keys, with the way that its text was cut. Threads can share it.

    >>> Lexicon(["fox", "red"]).encode(["A red fox!"])[0].tolist()
    [1, 0]
    """

    def __init__(
        self,
        keys: Sequence[Key],
        pipeline: Pipeline | None = None,
        index: Collection[Key] | None = None,
    ) -> None:
        """`index` is a set or a dict of the keys, if the caller has one."""
        self._keys, self._pipeline = keys, pipeline or Pipeline()
        self._unjoined, self._given_index = Pipeline(self._pipeline.tokenizer), index
        self._known, self._idle = native.Table(), list[Reader]()
        self._add(keys)
        if len(self._known) < len(keys):
            raise FormatError("The model is damaged: a key occurs twice.")
        # Words that are no keys, but are in a phrase or are one, get ids after the keys'.
        self._passes = []
        for phrases in self._pipeline.phrases:
            ids = iter(self._add([word for phrase in phrases for word in phrase]).tolist())
            table = phrase_table([tuple(next(ids) for _ in phrase) for phrase in phrases])
            self._passes.append((*table, self._add([spelling(*phrase) for phrase in phrases])))
        tokenizer = self._pipeline.tokenizer
        self._static = tokenizer if isinstance(tokenizer, StaticTokenizer) else None
        self._ignored = -1
        if self._static and self._static.unknown_id >= 0:
            self._ignored = int(self._add([self._static.keys[self._static.unknown_id]])[0])
        self._most_characters = (self._static and self._static.most_characters) or 0
        self._rules = self._chunk_rules()

    @property
    def other_words(self) -> list[Key]:
        """The words whose ids follow the keys'. Any higher id is known only to a reader."""
        return self._known.keys(range(len(self._keys), len(self._known)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self._keys, self._pipeline)

    def encode(self, texts: Sequence[Text]) -> Dataset:
        """The position among the keys of each token. Tokens that are no keys are left out."""
        return self.dataset(self.marked(texts), len(texts), len(self._keys))

    def marked(self, texts: Sequence[Text]) -> Ids:
        """The ids with -1 after each text. A token that is no key has some id past the keys."""
        reader = self.borrow()
        ids = np.frombuffer(self.ids(reader, texts), np.int32)
        self.give_back(reader)
        return ids

    def imap(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], workers: int | None
    ) -> Iterator[Result]:
        """As `Pool.imap`, for a function that uses this lexicon.

        Python's tokenizers get no threads: they hold the GIL, and may not be safe for them.
        """
        if not (self._rules or self._static) or (isinstance(tasks, list) and len(tasks) < 2):
            yield from map(function, tasks)
            return
        with Pool(workers) as pool:
            yield from pool.imap(function, tasks)

    # For models that also use the words that are no keys

    def borrow(self) -> Reader:
        """A reader for this thread alone. After an error it must not be given back."""
        try:
            return self._idle.pop()
        except IndexError:
            rules = self._rules or {"rule": "as it is"}
            return Reader(native.Encoder(native.Table(), self._known, self._cut_chunks, **rules))

    def give_back(self, reader: Reader) -> None:
        if reader.encoder.n_bytes <= REMEMBERED_BYTES:
            self._idle.append(reader)

    def ids(self, reader: Reader, texts: Sequence[Text] | Packed) -> bytearray:
        """An int32 for each token, known or not, and -1 after each text."""
        encoder, ids = reader.encoder, None
        if isinstance(texts, Packed):
            if self._rules and not self._static:
                ids = encoder.encode_packed(*texts)
            else:
                data, bounds = bytes(texts.data), pairwise(texts.offsets.tolist())
                return self.ids(reader, [data[start:end].decode() for start, end in bounds])
        elif self._rules:
            ids = encoder.encode(texts, self._most_characters)
        if ids is None:
            try:
                ids = encoder.encode_tokens(self._tokens(texts))
            except native.BadToken as error:
                raise OptionTypeError(
                    f"A token must be a string or an integer, not {error.args[1]!r:.80}."
                ) from None
        for phrases, connectors, joined in self._passes:
            words = np.frombuffer(ids, np.int32)
            ids = bytearray(phrases.join_pairs(joined, words, 0, len(words), connectors)[0].data)
        return ids

    def words(self, reader: Reader, ids: Iterable[int]) -> list[Key]:
        """The token that each id stands for."""
        known, others, size = self._known.keys, reader.encoder.types.keys, len(self._known)
        return [(known([id]) if id < size else others([id - size]))[0] for id in ids]

    def dataset(self, ids: Ids, n_texts: int, n_kept: int) -> Dataset:
        """What `ids` gave, without the ids from `n_kept` on, and as short as the model wants."""
        most_tokens = (self._static and self._static.max_length) or len(ids)
        ignored = self._ignored if self._ignored < len(self._keys) else -1
        return Dataset(*native.rows_of(ids, n_texts, n_kept, ignored, most_tokens))

    @cached_property
    def _index(self) -> Collection[Key]:
        return self._given_index or frozenset(self._keys)

    def _add(self, words: Sequence[Key]) -> Ids:
        batch, ids = native.Batch(2**62), np.empty(len(words), np.int32)
        for start in range(0, len(words), _KEYS_AT_ONCE):
            batch.add(list(words[start : start + _KEYS_AT_ONCE]), 0)
            ids[start : start + _KEYS_AT_ONCE] = self._known.take(batch)
        return ids

    def _chunk_rules(self) -> dict[str, Any] | None:
        """How the encoder is to cut strings, or None if only Python can."""
        tokenizer = self._pipeline.tokenizer
        if self._static:
            return _bert_rules(self._static) if self._static.keys == self._keys else None
        return chunk_rules(tokenizer) if tokenizer in (*BY_CHUNK, cased_words) else None

    def _cut_chunks(self, chunks: list[str]) -> Iterable[list[Any]]:
        if static := self._static:
            return (list(map(static.keys.__getitem__, ids)) for ids in static.ids(chunks))
        if isinstance(name := self._pipeline.tokenizer, str):
            return map(NAMED[name], chunks)
        return (self._unjoined.tokenize(chunk, self._index) for chunk in chunks)

    def _tokens(self, texts: Any) -> Iterable[list[Any]]:
        if self._static and {*map(type, texts)} == {str}:  # its library is fastest on many at once
            return self._cut_chunks([text[: self._most_characters or None] for text in texts])
        return (self._unjoined.tokenize(text, self._index) for text in texts)


def _bert_rules(tokenizer: StaticTokenizer) -> dict[str, Any] | None:
    """How C is to cut ASCII as this tokenizer does, or None if it is not BERT's."""
    settings = tokenizer.settings
    model, normalizer = settings["model"], settings.get("normalizer") or {}
    added = [token["content"] for token in settings.get("added_tokens", ())]
    is_bert = (
        (model.get("type"), model.get("continuing_subword_prefix")) == ("WordPiece", "##")
        and (normalizer.get("type"), normalizer.get("clean_text")) == ("BertNormalizer", True)
        and settings.get("pre_tokenizer") == {"type": "BertPreTokenizer"}
        and all(token.isascii() and token.split() == [token] for token in added)
    )
    if not is_bert:
        return None
    starts = "".join(token[0] + token[0].swapcase() for token in added)
    return {
        "rule": "wordpiece",
        "lower_case": normalizer["lowercase"],
        "longest_word": min(model["max_input_chars_per_word"], 10_000),
        "special": bytes([*range(32), 127]) + starts.encode(),
    }

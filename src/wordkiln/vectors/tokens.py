"""From texts to the ids of their tokens, for `embed`.

A key's id is its row, and -1 ends a text. Any other word has a higher id: `UNKNOWN`, or one of its
own where its spelling matters, for a phrase or for its n-grams.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from wordkiln._native import embed as native
from wordkiln.data.phrases import phrase_table, spelling
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Text
from wordkiln.formats.keys import Key
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.vectors.checks import key_list
from wordkiln.vectors.table import Table

Ids = NDArray[np.int32]

UNKNOWN = native.UNKNOWN

_FEWEST_CHARACTERS, _FEW_KEYS = 2000, 100_000
_MOST_REMEMBERED_BYTES = 1 << 25  # by one reader
_CONTROLS = bytes([*range(32), 127])


def _wordpiece_options(settings: dict[str, Any]) -> dict[str, Any] | None:
    """How C is to cut ASCII as this tokenizer does, or None if it is not BERT's."""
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
        "lower_case": normalizer["lowercase"],
        "longest_word": min(model["max_input_chars_per_word"], 1000),
        "special": _CONTROLS + starts.encode(),
    }


class Lexicon:
    """A table's keys, tokenizer and phrases, in the form that C reads."""

    def __init__(self, table: Table) -> None:
        pipeline, self.index = table.pipeline or Pipeline(), table.index
        self.words: dict[Key, int] = {}  # those that are no keys, but are in a phrase or are one
        self.idle_readers: list[TokenReader] = []
        self.passes = []
        for phrases in pipeline.phrases:
            parts = [tuple(map(self._added, phrase)) for phrase in phrases]
            joined = np.array([self._added(spelling(*phrase)) for phrase in phrases], np.int32)
            self.passes.append((*phrase_table(parts), joined))
        name: Any = pipeline.tokenizer
        options: dict[str, Any] = {"spell_unknown": table.ngrams is not None}
        #: Whether a static model's tokenizer gives our ids, as it does unless keys were left out.
        self.has_ids = isinstance(name, StaticTokenizer) and name.keys == table.keys
        if self.has_ids and (bert := _wordpiece_options(name.settings)):
            name, options = "wordpiece", bert
        self.native = None
        if name in ("words", "whitespace", "wordpiece"):
            # An integer is no token of a string, and UTF-8 never has the byte 255.
            spelt = [
                key.encode("utf-8", "surrogatepass") if isinstance(key, str) else b"\xff%d" % key
                for key in chain(table.keys, self.words)
            ]
            self.native = native.Lexicon(spelt, str(name), **options)

    def _added(self, word: Key) -> int:
        if word in self.index:
            return self.index[word]
        return self.words.setdefault(word, len(self.index) + len(self.words))


_lexicons: WeakKeyDictionary[Table, Lexicon] = WeakKeyDictionary()


def lexicon_for(table: Table, texts: Sequence[Text], characters: int) -> Lexicon | None:
    """None where Python is to cut these texts: a few do not repay making a large lexicon."""
    if (lexicon := _lexicons.get(table)) is None:
        repays = characters >= _FEWEST_CHARACTERS or len(table.keys) <= _FEW_KEYS
        if repays and any(isinstance(text, str) for text in texts):
            lexicon = _lexicons[table] = Lexicon(table)
    return lexicon


@contextmanager
def token_reader(table: Table, lexicon: Lexicon | None) -> Iterator["TokenReader"]:
    """A reader for this thread alone. It is kept for later, with the chunks that it has cut."""
    try:
        reader = (lexicon.idle_readers if lexicon else []).pop()
    except IndexError:
        reader = TokenReader(table, lexicon)
    yield reader
    if lexicon and reader.n_bytes <= _MOST_REMEMBERED_BYTES:
        lexicon.idle_readers.append(reader)


class TokenReader:
    """`others[i]` is the word of the id `len(table.keys) + i`."""

    def __init__(self, table: Table, lexicon: Lexicon | None) -> None:
        # Not the table itself, or its lexicon would keep it alive.
        self._index, self._has_ngrams = table.index, table.ngrams is not None
        self._pipeline, self._lexicon = table.pipeline or Pipeline(), lexicon
        self._other_ids = dict(lexicon.words) if lexicon else {}
        self.others = list(self._other_ids)
        self._cutter = native.Cutter(lexicon.native) if lexicon and lexicon.native else None

    @property
    def n_bytes(self) -> int:
        added = len(self.others) - (len(self._lexicon.words) if self._lexicon else 0)
        return 150 * added + (self._cutter.n_bytes if self._cutter else 0)

    def ids(self, texts: list[Any]) -> Ids:
        if self._lexicon and (ids := self._ids_of_strings(self._lexicon, texts)) is not None:
            return ids
        return _joined(self._ids_of(self._pipeline.tokenize(text)) for text in texts)

    def _ids_of_strings(self, lexicon: Lexicon, texts: list[Any]) -> Ids | None:
        """None unless the texts are all strings, and can be cut without Python's tokens."""
        cutter, tokenizer = self._cutter, self._pipeline.tokenizer
        if lexicon.has_ids and isinstance(tokenizer, StaticTokenizer):
            most = tokenizer.most_characters or sys.maxsize
            if cutter:
                return cutter.cut(texts, tokenizer.ids, most)
            if all(isinstance(text, str) for text in texts):
                return _joined(tokenizer.ids([text[:most] for text in texts]))
        if cutter is None or (ids := cutter.cut(texts, self._cut_chunks, sys.maxsize)) is None:
            return None
        for phrases, connectors, joined in lexicon.passes:
            ids = phrases.join_pairs(joined, ids, 0, len(ids), connectors)[0]
        return ids

    def _cut_chunks(self, chunks: list[str]) -> list[list[int]]:
        tokenize = Pipeline(self._pipeline.tokenizer).tokenize  # phrases are joined later
        return [self._ids_of(tokenize(chunk)) for chunk in chunks]

    def _ids_of(self, tokens: list[Key]) -> list[int]:
        if not {str, int}.issuperset(map(type, tokens)):
            tokens = key_list("A text", tokens)
        ids = list(map(self._index.get, tokens, repeat(UNKNOWN)))
        if (self._has_ngrams or self.others) and UNKNOWN in ids:
            return [
                self._other(t) if id == UNKNOWN else id for t, id in zip(tokens, ids, strict=True)
            ]
        return ids

    def _other(self, word: Key) -> int:
        if self._has_ngrams and word not in self._other_ids:
            self._other_ids[word] = len(self._index) + len(self.others)
            self.others.append(word)
        return self._other_ids.get(word, UNKNOWN)


def _joined(texts: Iterable[list[int]]) -> Ids:
    ids: list[int] = []
    for text in texts:
        ids += text
        ids.append(-1)
    return np.array(ids, np.int32)

"""How a corpus's text became tokens. A model keeps it, to treat later text in the same way."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from wordkiln.data.phrases import LONGEST, MOST_PASSES, Pairs, connectors_in, join_tokens
from wordkiln.data.tokenizers import NAMED, Tokenizer, cased_words, function_of, token_list
from wordkiln.errors import OptionTypeError, StateError
from wordkiln.formats.keys import Key, pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile
from wordkiln.formats.model2vec import StaticTokenizer
from wordkiln.io.pickling import can_pickle

_RESPELLING = ("words", "chinese", "japanese")  # the tokenizers that change what they keep


def lost_tokenizer(text: str) -> NoReturn:
    """Stands in for a function that could not be saved."""
    raise StateError(
        "The training text was cut by a tokenizer function, which could not be saved. "
        "Give it back with wordkiln.load(path, tokenizer=that_function), or give lists of tokens "
        "in place of strings."
    )


@dataclass(frozen=True)
class Pipeline:
    tokenizer: Tokenizer = "words"
    phrases: tuple[Pairs, ...] = field(default=(), repr=False, hash=False)  # one for each pass

    def tokenize(self, text: str | Sequence[Key], known: Container[Key] | None = None) -> list[Key]:
        """The tokens of a string, or the given tokens, with their phrases joined.

        A given token that is not among a model's `known` keys is written as the tokenizer would
        have written it, so that "The" finds "the" in a list as it does in a string.
        """
        if isinstance(text, str):
            tokens = token_list(function_of(self.tokenizer)(text))
        elif isinstance(text, bytes) or not hasattr(text, "__iter__"):
            raise OptionTypeError(f"A text is a string or a list of tokens, not {text!r:.60}.")
        else:
            tokens = text.tolist() if isinstance(text, np.ndarray) else list(text)
        if known is not None and (self.tokenizer is cased_words or not isinstance(text, str)):
            tokens = self._respelt(tokens, known)
        for pairs, connectors in self._passes:
            tokens = join_tokens(tokens, pairs, connectors)
        return tokens

    def _respelt(self, tokens: list[Key], known: Container[Key]) -> list[Key]:
        tokenizer = "words" if self.tokenizer is cased_words else self.tokenizer
        if tokenizer not in _RESPELLING and not isinstance(tokenizer, StaticTokenizer):
            return tokens
        cut, respelt = function_of(tokenizer), list[Key]()
        for token in tokens:
            if isinstance(token, str) and token not in known:
                respelt += cut(token)
            else:
                respelt.append(token)
        return respelt

    @cached_property
    def _passes(self) -> list[tuple[Pairs, set[Key]]]:
        return [(pairs, connectors_in(pairs)) for pairs in self.phrases]

    def __reduce__(self) -> tuple[Any, ...]:
        # A lambda must not keep a trained model from being pickled.
        tokenizer = self.tokenizer if can_pickle(self.tokenizer) else lost_tokenizer
        return Pipeline, (tokenizer, self.phrases)

    def __deepcopy__(self, memo: object) -> Pipeline:
        return self

    def to_file(self) -> tuple[dict[str, Any], Arrays]:
        """What goes under "pipeline" in a file's metadata, and the arrays that go with it."""
        arrays: Arrays = {}
        for number, pairs in enumerate(self.phrases):
            arrays |= pack_keys([word for pair in pairs for word in pair], f"phrases.{number}")
            arrays[f"phrases.{number}.scores"] = np.array(list(pairs.values()), np.float64)
            if connectors_in(pairs):
                arrays[f"phrases.{number}.n_words"] = np.array(list(map(len, pairs)), np.uint8)
        name = self.tokenizer if isinstance(self.tokenizer, str) else None
        return {"tokenizer": name, "phrase_passes": len(self.phrases)}, arrays

    def contents(self) -> tuple[dict[str, Any], Arrays]:
        """As `to_file`, but all of a file's entries, so also that of a static model's tokenizer."""
        entry, arrays = self.to_file()
        if not isinstance(self.tokenizer, StaticTokenizer):
            return {"pipeline": entry}, arrays
        static, more = self.tokenizer.to_file()
        return {"pipeline": entry, "static_tokenizer": static}, arrays | more

    @classmethod
    def from_file(cls, file: KilnFile) -> Pipeline | None:
        file = replace(file, tokenizer=file.tokenizer or StaticTokenizer.from_file(file))
        if (entry := file.metadata.get("pipeline")) is None:
            return cls(file.tokenizer) if file.tokenizer else None
        with file.interpreting():
            name, passes = entry["tokenizer"], entry["phrase_passes"]
            if name not in (None, *NAMED) or passes not in range(MOST_PASSES + 1):
                raise file.damaged("its tokenizer or its phrases are unknown")
            phrases = []
            for number in range(passes):
                words = unpack_keys(file, f"phrases.{number}")
                scores = file.array(f"phrases.{number}.scores", np.float64, None).tolist()
                lengths = [2] * len(scores)
                if f"phrases.{number}.n_words" in file.arrays:
                    lengths = file.array(f"phrases.{number}.n_words", np.uint8, None).tolist()
                if sum(lengths) != len(words) or not all(2 <= n <= LONGEST for n in lengths):
                    raise file.damaged("its phrases do not match their words")
                rest = iter(words)
                pairs = [tuple(islice(rest, length)) for length in lengths]
                phrases.append(dict(zip(pairs, scores, strict=True)))
        return cls(file.tokenizer or name or lost_tokenizer, tuple(phrases))

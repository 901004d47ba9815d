"""The named tokenizers.

Those of `BY_CHUNK` let no token cross a space, and do not look across one. So text is first cut at
spaces in C, and they run once for each distinct chunk. The others get whole texts.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from functools import cache
from typing import Any, cast
from unicodedata import is_normalized, normalize

from wordkiln.errors import OptionTypeError, import_extra
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import OneOf

Tokenizer = str | Callable[[str], Iterable[Key]]

# Soft hyphens, direction marks, word joiners and variation selectors are not part of a spelling.
INVISIBLE = (
    "[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0100-\U000e01ef]"
)
WORD = r"""(?x)
    [\p{L}\p{N}] [\p{L}\p{N}\p{M}]*+
    (?:
        (?: ['\u05f3\u05f4] (?=\p{L})       # don't, l'eau, Hebrew abbreviations
          | _++ | [\u200c\u200d]++          # new_york; joiners of Persian and Indic scripts
          | (?<=\d) [.,] (?=\d)             # 3.14 and 1,000
          | (?<=l) \u00b7 (?=l)             # Catalan
        )
        [\p{L}\p{N}\p{M}]++
    )*+
"""
_PUNCTUATION = ".,;:!?()[]\"'«»“”„—–-"


# Han, kana and their marks for length and repetition. MeCab fails on a very long run.
_CJK_RUN = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー〆][\p{Han}\p{Hiragana}\p{Katakana}ー〆\p{M}]{0,4095}"
)


@cache
def _compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)


def words(text: str) -> list[str]:
    """Lower-cased runs of letters, digits and combining marks, in NFC."""
    # Most chunks of a text are one word of letters, and this is ten times as fast for them.
    word = text.strip(_PUNCTUATION)
    if (lower := word.lower()).isalnum() and is_normalized("NFC", word + " " + lower):
        return [lower]
    find_words: Callable[[str], list[str]] = _compiled(WORD).findall
    if text.isascii():
        return find_words(text.lower())
    text = normalize("NFC", _compiled(INVISIBLE).sub("", text))
    # str.lower would leave the dot of İ behind as a combining mark.
    text = text.replace("İ", "i").replace("’", "'").lower()
    return find_words(normalize("NFC", text))


def cased_words(text: str) -> list[str]:
    """As `words`, but with their capitals."""
    text = normalize("NFC", _compiled(INVISIBLE).sub("", text)).replace("’", "'")
    return list(_compiled(WORD).findall(text))


def fasttext(text: str) -> list[str]:
    """What lies between ASCII whitespace and NUL, which is all that fastText cuts at."""
    return re.findall(r"[^\0\t-\r ]+", text)


def characters(text: str) -> list[str]:
    """Each character but whitespace, with its combining marks, in NFC."""
    text = normalize("NFC", _compiled(INVISIBLE).sub("", text))
    return list(_compiled(r"(?!\s)\X").findall(text))


@cache
def _jieba() -> Callable[[str], str]:
    # Our own instance: words that a program adds to the shared one would not be saved with a model.
    cut = import_extra("rjieba", "chinese").Jieba().cut
    return lambda run: " ".join(cut(run))


@cache
def _mecab() -> Callable[[str], str]:
    # The dictionary is named, since fugashi would prefer any other that is installed.
    fugashi = import_extra("fugashi", "japanese")
    folder = import_extra("unidic_lite", "japanese").DICDIR
    tagger = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    return cast(Callable[[str], str], tagger.parse)


def _segmented(text: str, segment: Callable[[str], str]) -> list[str]:
    """As `words`, once `segment` has put spaces into each run of Chinese or Japanese letters."""
    text = normalize("NFKC", _compiled(INVISIBLE).sub("", text))  # one width for each letter
    return words(_compiled(_CJK_RUN).sub(lambda run: f" {segment(run[0])} ", text))


def chinese(text: str) -> list[str]:
    return _segmented(text, _jieba())


def japanese(text: str) -> list[str]:
    return _segmented(text, _mecab())


NAMED: dict[str, Callable[[str], list[str]]] = {
    "words": words,
    "whitespace": str.split,
    "fasttext": fasttext,
    "characters": characters,
    "chinese": chinese,
    "japanese": japanese,
}
BY_CHUNK = ("words", "whitespace", "fasttext")


def chunk_rules(tokenizer: Tokenizer) -> dict[str, Any]:
    """The options with which the native `Encoder` cuts most chunks as this tokenizer does."""
    if tokenizer == "fasttext":
        return {"rule": "as it is", "separators": b"\0\v\f"}
    if tokenizer == "whitespace":  # any space of Unicode starts with one of the special bytes
        separators = b"\v\f\x1c\x1d\x1e\x1f"
        return {"rule": "as it is", "separators": separators, "special": b"\xc2\xe1\xe2\xe3"}
    capitals = bytes(range(ord("A"), ord("Z") + 1))
    return {"rule": "words", "special": capitals if tokenizer is cased_words else b""}


def checked_tokenizer(tokenizer: object) -> Tokenizer:
    if callable(tokenizer):
        return tokenizer
    if not isinstance(tokenizer, str):
        raise OptionTypeError(
            f'tokenizer must be a name such as "words", or a function, not {tokenizer!r}.'
        )
    return OneOf(*NAMED)("tokenizer", tokenizer)


def token_list(returned: object) -> list[Key]:
    """What a user's tokenizer returned, as a list. A string would be taken letter by letter."""
    if type(returned) is list:
        return returned
    if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
        raise OptionTypeError(f"tokenizer must return a list of tokens, not {returned!r:.60}.")
    return list(returned)


def function_of(tokenizer: Tokenizer) -> Callable[[str], Iterable[Key]]:
    return NAMED[tokenizer] if isinstance(tokenizer, str) else tokenizer

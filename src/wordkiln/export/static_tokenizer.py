"""Our tokenizer and phrases, as a tokenizer.json of Hugging Face's `tokenizers`.

Its patterns are Oniguruma's: \\G is where the last match ended, and a match starts anew at \\K.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from wordkiln.data.phrases import Pairs, connectors_in
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.tokenizers import INVISIBLE, WORD, cased_words
from wordkiln.errors import FormatError
from wordkiln.formats.model2vec import StaticTokenizer

Json = dict[str, Any]

# Their Lowercase goes letter by letter, while ours knows the sigma that ends a word.
_FINAL_SIGMA = (
    r"(?=\p{Cased})\P{Case_Ignorable}\p{Case_Ignorable}*+\KΣ(?!\p{Case_Ignorable}*+\p{Cased})"
)
_SPACE = r"\s\x1c-\x1f"  # str.split also cuts at those four
_BRANCHING_LETTERS = 4


def tokenizer_json(keys: list[str], pipeline: Pipeline) -> Json:
    """A word-level model would make a token of an unknown word, which would count in the mean.

    So this is a BPE model without merges, whose every token is a space and a whole word: an unknown
    word falls apart into letters, which are not tokens, and is dropped.
    """
    if isinstance(own := pipeline.tokenizer, StaticTokenizer) and own.keys == keys:
        return own.settings
    if own not in ("words", "whitespace", cased_words):
        which = "this" if callable(own) else f'the "{own}"'
        raise FormatError(
            f"A static model's folder cannot hold {which} tokenizer, so it would misread texts. To "
            'give it " ".join(tokens) instead, load the vectors with tokenizer="whitespace".'
        )
    token, gap, steps = f"[^{_SPACE}]++", f"[{_SPACE}]+", []
    if own != "whitespace":
        token, gap = WORD, r"[^\p{L}\p{N}]+"
        steps = [_replace(INVISIBLE, ""), {"type": "NFC"}, _replace("’", "'")]
    if own == "words":
        steps += _replace("İ", "i"), _replace(_FINAL_SIGMA, "ς")
        steps += {"type": "Lowercase"}, {"type": "NFC"}
    steps.append(_replace(rf"\G(?:{token})?+\K{gap}", " "))  # leaves one space between tokens
    steps += (step for pairs in pipeline.phrases if pairs for step in _joining(pairs))
    # Metaspace would add the spaces too, but tokenizers 1.0 refuses it after a Split.
    steps.append({"type": "Prepend", "prepend": " "})
    split = {"type": "Split", "pattern": {"Regex": " [^ ]+"}, "behavior": "Removed", "invert": True}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": split,
        "model": {
            "type": "BPE",
            "unk_token": None,
            "ignore_merges": True,
            "merges": [],
            "vocab": {f" {key}": row for row, key in enumerate(keys)},
        },
    }


def _replace(pattern: str, replacement: str) -> Json:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": replacement}


def _joining(pairs: Pairs) -> list[Json]:
    """Puts "_" for the spaces within each phrase. Of two that overlap, the left one is joined."""
    followers = defaultdict(list)
    for first, *rest in pairs:
        followers[str(first)].append((" ".join(map(str, rest)), ""))
    first_word = _any_of(
        (word, f"(?= {_any_of(rest)}(?![^ ]))") for word, rest in followers.items()
    )
    connectors = [(word, "") for word in sorted(map(str, connectors_in(pairs)))]
    connector = _any_of(connectors) if connectors else "(?!)"
    # After a phrase's first space, the rest of that phrase is passed over.
    first_space = rf"\G(?:\A ?+|(?:{connector} )*+[^ ]++ )(?:[^ ]++ )*?{first_word}\K "
    if not connectors:
        return [_replace(first_space, "_")]
    # A tab, which is in no token, marks that space until those after the connectors are found.
    later_space = rf"(?:\t|\G(?!\A)){connector}\K "
    return [_replace(first_space, "\t"), _replace(later_space, "_"), _replace(r"\t", "_")]


def _any_of(choices: Iterable[tuple[str, str]], depth: int = _BRANCHING_LETTERS) -> str:
    """Matches any (word, then a pattern). It branches by letter, so as not to try every word."""
    whole, by_letter = [], defaultdict(list)
    for word, then in choices:
        if word and depth:
            by_letter[word[0]].append((word[1:], then))
        else:
            whole.append(_literal(word) + then)
    options = whole + [_literal(c) + _any_of(rest, depth - 1) for c, rest in by_letter.items()]
    return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"


def _literal(text: str) -> str:
    return "".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in text)

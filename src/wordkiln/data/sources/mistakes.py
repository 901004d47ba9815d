"""Sources that are evidently not what their user meant."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.tokenizers import words
from wordkiln.errors import CorpusError, warn
from wordkiln.formats.keys import Key
from wordkiln.io.records import no_such_column
from wordkiln.io.tables import evident_header

FLAT_LIST = (
    "The corpus is one flat list of {0}, so each would be a sentence by itself. "
    "Give a list of sentences; for a single one, write [{0}]."
)
_ITEMS_TO_INSPECT = 1000
# How Python, JSON and NumPy write a list of strings or of integers.
_SAVED_LIST = re.compile(r"""(?s)[\[(]\s*(u?(['"]).*['"],?\s*[\])]|\d+[,\s][-\d,\s]*\])""")
_FILE_NAME = re.compile(r"(?i)(\S+|[^\n]*[/\\][^/\\\n]*)\.(txt|md|[ct]sv|jsonl?|gz|bz2|xz|zst)")
# More characters in a row than a word has, in Chinese or Japanese; in Thai, Lao, Khmer or Burmese.
_RUN_ON = (
    "[\u3041-\u309f\u3400-\u9fff][\u3005\u3041-\u30ff\u3400-\u9fff]{7}"
    "|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}"
)


def refuse_near_misses(items: Iterable[Any], cut_at_spaces: bool) -> None:
    """`items` are all of a corpus, or its first thousand or so. They may be read twice."""
    head = list(islice(items, _ITEMS_TO_INSPECT))
    if head and all(isinstance(item, int | np.integer) for item in head):
        raise CorpusError(FLAT_LIST.format("ids"))
    if not head or not all(isinstance(item, str) and len(item) < 4096 for item in head):
        return
    if all(_is_file_name(item) for item in head[:20]):
        raise CorpusError(
            f"The corpus is a list of file names, such as {head[0]!r}, but strings in a list are "
            "taken as text. Give Paths: [Path(name) for name in names]."
        )
    if cut_at_spaces and len(head) > 1 and all(_has_no_space(item) for item in items):
        single = sum(len(words(item)) <= 1 and not re.search(_RUN_ON, item) for item in head)
        if single >= 0.8 * len(head) and any(map(str.strip, head)):
            raise CorpusError(FLAT_LIST.format("words"))


def inspected(items: Iterator[Any], cut_at_spaces: bool) -> Iterator[Any]:
    """The items. A list was checked for near misses at the start; this does it at the end."""
    head: list[Any] = []
    for item in items:
        yield item
        if not isinstance(item, str) or len(item) > 4096 or len(item.split(None, 3)) > 3:
            yield from items
            return
        if len(head) < _ITEMS_TO_INSPECT:
            head.append(item)
        elif " " in item.strip():
            head[-1] = item
    refuse_near_misses(head, cut_at_spaces)


def _has_no_space(item: object) -> bool:
    return isinstance(item, str) and len(item.split(None, 1)) <= 1


def _is_file_name(text: str) -> bool:
    if "://" in text:
        return False
    is_folder = "/" in text.strip("/") or text.endswith("/")
    return bool(
        os.path.isfile(text)
        or (is_folder and os.path.isdir(text))
        or (len(text) < 300 and text.count(" ") < 3 and _FILE_NAME.fullmatch(text))
    )


def refuse_table(name: str, head: list[str]) -> None:
    """`head` has the first lines of a file whose name does not say that it is a table."""
    filled = [line for line in head if line.strip()]
    names = evident_header(filled)
    is_array = re.match(r'\s*\[\s*\{\s*"', start := "".join(filled))
    if is_array or (filled and all(re.match(r'\s*\{\s*"', line) for line in filled)):
        names = list(dict.fromkeys(re.findall(r'[{,]\s*"([^"]{1,60})"\s*:', start[:10_000])))
    if names:
        raise no_such_column(name, None, names)


def warn_of_saved_lists(texts: Iterable[str]) -> None:
    filled = [text for text in map(str.strip, texts) if text not in ("", "[]")]
    saved = [text for text in filled if _SAVED_LIST.fullmatch(text)]
    if 2 * len(saved) <= len(filled):
        return
    found = f"The texts look like lists of tokens that were saved as strings: {saved[0][:40]}... "
    advice = (
        "Turn each into a list with ast.literal_eval, or read them with "
        "Corpus(..., tokenizer=ast.literal_eval)."
    )
    tokens = (token for text in saved for _, token in re.findall(r"""(['"])(.*?)\1""", text))
    if any(len(token.split()) > 1 for token in tokens):
        raise CorpusError(f"{found}Cutting them would break up tokens that have spaces. {advice}")
    warn(f"{found}They are cut as ordinary text. {advice}")


def missing_spaces(types: Sequence[Key], counts: NDArray[np.int64], share: float) -> str | None:
    """A message, if more than that share of the tokens are clauses of a script without spaces."""
    step = len(types) // 5000 + 1
    sample = zip(types[::step], counts[::step].tolist(), strict=True)
    run_on = [
        (token, count)
        for token, count in sample
        if isinstance(token, str) and not token.isascii() and re.search(_RUN_ON, token)
    ]
    if step * sum(count for _, count in run_on) <= share * counts.sum():
        return None
    return (
        "The text seems to be written without spaces, so whole clauses such as "
        f"{run_on[0][0][:20]!r} became single tokens. Pass tokenizer=: "
        '"chinese", "japanese", "characters", or a function that finds its words.'
    )


def require_words(text: CountedText, tokenizer: object) -> None:
    """Refuse a text of which the default tokenizer made mostly clauses: they hardly ever recur."""
    if tokenizer == "words" and (problem := missing_spaces(text.types, text.counts, 0.5)):
        raise CorpusError(problem)

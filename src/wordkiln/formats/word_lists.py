"""Word lists from files: JSON, plain text or CSV."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from wordkiln.errors import FormatError
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import ending_of
from wordkiln.io.tables import Row, split_header, split_rows
from wordkiln.io.text import lines

_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?%?")
_WORD_HEADING = re.compile(
    r"(?i)(word|term|token|key|keyword|first|second|left|right|profession|occupation|job)s?"
    r"(?P<numbered>[ _]?[12]|[ _][ab]|(?<=word)[ab])?"
)
_OTHER_HEADING = re.compile(
    r"(?i)(id|index|rank|score|rating|weight|value|count|freq|frequency|bias|label|category|group"
    r"|class|type|side|gender|pos|tag|note|comment)s?"
)
_AS_OFTEN_WORDS = ("first", "second", "left", "right", "key", "job")


class WeatTest(NamedTuple):
    """The four word lists of one test, in the order that `weat` takes them.

    Attributes:
        first_target: The first group of words to test.
        second_target: The group to compare it with.
        first_attribute: The words of one attribute, such as pleasant ones.
        second_attribute: The words of the opposite attribute.
    """

    first_target: list[str]
    second_target: list[str]
    first_attribute: list[str]
    second_attribute: list[str]


def read_words(path: PathLike) -> list[str]:
    """Read a list of words. Scores beside them are ignored.

    Args:
        path: A JSON list, or a text or CSV file.

    Returns:
        The words, in the order of the file.

    Raises:
        FileError: The file cannot be read.
        FormatError: The file holds no words, or its first line could be a header or a word.
    """
    text = _text(path)
    if _is_json(path, text):
        words = _json_words(_json_list(path, text), str(path))
    else:
        rows = [cells for _, cells in _rows(path, text, pairs=False)]
        words = [cell for cells in rows for cell in _without_scores(cells)]
        # Whole numbers may be the keys of products or nodes.
        if 2 * sum(bool(_NUMBER.fullmatch(w)) and not w.isdigit() for w in words) > len(words):
            words = []
    if not words:
        raise FormatError(f"{path} holds no words.")
    return words


def read_pairs(path: PathLike) -> list[tuple[str, str]]:
    """Read a list of word pairs.

    Args:
        path: A JSON list, or a text or CSV file with one pair on each line.

    Returns:
        The pairs, in the order of the file.

    Raises:
        FileError: The file cannot be read.
        FormatError: An entry is not a pair of words, or the file holds none.
    """
    text = _text(path)
    if _is_json(path, text):
        rows = [(f"item {n}", item) for n, item in enumerate(_json_list(path, text), 1)]
    else:
        rows = [(f"line {n}", cells) for n, cells in _rows(path, text, pairs=True)]
    for where, row in rows:
        if not isinstance(row, list) or [type(word) for word in row] != [str, str]:
            raise FormatError(
                f"{path}, {where}: {row!r:.80} is not a pair of words. Give two words each, such "
                'as "she, he", and start a title or a remark with "# ".'
            )
    if not rows:
        raise FormatError(f"{path} holds no pairs.")
    return [(first, second) for _, (first, second) in rows]


def read_weat(path: PathLike) -> dict[str, WeatTest]:
    """Read association tests. Words that a list names under "remove" are left out.

    Args:
        path: A JSON file with one test or a list of them. Each has the fields of `WeatTest`.

    Returns:
        The tests by name.

    Raises:
        FileError: The file cannot be read.
        FormatError: The file is not valid JSON, or a test lacks one of its lists.
    """
    content = _json(path, _text(path))
    tests: dict[str, WeatTest] = {}
    for number, test in enumerate(content if isinstance(content, list) else [content], 1):
        names, lists = [], []
        for part in WeatTest._fields:
            where = f"{path}, test {number}, {part}"
            entry = test.get(part) if isinstance(test, dict) else None
            entry = entry if isinstance(entry, dict) else {"words": entry}
            words = _json_words(entry.get("words"), where)
            removed = _json_words(entry.get("remove", []), where)
            names.append(entry.get("name", part.replace("_", " ")))
            lists.append([word for word in words if word not in removed])
        name = "{} / {}: {} / {}".format(*names)
        tests[f"{name} ({number})" if name in tests else name] = WeatTest(*lists)
    if not tests:
        raise FormatError(f"{path} holds no tests.")
    return tests


def _text(path: PathLike) -> str:
    return "\n".join(line for _, line in lines(Path(path)))


def _is_json(path: PathLike, text: str) -> bool:
    return ending_of(path) == ".json" or bool(re.match(r'\s*[\[{]\s*[\["]', text))


def _json(path: PathLike, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{path} is not a word list: {error}.") from error


def _json_list(path: PathLike, text: str) -> list[Any]:
    content = _json(path, text)
    if isinstance(content, dict) and len(content) == 1:  # such as {"words": [...]}
        (content,) = content.values()
    if not isinstance(content, list):
        raise FormatError(f'{path} must hold one list, such as ["nurse"] or [["she", "he"]].')
    return content


def _json_words(items: object, where: str) -> list[str]:
    if not isinstance(items, list):
        raise FormatError(f"{where}: expected a list of words.")
    words = []
    for number, item in enumerate(items, 1):
        found = [w for w in (item if isinstance(item, list) else [item]) if isinstance(w, str)]
        if not found:
            raise FormatError(f"{where}, item {number}: {item!r:.80} is not a word.")
        words += found
    return words


def _rows(path: PathLike, text: str, *, pairs: bool) -> list[tuple[int, list[str]]]:
    """The filled cells of each line, with its number. Remarks and a header are left out."""
    # "##ing" is a word piece, not a remark.
    rows = split_rows(enumerate(text.split("\n"), 1), 2, spaces=pairs, remark=r"\s*#+(\s|$)")
    if all(len(row.cells) == 1 for row in rows):
        rows = [row._replace(cells=_spaced(row.cells[0], len(rows) == 1)) for row in rows]
    headings, rows = _header_and_body(path, rows, pairs)
    named = [at for at, heading in enumerate(headings) if _WORD_HEADING.fullmatch(heading)]
    chosen = [
        (number, [cell for at, cell in enumerate(cells) if cell and (at in named or not named)])
        for number, cells, _ in rows
        if cells[0] or named or not all(map(_NUMBER.fullmatch, filter(None, cells)))
    ]
    return [row for row in chosen if row[1]]


def _spaced(cell: str, only_line: bool) -> list[str]:
    """Spaces separate a word from its score, and the words of a list that is one line."""
    parts = cell.split()
    if only_line or (parts and _NUMBER.fullmatch(parts[-1])) or _is_surely_header(parts):
        return parts
    return [cell]


def _is_surely_header(cells: list[str]) -> bool:
    """Such as "word1,word2" or "id,term", which nobody would list as words."""
    named = [found for found in map(_WORD_HEADING.fullmatch, cells) if found]
    if _has_score(cells):
        return False
    if any(found["numbered"] for found in named):
        return True
    plain = any(found[1].lower() not in _AS_OFTEN_WORDS for found in named)
    return plain and any(map(_OTHER_HEADING.fullmatch, cells))


def _has_score(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_NUMBER.fullmatch, cells))


def _header_and_body(path: PathLike, rows: list[Row], pairs: bool) -> tuple[list[str], list[Row]]:
    """A first line that could be a header as well as data is refused."""
    for at, row in enumerate(rows[:5]):
        if _is_surely_header(row.cells) and (len(rows) > 1 or len(row.cells) <= 3):
            return row.cells, [below for below in rows[at + 1 :] if below.cells != row.cells]
    if rows and 2 * sum(_has_score(row.cells) for row in rows) >= len(rows):
        headings, body = split_header(path, rows, _has_score, _OTHER_HEADING.fullmatch, "score")
        if len(body) < len(rows) and not headings:
            raise _unclear(path, rows[0])
        return headings, body

    width = max((sum(map(bool, row.cells)) for row in rows), default=0)
    at = next((at for at, row in enumerate(rows) if not _may_be_title(row, width)), len(rows))
    if at >= min(len(rows) - 1, 5):
        return [], rows
    _, cells, line = rows[at]
    named = [found[1].lower() for found in map(_WORD_HEADING.fullmatch, cells) if found]
    if all(name in _AS_OFTEN_WORDS for name in named) or (pairs and len(named) < 2):
        return [], rows
    stands_out = line[:1].isupper() and all(row.line.islower() for row in rows[at + 1 :])
    is_table = ending_of(path) in (".csv", ".tsv")
    if stands_out or (is_table and len(named) == width):
        return cells, rows[at + 1 :]
    raise _unclear(path, rows[at])


def _unclear(path: PathLike, row: Row) -> FormatError:
    return FormatError(
        f"{path}, line {row.number}: {row.line.strip()[:80]!r} could be a header, or belong to the "
        'list. Start a header or a title with "# ". Move a word further down, or give it a score '
        "if the others have one."
    )


def _may_be_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(filled) == 1 and (" " in filled[0] or width > 1)


def _without_scores(cells: list[str]) -> list[str]:
    return [cell for cell in cells if not _NUMBER.fullmatch(cell)] or cells[:1]

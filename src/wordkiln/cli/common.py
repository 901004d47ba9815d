"""What the commands share: options, and printing for people and for programs."""

import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
topn_option = click.option(
    "-n", "--topn", type=int, default=10, show_default=True, help="How many words to list."
)
restrict_option = click.option(
    "--restrict-vocab", type=int, metavar="N", help="Use only the first, most frequent N words."
)


def print_json(value: Any) -> None:
    """Print valid JSON, in ASCII. NaN and infinity become null."""
    click.echo(json.dumps(_plain(value), allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def printable(value: object, stream: TextIO | None = None) -> str:
    """One line of text. What a terminal would obey, or cannot encode, is written as an escape."""
    text = "".join(
        # Persian and Indic words are spelt with the two joiners.
        letter if letter.isprintable() or letter in "\u200c\u200d" else ascii(letter)[1:-1]
        for letter in str(value)
    )
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def shortened(text: str, most: int = 100) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 10 * most].split())
    return line if len(line) <= most else line[: most - 3] + "..."


def print_line(text: str) -> None:
    click.echo(printable(text))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows of equal length in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (size - _width(cell)) for cell, size in zip(row, widths, strict=True)
        )
        click.echo("  ".join(padded).rstrip(" "))


def print_ranking(ranking: Iterable[tuple[object, float]], score: str, as_json: bool) -> None:
    """Print words with their scores. `score` is the name of those in JSON."""
    if as_json:
        print_json([{"word": word, score: value} for word, value in ranking])
    else:
        print_table((word, f"{value:7.4f}") for word, value in ranking)


def _width(text: str) -> int:
    """The cells that `text` takes on a terminal."""
    return sum(
        1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
        if unicodedata.category(letter) not in ("Mn", "Me", "Cf")
    )

"""Finding the text in a parsed record. A dot in a name leads into a nested field."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from wordkiln.errors import did_you_mean
from wordkiln.filtering.blocks import BadRecord
from wordkiln.io.records import Column


def steps_into(column: str, names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The position of each name that `column` may start with, and the rest of `column`.

    Exact spellings come before those in another letter case, and a name may itself hold dots.
    """
    parts = column.split(".")
    for spelt in (str, lambda name: name.strip().casefold()):
        for cut in range(1, len(parts) + 1):
            first, rest = spelt(".".join(parts[:cut])), ".".join(parts[cut:])
            yield from ((at, rest) for at, name in enumerate(names) if spelt(name) == first)


def _values_at(record: Any, column: str) -> Iterator[Any]:
    if not column:
        yield record
    elif isinstance(record, list):
        position, _, rest = column.partition(".")
        if position.isdecimal() and int(position) < len(record):
            yield from _values_at(record[int(position)], rest)
    elif isinstance(record, dict):
        values = list(record.values())
        for at, rest in steps_into(column, list(record)):
            yield from _values_at(values[at], rest)


def text_in(record: Any, column: Column) -> bytes:
    """The record's text as valid UTF-8. Raises BadRecord if it has none."""
    for value in _values_at(record, str(column)):
        if isinstance(value, bytes):
            return checked_utf8(value)
        if not isinstance(value, str):
            shown = json.dumps(value, default=str, ensure_ascii=False)
            raise BadRecord(f"its field {column!r} holds {shown:.40}, which is not a text.")
        # JSON can spell half of a surrogate pair, which becomes the replacement character.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    names = list(_names_in(record))
    listed = ", ".join(f"{name!r:.60}" for name in names[:30]) or "none"
    raise BadRecord(
        f"it has no field {column!r}. Pass column= to pick the text from: {listed}."
        + did_you_mean(column, names)
    )


def _names_in(record: Any) -> Iterator[str]:
    for name, value in record.items() if isinstance(record, dict) else ():
        yield from [f"{name}.{inner}" for inner in _names_in(value)] or [name]


def checked_utf8(data: bytes) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError:
        raise BadRecord('it is not valid UTF-8. Give its encoding=, such as "latin-1".') from None
    return data


def taken_field(name: str) -> str:
    return f"it already has a field {name!r}. Name the new ones, as in add='predicted'."

"""The one way to write users' text into a CSV or TSV table, so that it stays text."""

import re
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of these signs, unless the cell is a number.
_FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)[\s\ufeff]*[=+@-].", re.DOTALL)


def table_cell(value: object, separator: str = "\t") -> str:
    """A value as one cell: after an apostrophe if it would be a formula, and in quotes if need be.

    >>> print(table_cell("=1+1"), table_cell(-1), table_cell('5" disk'))
    '=1+1 -1 "5"" disk"
    """
    text = str(value)
    if _FORMULA.match(text):
        text = f"'{text}"
    if any(mark in text for mark in (separator, '"', "\n", "\r")):
        text = '"' + text.replace('"', '""') + '"'
    return text


def table_row(values: Iterable[object], separator: str = "\t") -> str:
    """A row of such cells, without its line end."""
    return separator.join([table_cell(value, separator) for value in values])

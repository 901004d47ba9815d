"""The one reader of tables. It finds the separator, and the header below any title.

`read_columns` streams some columns of a table of any size. `read_rows` gives all of a small one,
such as a word list, that may have been typed by hand.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from wordkiln.errors import ReadError, warn
from wordkiln.io.atomic import PathLike
from wordkiln.io.records import (
    Cells,
    Columns,
    find_column,
    json_records,
    no_such_column,
    parquet_cells,
    position_of,
    record_cells,
)
from wordkiln.io.streams import ending_of
from wordkiln.io.text import File, Line, lines, name_of

JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
PARQUET_ENDINGS = (".parquet", ".pq")
TABLE_ENDINGS = (".csv", ".tsv", *JSON_ENDINGS, *PARQUET_ENDINGS)

LINES_TO_SEARCH = 200  # for the separator and the header
_ANY_HEADING = re.compile(r"(_?[^\W\d_]\w*([ .:-]+\w+)?)?")
_USUAL_HEADING = re.compile(
    r"(?i)(\w+_)?(text|label|id|title|body|content|sentence|review|comment|message|question"
    r"|query|description|abstract|category|tweet|feedback)s?\d?"
)
EXCEL_HINT = re.compile(r"sep=.[\s,;]*")


class Row(NamedTuple):
    number: int  # of its line
    cells: list[str]
    line: str


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell can hold a whole book
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def layout_of(head: list[Line], separators: str, least: int) -> tuple[str, int, int]:
    """The separator, the number of cells that it most often gives, and how many lines have that.

    Only lines of `least` cells or more count, and a tie goes to the earlier separator.
    """
    votes: dict[str, Counter[int]] = {separator: Counter() for separator in separators}
    for _, line in head:
        widths = {mark: len(split_line(line, mark)) for mark in separators}
        fitting = [mark for mark in separators if widths[mark] >= least]
        for mark in fitting:
            if mark != " " or fitting == [" "]:  # spaces also stand in text, and after commas
                votes[mark][widths[mark]] += 1
    best = max(separators, key=lambda mark: votes[mark].total())
    width, count = min(votes[best].items(), key=lambda vote: (-vote[1], vote[0]), default=(1, 0))
    return best, width, count


def read_rows(path: PathLike, least: int) -> list[Row]:
    """The rows of a small UTF-8 table that has about `least` columns or more."""
    return split_rows(lines(Path(path), is_table=True), least)


def split_rows(
    source: Iterable[Line], least: int, *, spaces: bool = True, remark: str = r"\s*#+(\s|$)|##"
) -> list[Row]:
    """A row for each line that is not empty or a `remark`. With `spaces`, they may separate."""
    filled = [
        (number, line)
        for number, line in source
        if re.search(r'[^\s,;|"\x1a]', line)
        and not (re.match(remark, line) or EXCEL_HINT.fullmatch(line))
    ]
    # On a tie the comma loses, since it may be a decimal comma.
    separator = layout_of(filled[:LINES_TO_SEARCH], "\t;|," + " " * spaces, least)[0]
    return [
        Row(n, [cell.strip() for cell in split_line(line, separator)], line) for n, line in filled
    ]


def split_header(
    path: PathLike,
    rows: list[Row],
    is_data: Callable[[list[str]], bool],
    is_heading: Callable[[str], object],
    lacks: str,
) -> tuple[list[str], list[Row]]:
    """The headings, if there are any, and the rows below them or below the title.

    Data start at the first row of the usual width that `is_data`; there must be one. A row above
    it is the header for sure if a cell `is_heading`. If not, it may be data that `lacks` something.
    """
    data = [at for at, row in enumerate(rows) if is_data(row.cells)]
    width = Counter(len(rows[at].cells) for at in data).most_common(1)[0][0]
    start = next(at for at in data if len(rows[at].cells) == width)
    full = [at for at, row in enumerate(rows[:start]) if len(row.cells) == width]
    if not (above := [at for at in full if rows[at].cells.count("") < width - 1]):
        return [], rows[start:]
    named = [at for at in above if any(map(is_heading, rows[at].cells))]
    header = (named or above)[-1]
    if not named:
        warn(f"{path}, line {rows[header].number} has no {lacks}, and is taken for headings.")
    return rows[header].cells, rows[header + 1 :]


def read_columns(file: File, columns: Columns, encoding: str | None = None) -> Cells:
    """Each row's number and its cells in `columns`, from CSV, TSV, JSON, JSON Lines or Parquet.

    The number is that of the line, where rows are lines. A cell that a row lacks is None. A column
    of None gives an error that lists the columns, unless the file is a JSON list of bare values.
    """
    name = name_of(file)
    if (ending := ending_of(name)) in PARQUET_ENDINGS:
        return parquet_cells(file, columns)
    rest, blanks = lines(file, encoding, is_table=True), list[Line]()
    for line in rest:
        if not line[1].strip():
            blanks.append(line)
        elif not EXCEL_HINT.fullmatch(line[1]):
            break
    else:
        return iter(())
    head = [line, *islice(rest, LINES_TO_SEARCH - 1)]
    looks_like_json = re.match(r"\s*(\{|\[\s*(\{|$))", head[0][1])
    if ending in JSON_ENDINGS or (ending not in TABLE_ENDINGS and looks_like_json):
        return record_cells(name, json_records(name, chain(head, rest)), columns)
    separators = "\t,;|" if ending == ".tsv" else ",;\t|"
    return _separated_cells(name, blanks + head, rest, columns, separators)


def evident_header(lines: list[str]) -> list[str]:
    """The first line's names if, beyond doubt, it is the header of a table of several columns."""
    lines = [line.replace("\r", " ") for line in lines]
    for separator in ",\t;" if len(lines) > 1 else ():
        names = [name.strip() for name in split_line(lines[0], separator)]
        are_names = len(names) > 1 and all(map(_ANY_HEADING.fullmatch, names))
        if not (are_names and any(map(_USUAL_HEADING.fullmatch, names))):
            continue
        rows = list(csv.reader(lines[1:], delimiter=separator, skipinitialspace=True))
        # A word such as "question" may also be a label, but then it comes again.
        recur = any(cell and cell in names for row in rows if row != names for cell in row)
        fitting = sum(len(row) == len(names) for row in rows)
        if not recur and fitting >= max(1, 0.9 * (len(rows) - (len(lines) > 9))):
            return names
    return []


def find_header(
    name: str, head: list[Line], columns: Columns, separators: str
) -> tuple[int, str, Sequence[object]]:
    """The header's line, the separator and the names.

    With only positions there is no header, unless the first line can be nothing else.
    """
    named = [column for column in columns if not isinstance(column, int)]
    for number, line in head if named else []:
        splits = [(separator, split_line(line, separator)) for separator in separators]
        for separator, names in sorted(splits, key=lambda split: -len(split[1])):
            if all(find_column(name, column, names) is not None for column in named):
                return number, separator, names
    filled = [line for line in head if line[1].strip()]
    separator, width, count = layout_of(filled, separators, 2)
    if count <= len(filled) // 2:
        separator, width = separators[0], 1
    if not named:
        first = split_line(filled[0][1], separator) if filled else []
        is_numbered = width > 1 and first == list(map(str, range(width)))  # as pandas writes it
        has_header = is_numbered or evident_header([line for _, line in filled])
        return filled[0][0] if has_header else 0, separator, range(width)
    rows = (split_line(line, separator) for _, line in head if line.strip(separator + " "))
    names = next((row for row in rows if len(row) == width and (width == 1 or any(row[1:]))), [])
    lacking = (column for column in named if find_column(name, column, names) is None)
    error = no_such_column(name, next(lacking), names)
    raise (
        ReadError(f"{error} To read it as plain text, pass a list of its lines.")
        if None in named
        else error
    )


def _separated_cells(
    name: str, head: list[Line], rest: Iterator[Line], columns: Columns, separators: str
) -> Cells:
    header_line, separator, header = find_header(name, head, columns, separators)
    width, positions = len(header), [position_of(name, column, header) for column in columns]
    below = chain((line for line in head if line[0] > header_line), rest)
    for number, row in quoted_rows(name, below, separator, width):
        if width > 1 and row == header:  # files that were joined repeat it
            continue
        if width == 1:
            row = [f"{separator} ".join(row)]  # one column needs no quotes around its commas
        elif len(row) > width and any(cell.strip() for cell in row[width:]):
            raise ReadError(
                f"{name}, line {number}: {len(row)} cells where the table has {width} columns. "
                f"Put quotes around text that holds {separator!r}."
            )
        yield number, [row[at] if at < len(row) else None for at in positions]


def quoted_rows(
    name: str, source: Iterator[Line], separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Rows whose quoted cells may have several lines.

    A blank line is no row, but in a table of one column it is how an empty cell is written. Those
    at the end are left out there too.
    """
    taken: list[Line] = []  # the lines of the row being read
    returned: deque[Line] = deque()
    warned, blanks = False, list[tuple[int, list[str]]]()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(source, None):
            taken.append(line)
            yield line[1] + "\n"

    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                number, line = taken[0]
                if separator == "\t" and '"' in line and _has_stray_quotes(taken, row, width):
                    raise csv.Error
                if separator == "\t" and width == 1 and len(taken) > 1 and not warned:
                    warned = True
                    warn(
                        f"{name}: lines {number} to {taken[-1][0]} are in quotes, and are read as "
                        "one cell. If each line is a text, pass the open file without column=."
                    )
                if len(row) > 1 or line.strip():
                    if blanks:
                        yield from blanks
                        blanks.clear()
                    yield number, row
                elif width == 1:
                    blanks.append((number, [""]))
                taken.clear()
            return
        except csv.Error as error:
            number, line = taken[0]
            yield from blanks
            blanks.clear()
            if separator == "\t":
                # Most TSV files are not quoted at all, so this quotation mark is part of the text.
                yield number, line.split(separator)
            elif len(taken) == 1 and line.count('"') % 2 == 0:
                yield number, split_line(line, separator)  # such as a space after the closing mark
            else:
                raise ReadError(
                    f"{name}, line {number}: a quoted cell is not closed properly ({error}). "
                    'Inside quotes, write a quotation mark as "".'
                ) from error
            returned.extendleft(reversed(taken[1:]))
            taken.clear()


def _has_stray_quotes(taken: list[Line], row: list[str], width: int) -> bool:
    """Whether two quotation marks of a TSV file only happen to enclose tabs that separate cells."""
    first, last = (taken[at][1].count("\t") + 1 for at in (0, -1))
    if not any("\t" in cell for cell in row):
        return False
    return first == width and (len(row) != width or (len(taken) > 1 and last > 1))

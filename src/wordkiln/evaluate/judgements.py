"""Queries and their relevance judgements, from lists, dicts, or files of BEIR or TREC."""

import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from wordkiln.data.sources.texts import Text
from wordkiln.errors import FormatError, MissingFileError, OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike
from wordkiln.io.streams import ending_of
from wordkiln.io.tables import read_rows, split_header
from wordkiln.runtime.checks import Number
from wordkiln.search.sources import KeyedSource
from wordkiln.vectors.checks import checked_key, is_key, key_list

Grades = dict[Key, float]


def judged_queries(queries: Any, relevant: Any, split: str) -> dict[Key, tuple[Text, Grades]]:
    """Each query that has a judgement, with the grade of each text that was judged for it."""
    if isinstance(queries, str | os.PathLike):
        path = Path(queries).expanduser()
        if path.is_dir():
            relevant = _judgements_in(path, split) if relevant is None else relevant
            path = _file_in(path, [f"queries.{split}.jsonl", "queries.jsonl"])
        texts, ids = KeyedSource(path, *_query_columns(path)).read()
    else:
        texts, ids = KeyedSource(queries).read()
    if relevant is None:
        raise OptionError("relevant is needed, unless queries is a folder in BEIR's layout.")
    # Files do not tell 7 from "7".
    by_name = {
        str(id): (id, text) for id, text in zip(ids or range(len(texts)), texts, strict=True)
    }
    judged = {}
    for name, grades in _judgements(relevant, [id for id, _ in by_name.values()]).items():
        if str(name) not in by_name:
            raise OptionError(
                f"relevant has judgements for {name!r}, which is not among the queries."
            )
        if grades:
            id, text = by_name[str(name)]
            judged[id] = text, grades
    if not judged:
        raise OptionError("No query has a judgement in relevant.")
    return judged


def _query_columns(path: Path) -> tuple[str, str] | tuple[()]:
    return ("_id", "text") if ending_of(str(path)) in (".jsonl", ".json", ".parquet") else ()


def _judgements_in(folder: Path, split: str) -> Path:
    plain = ["qrels.tsv"] if split == "test" else []
    return _file_in(folder, [f"qrels/{split}.tsv", f"qrels.{split}.tsv", *plain])


def _file_in(folder: Path, names: list[str]) -> Path:
    """The first of these files that is there, compressed or not."""
    for name in names:
        if found := sorted(folder.glob(f"{name}*")):
            return found[0]
    raise MissingFileError(f"{folder} is not in BEIR's layout: it has no {' or '.join(names)}.")


def _judgements(relevant: Any, ids: list[Key]) -> Mapping[Key, Grades]:
    if isinstance(relevant, str | os.PathLike):
        return read_judgements(relevant)
    if isinstance(relevant, Set) or not isinstance(relevant, Iterable):
        raise OptionTypeError(f"relevant must be a dict, a list or a path, not {relevant!r:.60}.")
    if not isinstance(relevant, Mapping):
        if len(relevant := list(relevant)) != len(ids):
            raise OptionError(f"relevant has {len(relevant):,} entries for {len(ids):,} queries.")
        relevant = dict(zip(ids, relevant, strict=True))
    return {id: _grades(entry) for id, entry in relevant.items()}


def _grades(entry: Any) -> Grades:
    if isinstance(entry, Mapping):
        return {checked_key(key): Number()("A grade", grade) for key, grade in entry.items()}
    return dict.fromkeys(
        key_list("A query's relevant texts", [entry] if is_key(entry) else entry), 1
    )


def read_judgements(path: PathLike) -> dict[Key, Grades]:
    """A row has a query's id, a text's key and a grade. TREC's has one more cell after the id."""

    def is_data(cells: list[str]) -> bool:
        return len(cells) in (3, 4) and bool(re.fullmatch(r"[-+]?\d+([.,]\d+)?", cells[-1]))

    rows = read_rows(path, 3)
    for row in rows:
        while row.cells and not row.cells[-1]:  # as a spreadsheet pads them
            row.cells.pop()
    if not any(is_data(row.cells) for row in rows):
        raise FormatError(f"{path} has no row with a query's id, a text's key and a grade.")
    is_heading = re.compile("query|corpus|score|doc|rel|qid|grade", re.IGNORECASE).search
    headings, rows = split_header(path, rows, is_data, is_heading, "grade")
    if any(re.search("query|qid|topic", heading, re.IGNORECASE) for heading in headings[1:]):
        raise FormatError(
            f"{path} starts with the column {headings[0]!r}. Put the query's id first."
        )
    judgements: dict[Key, Grades] = {}
    for number, cells, _ in rows:
        if not is_data(cells) or len(cells) != len(rows[0].cells):
            raise FormatError(
                f"{path}, line {number} is not a query's id, a text's key and a grade."
            )
        judgements.setdefault(cells[0], {})[cells[-2]] = float(cells[-1].replace(",", "."))
    return judgements

"""What the commands need for a Doc2Vec."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from wordkiln.cli.files import kiln_file
from wordkiln.cli.texts import open_corpus
from wordkiln.data.corpus import Corpus, corpus_like
from wordkiln.data.pipeline import Pipeline
from wordkiln.models.doc2vec.tags import TagColumn, line_by_line


def open_documents(
    paths: Sequence[str], tags: str | None, like: Pipeline | None = None, **reading: Any
) -> tuple[Corpus, TagColumn | None]:
    """As `open_corpus`, but each line of one text file is a document. `tags` names a column."""
    source = paths[0] if len(paths) == 1 else [Path(path) for path in paths]
    column, encoding = reading["column"], reading["encoding"] or "utf-8"
    if tags is not None and (column is None or "-" in paths):
        raise click.UsageError("--tags names a column of a file. Name the texts' with --column.")
    if not kiln_file(paths[0]) and (lines := line_by_line(source, column, encoding)):
        given = {name: value for name, value in reading.items() if value is not None}
        return corpus_like(lines, like, **given), None
    tag_column = None if tags is None else TagColumn(source, column, tags, encoding)
    return open_corpus(paths, like, **reading), tag_column

"""The text that a command is given, and the options that say how to read it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from wordkiln.cli.files import kiln_file
from wordkiln.data.corpus import Corpus, corpus_like
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.files import find_files, is_archive
from wordkiln.io.addresses import is_address

Function = TypeVar("Function", bound=Callable[..., Any])

progress_option = click.option(
    "--progress/--no-progress", default=None, help="Show a bar; by default only on a terminal."
)


class _ColumnType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A table's column: its name, or its position from 0. A number such as a year is a name."""

    name = "column"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return int(value) if re.fullmatch("0|[1-9][0-9]{0,2}", str(value)) else value


COLUMN = _ColumnType()


def reading_options(command: Function) -> Function:
    """Gives `encoding` and `column`."""
    column = click.option(
        "--column", type=COLUMN, help="Of the text in a table: a name, or a position from 0."
    )
    encoding = click.option("--encoding", help="Of the text files; by default UTF-8.")
    return encoding(column(command))


def text_files(paths: Sequence[str]) -> list[str | Path]:
    """Every file that the arguments stand for. A missing one is reported now."""
    if "-" in paths:
        if len(paths) > 1:
            raise click.UsageError('"-", standard input, must be the only text.')
        return ["-"]
    if len(paths) == 1 and is_address(paths[0]):
        return []
    return [file for path in paths for file in find_files(path)]


def source_of_files(paths: Sequence[str]) -> str | list[Path]:
    """The arguments as a source. A missing file is reported now."""
    text_files(paths)
    return paths[0] if len(paths) == 1 else [Path(path) for path in paths]


def open_corpus(paths: Sequence[str], like: Pipeline | None = None, **options: Any) -> Corpus:
    """Files, folders, globs, "-" or one saved corpus. `like` says how to tokenize them."""
    options = {name: value for name, value in options.items() if value is not None}
    is_one_file = bool(text_files(paths)) and len(paths) == 1 and not is_archive(paths[0])
    if is_one_file and (file := kiln_file(paths[0])):
        if options and file.kind == "Corpus":
            name = next(iter(options)).replace("_", "-")
            raise click.UsageError(f"{paths[0]} is encoded already, so --{name} cannot apply.")
        return Corpus.load(paths[0])
    return corpus_like(source_of_files(paths), like, **options)

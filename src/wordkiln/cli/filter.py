"""wordkiln filter."""

import sys
from dataclasses import asdict
from typing import Any

import click

from wordkiln.cli.common import json_option, print_json, printable
from wordkiln.cli.files import is_same_file
from wordkiln.cli.texts import progress_option, reading_options
from wordkiln.errors import FileError
from wordkiln.filtering import run
from wordkiln.filtering.reading import FORMATS


@click.command("filter")
@click.argument("model", metavar="MODEL")
@click.argument("paths", metavar="[SHARDS]...", nargs=-1)
@click.option("-o", "--output", default="-", help="A folder or a file; by default standard output.")
@click.option("--keep", multiple=True, metavar="LABEL", help="Keep only records with this label.")
@click.option("--drop", multiple=True, metavar="LABEL", help="Leave out records with this label.")
@click.option("--threshold", type=float, help="The probability from which a record has a label.")
@click.option("--add", is_flag=True, help='Add the fields "label" and "score".')
@click.option("--add-as", metavar="NAME", help="Add them as NAME and NAME_score.")
@click.option("--dropped", metavar="PATH", help="Where to write the records that are left out.")
@click.option("--set-aside", metavar="PATH", help="Write bad records here, and do not stop.")
@reading_options
@click.option("--format", type=click.Choice(FORMATS), help="By default, as the name says.")
@click.option("--workers", type=int, help="Threads; by default every usable core.")
@click.option("--address", help='A Ray cluster to run on: "host:port", "auto" or "local".')
@progress_option
@json_option
def command(
    model: str,
    paths: tuple[str, ...],
    keep: tuple[str, ...],
    drop: tuple[str, ...],
    add: bool,
    add_as: str | None,
    encoding: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Keep the records of a data set that have the wanted labels.

    MODEL is a classifier of ours or of fastText's. SHARDS are files, folders or patterns of JSON
    Lines, Parquet, CSV or lines of text; without any, standard input is read. --keep and --drop can
    be repeated, or list labels with commas. A killed run goes on where it stopped.
    """
    if "-" in paths and len(paths) > 1:
        raise click.UsageError('"-", standard input, must be the only shard.')
    uses_stdout = "-" in (options["output"], options["dropped"], options["set_aside"])
    if as_json and uses_stdout:
        raise click.UsageError("The records go to standard output, so --json needs --output.")
    classifier = run.classifier_of(model)
    known = set(map(str, classifier.label_counts))

    def labels(typed: tuple[str, ...]) -> list[str] | None:
        parts = ([each] if each in known else map(str.strip, each.split(",")) for each in typed)
        return [label for part in parts for label in part] or None

    for output in filter(None, (options["output"], options["dropped"], options["set_aside"])):
        if is_same_file(output, model):
            raise FileError(f"Cannot write {output}: it is the model. Name another file.")
    report = run.filter(
        paths[0] if len(paths) == 1 else list(paths) or "-",
        model=classifier,
        keep=labels(keep),
        drop=labels(drop),
        add=add_as or add,
        encoding=encoding or "utf-8",
        **options,
    )
    if as_json:
        by_label = {str(label): counts._asdict() for label, counts in report.by_label.items()}
        return print_json(asdict(report) | {"by_label": by_label})
    for line in str(report).split("\n"):
        click.echo(printable(line, sys.stderr if uses_stdout else sys.stdout), err=uses_stdout)

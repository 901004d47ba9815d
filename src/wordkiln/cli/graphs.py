"""The options of `wordkiln train --graph`."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from wordkiln.cli.files import kiln_file
from wordkiln.cli.models import given_options
from wordkiln.cli.texts import COLUMN, source_of_files, text_files
from wordkiln.data.graphs.walks import Walks
from wordkiln.data.sources.files import is_archive

_FLAGS = {  # by the name of the option of Walks
    "p": click.Option(["--p"], type=float, help="With --graph, a step back weighs 1/p.  [1]"),
    "q": click.Option(["--q"], type=float, help="With --graph, a step away weighs 1/q.  [1]"),
    "length": click.Option(["--walk-length"], type=int, help="The nodes in a walk.  [80]"),
    "per_node": click.Option(["--walks-per-node"], type=int, help="The walks from each node."),
    "directed": click.Option(
        ["--directed"], is_flag=True, default=None, help="Walk each edge only from its source."
    ),
    "columns": click.Option(
        ["--edge-columns"], metavar="SOURCE,TARGET[,WEIGHT]", help="Names, or positions from 0."
    ),
    "header": click.Option(
        ["--header/--no-header"], default=None, help="Whether the edges have a header."
    ),
}
graph_flags = [
    click.Option(["--graph"], is_flag=True, help="CORPUS lists edges: train on random walks."),
    *_FLAGS.values(),
]


def walk_options(values: dict[str, Any]) -> dict[str, Any] | None:
    """Take the graph's flags out of `values`. The result is None without --graph."""
    typed = {name: values.pop(str(flag.name)) for name, flag in _FLAGS.items()}
    options = {name: value for name, value in typed.items() if value is not None}
    if values.pop("graph"):
        return options
    for name in options:
        raise click.UsageError(f"{_FLAGS[name].opts[0]} is for a graph. Give --graph too.")
    return None


def open_walks(
    paths: Sequence[str], options: Mapping[str, Any], reading: Mapping[str, Any], **run: Any
) -> Walks:
    """Files of edges, or saved walks. `run` has the seed and whether to show progress."""
    options = {**options, **given_options(reading, ["encoding"], "--graph")}
    is_one_file = bool(text_files(paths)) and len(paths) == 1 and not is_archive(paths[0])
    if is_one_file and kiln_file(paths[0]):
        if options:
            raise click.UsageError(f"{paths[0]} is saved with its options. Give only --graph.")
        return Walks.load(paths[0])
    if "columns" in options:
        names = options["columns"].split(",")
        options["columns"] = [COLUMN.convert(name.strip(), None, None) for name in names]
    run = {name: value for name, value in run.items() if value is not None}
    return Walks(source_of_files(paths), **options, **run)

"""The flags that only `--model encoder` has."""

from typing import Any

import click

from wordkiln.cli.texts import COLUMN
from wordkiln.models.encoder.model import TextEncoder

encoder_flags = [
    click.Option(
        ["--teacher"],
        metavar="NAME|FOLDER|FILE.npy",
        help="For an encoder, a transformer to imitate, or its vectors for the texts.",
    ),
    click.Option(
        ["--pairs"],
        type=COLUMN,
        nargs=2,
        metavar="COLUMN COLUMN",
        help="For an encoder, two columns of the table whose texts belong together.",
    ),
]


def encoder_arguments(model_class: type, values: dict[str, Any]) -> dict[str, Any]:
    """Takes those flags out of `values`, and returns the ones that were typed."""
    given = {name: value for name in ("teacher", "pairs") if (value := values.pop(name))}
    if given and not issubclass(model_class, TextEncoder):
        raise click.UsageError(f"--{next(iter(given))} is for --model encoder.")
    return given

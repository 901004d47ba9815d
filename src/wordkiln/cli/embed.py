"""wordkiln embed"""

import sys
from collections.abc import Iterable
from io import BufferedIOBase

import click
import numpy as np

from wordkiln.cli.common import json_option, print_json, print_line
from wordkiln.cli.files import check_output
from wordkiln.cli.texts import reading_options, source_of_files, text_files
from wordkiln.data.sources.batches import batches_of
from wordkiln.errors import OptionError
from wordkiln.formats.endings import output_format
from wordkiln.formats.writers import write_numbers
from wordkiln.io.atomic import replacing
from wordkiln.io.streams import ending_of, writing
from wordkiln.limits import MAX_WORKERS
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors, keyed, table_of
from wordkiln.vectors.table import Table
from wordkiln.vectors.texts import Embedder

_SEPARATORS = {".tsv": b"\t", ".csv": b","}


@click.command("embed")
@click.argument("path", metavar="VECTORS")
@click.argument("texts", metavar="TEXTS...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", help="A .npy, .tsv, .csv, .kiln, .vec or .bin file."
)
@click.option("--weighting", type=click.Choice(["mean", "sif"]), default="mean", show_default=True)
@click.option("--smoothing", type=float, help="SIF's constant; by default from the counts.")
@click.option(
    "--workers", type=click.IntRange(1, MAX_WORKERS), help="By default one for each core."
)
@reading_options
@json_option
def command(
    path: str,
    texts: tuple[str, ...],
    output: str | None,
    weighting: str,
    smoothing: float | None,
    workers: int | None,
    encoding: str | None,
    column: str | None,
    as_json: bool,
) -> None:
    """Give each line or row of TEXTS a vector, in order. "-" is standard input.

    Without --output they are printed, with tabs between the numbers.
    """
    files = text_files(texts)
    if output is not None:
        check_output(output, [path, *files])
        check_ending(output)
    if smoothing is not None and weighting != "sif":
        raise click.UsageError("--smoothing needs --weighting sif.")
    table = table_of(KeyedVectors.load(path))
    embedder = Embedder(table, workers).with_weighting(weighting, smoothing=smoothing)
    source = source_of_files(texts)
    batches = batches_of(source, column, encoding or "utf-8")
    if output is None and as_json:
        print_json(np.vstack(list(embedder.each(batches))))
    elif output is None:
        write_numbers(sys.stdout.buffer, embedder.each(batches), b"\t")  # type: ignore[arg-type]
    else:
        count = write_rows(output, embedder.each(batches), table.width)
        if as_json:
            print_json({"output": output, "texts": count, "vector_size": table.width})
        else:
            print_line(f"Wrote {output}: {count:,} texts, {table.width} dimensions.")


def check_ending(output: str) -> None:
    if ending_of(output) not in _SEPARATORS and not output.lower().endswith(".npy"):
        try:
            output_format(output)
        except OptionError:
            endings = ".npy, .tsv, .csv, .kiln, .vec or .bin"
            raise OptionError(f"Cannot write {output}. End the name with {endings}.") from None


def write_rows(output: str, parts: Iterable[Floats], width: int) -> int:
    """Returns the number of rows. In a file of keyed vectors, each row's key is its number."""
    separator = _SEPARATORS.get(ending_of(output))
    if separator or ending_of(output) == ".npy":
        with replacing(output) as draft, writing(draft, output) as stream:
            if separator:
                return write_numbers(stream, parts, separator)
            return _write_array(stream, parts, width)
    matrix = np.vstack(list(parts))
    keyed(Table(list(range(len(matrix))), matrix)).save(output, output_format(output))
    return len(matrix)


def _write_array(stream: BufferedIOBase, parts: Iterable[Floats], width: int) -> int:
    def write_header(rows: int) -> None:
        # NumPy pads a header so that its length does not depend on the number of rows.
        stream.seek(0)
        layout = {"descr": "<f4", "fortran_order": False, "shape": (rows, width)}
        np.lib.format.write_array_header_1_0(stream, layout)

    write_header(rows := 0)
    for part in parts:
        stream.write(part.reshape(-1).data)
        rows += len(part)
    write_header(rows)
    return rows

"""wordkiln infer"""

import sys

import click
import numpy as np

from wordkiln.cli.common import json_option, print_json, print_line, print_table
from wordkiln.cli.embed import check_ending, write_rows
from wordkiln.cli.files import check_output
from wordkiln.cli.texts import progress_option, reading_options, source_of_files, text_files
from wordkiln.data.sources.texts import texts_of
from wordkiln.errors import FormatError
from wordkiln.formats.writers import write_numbers
from wordkiln.models.doc2vec.model import Doc2Vec
from wordkiln.models.loading import load


@click.command("infer")
@click.argument("path", metavar="MODEL")
@click.argument("texts", metavar="TEXTS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="A .npy, .tsv, .csv, .kiln, .vec or .bin.")
@click.option("-n", "--topn", type=click.IntRange(1), help="List this many nearest documents.")
@click.option("--epochs", type=int, help="Passes over each text; by default half of training's.")
@click.option("--workers", type=int, help="By default one for each core.")
@reading_options
@progress_option
@json_option
def command(
    path: str,
    texts: tuple[str, ...],
    output: str | None,
    topn: int | None,
    epochs: int | None,
    workers: int | None,
    encoding: str | None,
    column: str | None,
    progress: bool | None,
    as_json: bool,
) -> None:
    """Give each line or row of TEXTS a vector, by a doc2vec MODEL. "-" is standard input.

    Without --output or --topn the vectors are printed, with tabs between the numbers.
    """
    files = text_files(texts)
    if output is not None:
        check_output(output, [path, *files])
        check_ending(output)
    model = load(path)
    if not isinstance(model, Doc2Vec):
        raise FormatError(
            f"{path} holds a {type(model).__name__}, not a Doc2Vec. To average word vectors, use "
            "wordkiln embed."
        )
    model.workers = workers
    source = source_of_files(texts)
    listed = texts_of(source, column, encoding=encoding or "utf-8")
    vectors = model.infer(listed, epochs=epochs, progress=progress)
    if output is not None:
        write_rows(output, [vectors], model.vector_size)

    if topn:
        # A text without a known word is near nothing.
        known = np.asarray(vectors.any(axis=1))
        rankings = iter(model.dv.most_similar_batch(vectors[known], topn))
        nearest = [next(rankings) if has_words else [] for has_words in known.tolist()]
        if as_json:
            print_json([[{"tag": tag, "similarity": c} for tag, c in own] for own in nearest])
        else:
            print_table((n, tag, f"{c:7.4f}") for n, own in enumerate(nearest) for tag, c in own)
    elif output is None and as_json:
        print_json(vectors)
    elif output is None:
        write_numbers(sys.stdout.buffer, [vectors], b"\t")  # type: ignore[arg-type]
    elif as_json:
        print_json({"output": output, "texts": len(vectors), "vector_size": model.vector_size})
    else:
        print_line(f"Wrote {output}: {len(vectors):,} texts, {model.vector_size} dimensions.")

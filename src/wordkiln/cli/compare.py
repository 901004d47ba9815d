"""wordkiln compare"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from wordkiln import plot
from wordkiln.analysis.comparison import compare
from wordkiln.cli.common import json_option, print_json, print_line, print_table
from wordkiln.cli.files import check_output, typed_key
from wordkiln.cli.models import MODELS, model_flags
from wordkiln.cli.plot import PICTURES, save_figure
from wordkiln.cli.texts import open_corpus, progress_option, reading_options, text_files
from wordkiln.data.corpus import pipeline_of
from wordkiln.data.tokenizers import NAMED
from wordkiln.errors import import_extra

_SHOWN_NEIGHBOURS = 4
_TRAINING = ("vector_size", "window", "epochs", "workers", "seed", "deterministic")


@click.command("compare")
@click.argument("first")
@click.argument("second")
@click.option("-n", "--topn", type=click.IntRange(0), default=20, help="Words to list.  [20]")
@click.option("--word", "words", multiple=True, help="List this word instead; can be repeated.")
@click.option("--plot", "picture", metavar="FILE", help="Draw the first word: .png, .svg or .pdf.")
@click.option("--seeds", type=int, default=5, help="Models to train and average.  [5]")
@click.option("--min-count", type=int, default=50, help="Occurrences needed in each corpus.  [50]")
@click.option("--tokenizer", type=click.Choice(list(NAMED)), help="By default lower-cased words.")
@reading_options
@click.option("--phrases", is_flag=True, default=None, help="Join the phrases of FIRST in both.")
@progress_option
@json_option
def command(
    first: str,
    second: str,
    topn: int,
    words: tuple[str, ...],
    picture: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List the words that two corpora use most differently.

    Each corpus is a file, a folder, a glob, or "-" for standard input. A score above 1 is more than
    chance gives when the same texts are dealt at random.
    """
    if first == second == "-":
        raise click.UsageError("Standard input cannot be both corpora.")
    inputs = [*text_files([first]), *text_files([second])]
    ending = Path(picture or "").suffix[1:].lower()
    if picture is not None:
        if ending not in PICTURES:
            raise click.UsageError("--plot must end in .png, .svg or .pdf.")
        check_output(picture, inputs)
        import_extra("matplotlib", "plot")  # now, and not after the training

    reading = {name: options.pop(name) for name in ("encoding", "column")}
    cutting = {name: options.pop(name) for name in ("tokenizer", "phrases")}
    corpus = open_corpus([first], **reading, **cutting)
    other = open_corpus([second], pipeline_of(corpus), **reading)
    given = {name: value for name, value in options.items() if value is not None}
    comparison = compare(corpus, other, **given)

    chosen = [comparison.row(typed_key(comparison.vectors[0], word)) for word in words]
    rows = chosen or comparison[:topn]
    if picture is not None:
        names = Path(first).name, Path(second).name
        figure = plot.shift(comparison, (chosen or comparison)[0].word, names=names)
        save_figure(figure, picture, ending)
    if as_json:
        facts = {"words": len(comparison), "changed": len(comparison.changed), "plot": picture}
        print_json({**facts, "rows": [asdict(row) for row in rows]})
        return
    print_line(f"{len(comparison.changed):,} of {len(comparison):,} words changed (marked *).")
    cells = [
        (
            row.word,
            f"{row.score:5.2f}{' *' * row.changed}",
            "{:,} -> {:,}".format(*row.counts),
            *(", ".join(map(str, near[:_SHOWN_NEIGHBOURS])) for near in row.neighbours),
        )
        for row in rows
    ]
    print_table([("word", "score", "count", f"near in {first}", f"near in {second}"), *cells])
    if picture is not None:
        print_line(f"Saved {picture}.")


command.params += model_flags(lambda kind, name: kind is MODELS["word2vec"] and name in _TRAINING)

"""wordkiln predict, and what other commands do for a classifier."""

import json
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

import click

from wordkiln.cli.common import printable
from wordkiln.cli.files import kiln_file
from wordkiln.cli.texts import COLUMN, reading_options, source_of_files
from wordkiln.data.labelled import Label
from wordkiln.data.sources.texts import Text, texts_and_cells, texts_of
from wordkiln.errors import FormatError
from wordkiln.formats.fasttext import holds_classifier
from wordkiln.io.cells import table_cell
from wordkiln.io.streams import reading
from wordkiln.models.classifier.model import Classifier, predictions
from wordkiln.models.classifier.predictor import Guesses
from wordkiln.models.loading import load


@click.command("predict")
@click.argument("path", metavar="MODEL")
@click.argument("paths", metavar="[TEXT]...", nargs=-1)
@click.option("-n", "-k", "--topn", type=int, help="The most labels for each text.")
@click.option("--threshold", type=float, help="Give the labels that reach this probability.")
@click.option("--workers", type=int, help="Threads; by default every usable core.")
@reading_options
@click.option("--id", "id_column", type=COLUMN, help="A column to print before each text's labels.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each text.")
def command(
    path: str,
    paths: tuple[str, ...],
    topn: int | None,
    threshold: float | None,
    workers: int | None,
    encoding: str | None,
    column: str | None,
    id_column: str | int | None,
    as_json: bool,
) -> None:
    """Label each line or row of the files, or of standard input.

    MODEL is a classifier of ours or of fastText's. Each text gets one line, in order: labels and
    their probabilities, with tabs between them. It is empty if no label reaches the threshold.
    By default a text gets its likeliest label, or from a multi-label model all that apply.
    To keep whole records, use wordkiln filter.
    """
    source = source_of_files(paths or ["-"])
    model = load(path)
    if not isinstance(model, Classifier):
        raise FormatError(
            f"{path} holds a {type(model).__name__}, which has no labels. Train one with "
            "--model classifier."
        )
    model.workers = workers
    name = cache(lambda label: table_cell(printable(label)))

    ids: deque[Any] = deque()  # of the texts that have been read and have no line yet

    def line(guesses: Guesses) -> str:
        if as_json:
            found = [{"label": label, "probability": p} for label, p in guesses]
            whole = found if id_column is None else {"id": ids.popleft(), "labels": found}
            return json.dumps(whole, default=str)
        cells = [f"{name(label)}\t{p:.6f}" for label, p in guesses]
        if id_column is not None:
            cells.insert(0, "" if (id := ids.popleft()) is None else table_cell(printable(id)))
        return "\t".join(cells)

    def texts_with_ids(id_column: str | int) -> Iterator[Text]:
        text_column = "text" if column is None else column
        for text, (id,) in texts_and_cells(source, text_column, [id_column], encoding=encoding):
            ids.append(id)
            yield text

    encoding = encoding or "utf-8"
    texts = (
        texts_of(source, column, encoding=encoding)
        if id_column is None
        else texts_with_ids(id_column)
    )
    for batch in predictions(model, texts, topn, threshold):
        click.echo("\n".join(map(line, batch)))


def classifier_at(path: str) -> Classifier | None:
    if file := kiln_file(path):
        return load(path) if file.kind == "Classifier" else None
    if not os.path.isfile(path):
        return None
    with reading(path) as stream:
        return load(path) if holds_classifier(stream.read(100)) else None


def classifier_result(
    model: Classifier, file: str, sections: bool, **table: Any
) -> tuple[dict[str, Any], str]:
    """For `wordkiln evaluate`: the score on one file, for JSON and for people."""
    score, lines = model.evaluate(file, **table), []
    by_label: dict[Label, Any] = {label: asdict(part) for label, part in score.by_label.items()}
    width = max(len(printable(label)) for label in by_label)
    for label, part in score.by_label.items() if sections else ():
        lines.append(
            f"  {printable(label):{width}}  precision {part.precision:6.1%}  "
            f"recall {part.recall:6.1%}  of {part.support:,}"
        )
    names = "accuracy", "micro_f1", "macro_f1", "calibration_error", "total"
    facts = {name: getattr(score, name) for name in names} | {"by_label": by_label}
    return {"file": file, "task": "classification", **facts}, "\n".join([str(score), *lines])

"""wordkiln update"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from wordkiln.cli.common import json_option, print_json, print_line
from wordkiln.cli.encoders import encoder_arguments, encoder_flags
from wordkiln.cli.files import check_output, kiln_file
from wordkiln.cli.models import given_options, model_flags, model_format, open_data, save_model
from wordkiln.cli.texts import COLUMN, progress_option, reading_options, source_of_files, text_files
from wordkiln.errors import CorpusError, FormatError
from wordkiln.models.base import Model, state_of, update_options
from wordkiln.models.loading import load
from wordkiln.models.options import options_of
from wordkiln.models.recommender.model import Recommender
from wordkiln.models.registry import kind_of

_SHOWN = 10
_MOST_FORGOTTEN = 0.05


@click.command("update")
@click.argument("path", metavar="MODEL")
@click.argument("paths", metavar="CORPUS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Write here, and leave MODEL as it is.")
@click.option("--freeze", type=click.Choice(["old"]), help="Keep every old vector as it is.")
@click.option("--half-life", type=float, help="Old evidence counts half after this many updates.")
@reading_options
@click.option("--label", type=COLUMN, help="For a classifier, the column of labels.")
@progress_option
@json_option
def command(
    path: str,
    paths: tuple[str, ...],
    output: str | None,
    encoding: str | None,
    column: str | None,
    label: str | None,
    progress: bool | None,
    workers: int | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Go on training a saved model with new text, or a recommender with new baskets.

    The text is tokenized as the model's first was. MODEL is replaced once all has gone well.
    """
    model = load(path)
    kind, reading = type(model).__name__, {"encoding": encoding, "column": column}
    if not isinstance(model, Model | Recommender):
        raise FormatError(
            f"{path} holds a {kind}, which cannot be updated. To start from vectors, use "
            "wordkiln train --init."
        )
    if not output and not kiln_file(path):
        raise click.UsageError(f"{path} is another tool's file, which is not replaced. Give -o.")
    check_output(output or path, text_files(paths))
    is_in_place = not output or Path(output).resolve() == Path(path).resolve()
    options, what = encoder_arguments(type(model), values), f"An update of {kind}"
    if isinstance(model, Recommender):
        values |= {"label": label, "workers": workers}
        options |= given_options(values, ("half_life", "freeze"), what) | reading
        source, format = source_of_files(paths), None
    else:
        options |= given_options(values, update_options(type(model)), what)
        options |= given_options({"label": label}, options_of(type(model)), what)
        format = model_format(type(model), output, None) if output else None
        model.workers, like = workers, state_of(model).pipeline
        source, added = open_data(kind_of(type(model)), paths, reading, options.get("tags"), like)
        options |= added
    output = output or path
    update = model.update(source, progress=progress, **options)
    if is_in_place and (update.forgotten or 0) > _MOST_FORGOTTEN:
        raise CorpusError(
            f"{path} is left as it was: after this update it would get about "
            f"{update.forgotten:.0%} more of the old labels' texts wrong. Check the new labels, or "
            "give -o to write the result to another file."
        )
    save_model(model, output, format)
    if as_json:
        drift = update.drift and asdict(update.drift)
        print_json(
            {"output": output, "words": update.n_words, "added": update.added, "drift": drift}
        )
        return
    examples = ", ".join([*map(str, update.added[:_SHOWN]), *["..."][: update.n_added > _SHOWN]])
    print_line(f"Added {update.n_added:,} words" + (f": {examples}" if examples else "."))
    if update.drift:
        farthest = ", ".join(f"{word} {far:.3f}" for word, far in update.drift.most_moved[:5])
        print_line(f"Old words moved by {update.drift.mean:.4f} (1 - cosine) on average.")
        if farthest:
            print_line(f"The farthest: {farthest}")
    print_line(f"Wrote {output}, with {update.n_words:,} words.")


command.params += encoder_flags
command.params += model_flags(
    lambda model, name: name in {"workers", *update_options(model)} - {"freeze", "half_life"}
)

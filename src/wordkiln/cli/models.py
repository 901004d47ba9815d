"""The models by name, and their options as flags. Both come from the models' own declarations."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import click

from wordkiln.cli.documents import open_documents
from wordkiln.cli.texts import COLUMN, open_corpus, source_of_files
from wordkiln.data.pipeline import Pipeline
from wordkiln.errors import OptionError, warn
from wordkiln.formats.endings import FORMATS, output_format
from wordkiln.io.streams import ending_of
from wordkiln.models.options import Option, options_of
from wordkiln.models.registry import KINDS, Kind, kind_of
from wordkiln.runtime.checks import Number, OneOf, Whole, flag, window

MODELS: dict[str, Any] = {kind.command: kind.model_class for kind in KINDS.values() if kind.command}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def model_flags(wanted: Callable[[Any, str], bool]) -> list[click.Option]:
    """One flag for each option for which `wanted(model class, name)` holds. None has a default."""
    declared: dict[str, dict[str, Option]] = {}
    for model, model_class in MODELS.items():
        for name, option in options_of(model_class).items():
            if wanted(model_class, name):
                declared.setdefault(name, {})[model] = option
    return [_flag(name, by_model) for name, by_model in declared.items()]


def given_options(values: Mapping[str, Any], allowed: Collection[str], what: str) -> dict[str, Any]:
    """The options that were typed. One that does not apply is an error, never ignored."""
    given = {name: value for name, value in values.items() if value is not None}
    for name in given:
        if name not in allowed:
            raise click.UsageError(f"{what} has no option {flag_of(name)}.")
    return given


def open_data(
    kind: Kind,
    paths: Sequence[str],
    reading: Mapping[str, Any],
    tags: str | None = None,
    like: Pipeline | None = None,
) -> tuple[Any, dict[str, Any]]:
    """The files as this kind of model takes them, and the options that must go with them."""
    if kind.reads == "labelled":
        options = given_options(reading, options_of(kind.model_class), f"--model {kind.command}")
        return source_of_files(paths), options
    if kind.reads == "documents":
        corpus, tag_column = open_documents(paths, tags, like, **reading)
        return corpus, {} if tag_column is None else {"tags": tag_column}
    return open_corpus(paths, like, **reading), {}


def model_format(model_class: type, output: str, format: str | None) -> str | None:
    """The format to write in, or None for a kiln file. Call it before the training."""
    kind, has_vectors = kind_of(model_class), hasattr(model_class, "wv")
    if format and not has_vectors:
        raise click.UsageError(f"{kind.name} has no vectors for --format to write.")
    if format and format not in (*FORMATS, kind.bin_format):
        owners = [str(each.command) for each in KINDS.values() if each.bin_format == format]
        raise click.UsageError(f"--format {format} is for --model {' or '.join(owners)}.")
    if format or (kind.bin_format and ending_of(output) == ".bin"):
        return format or kind.bin_format
    named = output_format(output, None, FORMATS if has_vectors else ("kiln",))
    if named != "kiln" and kind.holds:
        raise click.UsageError(
            f"A file named {output} would hold only word vectors, and lose the {kind.holds}. "
            "End the name with .kiln. If word vectors are all that you want, train with "
            f"--format {named}, or run wordkiln convert on the model."
        )
    return None if named == "kiln" else named


def save_model(model: Any, output: str, format: str | None) -> None:
    if format is None:
        model.save(output)
    elif format != kind_of(type(model)).bin_format:
        model.wv.save(output, format)
    else:
        try:
            model.save(output, format)
        except OptionError as error:  # the training must not be lost
            warn(f"{error} {output} is written as a kiln file, which wordkiln opens.")
            model.save(output, "kiln")


def _flag(name: str, by_model: Mapping[str, Option]) -> click.Option:
    spelling, help = flag_of(name), _help(by_model)
    checks = [option.check for option in by_model.values()]
    if checks[0] is flag:
        return click.Option([f"{spelling}/--no-{spelling[2:]}"], default=None, help=help)
    if name in ("column", "label"):
        return click.Option([spelling], type=COLUMN, help=help)
    if checks[0] is window:
        return click.Option([spelling], type=_number_or_name, metavar="N|sentence", help=help)
    if isinstance(checks[0], Whole | Number):
        kind = int if all(isinstance(check, Whole) for check in checks) else float
        return click.Option([spelling], type=kind, help=help)
    # The chosen model checks the value, since another may allow other ones.
    choices = [choice for check in checks if isinstance(check, OneOf) for choice in check.choices]
    metavar = f"[{'|'.join(dict.fromkeys(choices))}]" if choices else None
    return click.Option([spelling], metavar=metavar, help=help)


def _number_or_name(value: str) -> int | str:
    if value.strip().lower() == "sentence":
        return "sentence"
    try:
        return int(value)
    except ValueError:
        raise click.BadParameter(f'{value!r} is neither a whole number nor "sentence".') from None


def _help(by_model: Mapping[str, Option]) -> str:
    """Each meaning of the option, with the models that give it that one, and their default."""
    sentences = []
    for meaning, models in _grouped((option.help, model) for model, option in by_model.items()):
        notes = []
        for default, sharing in _grouped((by_model[model].default, model) for model in models):
            names = [] if len(sharing) == len(MODELS) else [", ".join(sharing)]
            value = [] if default is None else [str(default).lower()]
            notes.append(": ".join(names + value))
        sentences.append(f"{meaning} [{'; '.join(notes)}]" if any(notes) else meaning)
    return " ".join(sentences)


def _grouped(pairs: Iterable[tuple[Any, str]]) -> Iterable[tuple[Any, list[str]]]:
    groups: dict[Any, list[str]] = {}
    for key, member in pairs:
        groups.setdefault(key, []).append(member)
    return groups.items()

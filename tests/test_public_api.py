"""A released name or parameter stays. public_api.txt lists them, and only ever grows.

After adding to the API, run this module as a program to bring the list up to date.
"""

import inspect
from pathlib import Path

import click

import wordkiln as wk
from wordkiln import cli

LISTING = Path(__file__).parent / "public_api.txt"


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    names = [p.name for p in found if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    return [name for name in names if name != "self"]


def walk(path, thing):
    if inspect.ismodule(thing):
        for name in thing.__all__:
            try:
                yield from walk(f"{path}.{name}", getattr(thing, name))
            except wk.MissingExtraError:
                yield f"{path}.{name}", None
        return
    yield path, parameters(thing) if callable(thing) else []
    if inspect.isclass(thing):
        ours = [base for base in thing.__mro__ if base.__module__.startswith("wordkiln")]
        names = {name for base in ours for name in vars(base) if not name.startswith("_")}
        for name in sorted(names - set(parameters(thing))):
            yield from walk(f"{path}.{name}", getattr(thing, name))


def current():
    found = dict(walk("wordkiln", wk))
    context = click.Context(cli.main)
    for name in cli.main.list_commands(context):
        options = cli.main.get_command(context, name).params
        found[f"$wordkiln-{name}"] = [flag for option in options for flag in option.opts]
    return found


def test_nothing_public_is_gone():
    found = current()
    needs_extra = tuple(path for path in found if found[path] is None)
    for line in LISTING.read_text().splitlines():
        path, *listed = line.split()
        if not path.startswith(needs_extra):
            assert [name for name in found[path] if name in listed] == listed, path


if __name__ == "__main__":
    LISTING.write_text(
        "".join(" ".join([path, *names]) + "\n" for path, names in current().items())
    )

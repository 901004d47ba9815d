"""Everything public has a docstring that names its parameters, and every example runs."""

import ast
import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pytest

import wordkiln as wk
from wordkiln.models.options import Configurable, options_of

PACKAGE = Path(wk.__file__).parent
MODULES_WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("wordkiln")


def is_property(thing):
    return isinstance(thing, property | cached_property)


def public_callables(path, thing):
    """Yield the name and object of each public class, function, method and property.

    The stand-ins for gensim and fastText are documented by those libraries, so their methods and
    the modules that only repeat their names are left out.
    """
    if inspect.ismodule(thing):
        for name in thing.__all__:
            try:
                member = getattr(thing, name)
            except wk.MissingExtraError:
                continue
            if not (inspect.ismodule(member) and path.startswith("wordkiln.compat.")):
                yield from public_callables(f"{path}.{name}", member)
        return
    if is_property(thing) or (callable(thing) and is_ours(thing)):
        yield path, thing
    if inspect.isclass(thing) and is_ours(thing) and not path.startswith("wordkiln.compat."):
        names = {name for base in filter(is_ours, thing.__mro__) for name in vars(base)}
        for name in sorted(name for name in names if not name.startswith("_")):
            yield from public_callables(f"{path}.{name}", getattr(thing, name))


def faults(thing):
    """List what the docstring of a class or function lacks."""
    text = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass without a docstring is given its signature as one.
    if not text or (inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")):
        return ["a docstring"]
    if is_property(thing):
        return []
    if thing.__module__.startswith("wordkiln.compat."):
        return []  # The parameters are those of the library that it stands in for.
    has_init = inspect.isclass(thing) and inspect.isfunction(thing.__init__)
    try:
        signature = inspect.signature(thing.__init__ if has_init else thing)
    except ValueError:  # An exception that inherits its constructor has no signature.
        return []
    names = [name for name in signature.parameters if name != "self"]
    if inspect.isclass(thing) and issubclass(thing, Configurable):
        names = [name for name in names if name not in options_of(thing)]  # They have help.
    return [name for name in names if not re.search(rf"^ +\**{name}:|`{name}`", text, re.M)]


def test_everything_public_is_documented():
    found = dict(public_callables("wordkiln", wk))
    assert {"wordkiln.Word2Vec.train", "wordkiln.Corpus.n_tokens"} <= found.keys()
    lacking = [f"{path} lacks {', '.join(gaps)}" for path in found if (gaps := faults(found[path]))]
    assert not lacking, "\n".join(lacking)


def test_the_check_finds_what_is_lacking():
    def scale(vector, factor, offset):
        """Scale `vector`, and add an offset.

        Args:
            factor: The number to multiply by.
        """

    @dataclasses.dataclass
    class Point:
        x: float

    assert faults(scale) == ["offset"]
    assert faults(Point) == faults(lambda: None) == ["a docstring"]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        module = import_module(name)
    except wk.MissingExtraError as error:
        pytest.skip(str(error))
    # doctest's own search skips the classes whose __module__ is set to their public one.
    runner, parser = doctest.DocTestRunner(verbose=False), doctest.DocTestParser()
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            text, title = ast.get_docstring(node) or "", getattr(node, "name", name)
            runner.run(parser.get_doctest(text, dict(vars(module)), title, module.__file__, None))
    assert runner.tries > 0
    assert runner.failures == 0

"""Internal: the command line. Each command is the `command` of the module with its name."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from wordkiln import __version__
from wordkiln.cli.common import printable
from wordkiln.errors import WordkilnError, did_you_mean

_COMMANDS = (
    "demo",
    "pretrained",
    "train",
    "update",
    "similar",
    "analogy",
    "embed",
    "infer",
    "predict",
    "filter",
    "index",
    "search",
    "duplicates",
    "evaluate",
    "compare",
    "plot",
    "debias",
    "align",
    "convert",
    "export",
    "info",
)
_FAILED, _MISUSED, _INTERRUPTED = 1, 2, 130
# A name with an underscore or before "=", and the value that follows, if any.
_OPTION = re.compile(
    r"""(?<![\w/-])([a-z]+(?:_[a-z]+)+|[a-z]+(?==))(?:=["']?(\w(?:[\w.-]*\w)?))?"""
)


class _Commands(click.Group):
    """Imports a command when it is asked for, and turns every failure into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"There is no command {cmd_name!r}.{did_you_mean(cmd_name, _COMMANDS)}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with self._one_line_reports(ctx):
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: click.Context) -> Any:
        with self._one_line_reports(ctx):
            return super().invoke(ctx)

    @contextmanager
    def _one_line_reports(self, ctx: click.Context) -> Iterator[None]:
        def show_warning(message: Warning | str, *where: object) -> None:
            _report(f"Warning: {message}{self._flags_in(str(message), ctx)}")

        try:
            with warnings.catch_warnings():
                warnings.showwarning = show_warning  # type: ignore[assignment]
                yield
        except KeyboardInterrupt:
            _exit("Interrupted.", _INTERRUPTED)
        except click.UsageError as error:
            path = (error.ctx or ctx).command_path
            message = " ".join(error.format_message().split())
            _exit(f"Error: {message} See '{path} --help'.", _MISUSED)
        except BrokenPipeError:
            raise  # `| head` has seen enough, and click leaves quietly
        except (WordkilnError, OSError) as error:
            _exit(f"Error: {error}{self._flags_in(str(error), ctx)}", _FAILED)
        except MemoryError:
            _exit("Error: There is no memory left.", _FAILED)

    def _flags_in(self, message: str, ctx: click.Context) -> str:
        """The library's messages name Python's options. This adds how they are typed here."""
        if ctx.invoked_subcommand is None:
            return ""
        command = self.get_command(ctx, ctx.invoked_subcommand)
        known = {flag: parameter for parameter in command.params for flag in parameter.opts}
        flags = (("--" + name.replace("_", "-"), value) for name, value in _OPTION.findall(message))
        found = ", ".join(
            dict.fromkeys(flag for flag, value in flags if _can_be_typed(known.get(flag), value))
        )
        return f" (On the command line: {found}.)" if found else ""


def _can_be_typed(parameter: click.Parameter | None, value: str) -> bool:
    """A flag is no help where the advice needs Python, as with a function for a tokenizer."""
    if parameter is None:
        return False
    choices = getattr(parameter.type, "choices", None)
    return not value or (value in choices if choices else value != "None")


def _report(line: str) -> None:
    click.echo(printable(line, sys.stderr), err=True)


def _exit(line: str, status: int) -> NoReturn:
    _report(line)
    raise click.exceptions.Exit(status)


@click.group("wordkiln", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="wordkiln %(version)s")
def main() -> None:
    """Train and use word embeddings. To see it work, run: wordkiln demo"""

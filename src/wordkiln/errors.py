"""The errors and the warning. Each message says what went wrong, where, and what to do."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from importlib import import_module
from types import FrameType, ModuleType


class WordkilnError(Exception):
    """The base of every error that wordkiln raises."""


class OptionError(WordkilnError, ValueError):
    """An option or argument has a value that cannot be used."""


class OptionTypeError(OptionError, TypeError):
    """An option or argument is unknown, or of the wrong type."""


class CorpusError(WordkilnError, ValueError):
    """The text cannot be read, or there is nothing in it to train on."""


class FormatError(WordkilnError, ValueError):
    """A file is damaged or of another format, or a format cannot hold the data."""


class ReadError(CorpusError, FormatError):
    """A file is damaged, or is not the text or the table that it should be."""


class LimitError(WordkilnError, ValueError):
    """The input is past a stated limit."""


class OutOfMemoryError(WordkilnError, MemoryError):
    """The arrays would not fit in memory."""


class FileError(WordkilnError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class DownloadError(FileError):
    """A file cannot be fetched, or did not come as it was published."""


class UnknownWordError(WordkilnError, KeyError):
    """A word is not in the vocabulary.

    Args:
        *args: The message.
        hint: A function that returns the end of the message. It is called only when the message is
            shown, because finding similar spellings is slow.
    """

    def __init__(self, *args: object, hint: Callable[[], str] = str) -> None:
        """`hint` gives the message's end. Suggestions are slow to find, and most go unread."""
        super().__init__(*args)
        self._hint = hint

    def __str__(self) -> str:
        return Exception.__str__(self) + self._hint()  # KeyError would show the message in quotes

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)


class StateError(WordkilnError, RuntimeError):
    """The call does not suit the state that the model is in."""


class NotTrainedError(StateError):
    """The model was used before `train()`."""


class DivergenceError(WordkilnError, FloatingPointError):
    """Training diverged, usually because the learning rate is too high."""


class ClusterError(WordkilnError, RuntimeError):
    """A cluster cannot be reached, or cannot do the work."""


class MissingExtraError(WordkilnError, ImportError):
    """An optional dependency is not installed."""


class WordkilnWarning(UserWarning):
    """Something about the input or the result that the user must know."""


def warn(message: str) -> None:
    """Warn, pointing at the nearest line outside this package."""
    ours = os.path.dirname(__file__) + os.sep, contextlib.__file__  # its decorators add a frame
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, WordkilnWarning, stacklevel=level)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence (after a space) that lists near spellings of `name`, or nothing."""
    from difflib import get_close_matches

    if not isinstance(name, str):
        return ""
    folded = name.lower()
    # Comparing with every word of a large vocabulary would take seconds.
    alike = {
        key.lower(): key
        for key in known
        if isinstance(key, str)
        and abs(len(key) - len(name)) <= 2
        and (key[:1].lower() == folded[:1] or key[-2:] == name[-2:])
    }
    near = [repr(alike[match]) for match in get_close_matches(folded, alike, cutoff=0.7)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def file_error(action: str, path: object, cause: OSError) -> FileError:
    """`cause` as one of our errors: "Cannot write out.kiln: No space left on device." """
    kind = MissingFileError if isinstance(cause, FileNotFoundError) else FileError
    error = kind(f"Cannot {action} {path}: {cause.strerror or cause}.")
    error.errno = cause.errno
    return error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        if isinstance(error, ModuleNotFoundError):
            advice = f'pip install "wordkiln[{extra}]"'
        else:  # it is installed, so pip would do nothing
            advice = f"it is installed, but importing it fails: {error}"
        raise MissingExtraError(f"This needs {library}: {advice}") from error

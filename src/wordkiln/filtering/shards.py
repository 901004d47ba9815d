"""Which files are read, and which file each of them is written to."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, RawIOBase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from wordkiln.data.sources.files import files_of, is_archive
from wordkiln.errors import FileError, OptionError, OptionTypeError, ReadError, warn
from wordkiln.io.addresses import is_address
from wordkiln.io.streams import COMPRESSIONS, Member, ending_of, members, split_member
from wordkiln.io.tables import JSON_ENDINGS, PARQUET_ENDINGS
from wordkiln.io.text import name_of

FORMAT_OF_ENDING = {
    **dict.fromkeys(JSON_ENDINGS, "jsonl"),
    **dict.fromkeys(PARQUET_ENDINGS, "parquet"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "text",
    ".text": "text",
}

Shard = Path | Member
Output = Any  # a Path, or a binary file that is open


@dataclass(frozen=True)
class Job:
    """Shards that go, in order, into one output."""

    shards: tuple[Shard, ...]
    kept: Output
    dropped: Output | None
    set_aside: Output | None

    @property
    def outputs(self) -> list[Output]:
        return [each for each in (self.kept, self.dropped, self.set_aside) if each is not None]


class _Borrowed(RawIOBase):
    """The caller's stream, which stays open when this is closed."""

    def __init__(self, stream: Any) -> None:
        self.stream = getattr(stream, "buffer", stream)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if isinstance(data := self.stream.read(len(buffer)), str):
            raise OptionTypeError("The source is a stream of text. Open it in binary mode.")
        buffer[: len(data)] = data
        return len(data)


def find_shards(source: Any, format: str | None, stack: ExitStack) -> list[Shard]:
    """The files in order. Those in an archive can be read until `stack` closes."""
    if isinstance(source, list | tuple) and all(isinstance(each, str) for each in source):
        source = [Path(each) for each in source] if len(source) != 1 else source[0]
    if (found := files_of(source)) is None:
        raise OptionTypeError(
            f"The source must be a file, a folder, a pattern or a stream, not {source!r:.60}. "
            "To label texts that are in memory, use predict_batch."
        )
    if not isinstance(found[0], Path | Member):
        name = "standard input" if source == "-" else name_of(found[0])
        return [Member(name, partial(BufferedReader, _Borrowed(found[0])))]
    shards: list[Any] = []
    for file in dict.fromkeys(found):
        shards += (
            members(file, stack) if isinstance(file, Path) and is_archive(str(file)) else [file]
        )
    if len(shards) == 1:
        return shards
    # Spark leaves _SUCCESS beside its data, and a published data set has a README.
    is_note = partial(re.fullmatch, r"(?i)_(success|.*metadata)|(readme|licen[cs]e)(\.\w+)?")
    shards = [shard for shard in shards if not is_note(PurePosixPath(shard.name).name)] or shards
    known = [shard for shard in shards if ending_of(shard.name) in FORMAT_OF_ENDING]
    if format or len(known) in (0, len(shards)):
        return shards
    other = next(shard for shard in shards if ending_of(shard.name) not in FORMAT_OF_ENDING)
    warn(
        f"Files whose names show no format were skipped: {len(shards) - len(known):,}, such as "
        f"{name_of(other)}. To read them too, pass format=."
    )
    return known


def plan_jobs(
    source: Any, shards: Sequence[Shard], outputs: dict[str, Any]
) -> tuple[list[Job], bool]:
    """The jobs, and whether they write to a folder.

    `outputs` has the arguments `output`, `dropped` and `set_aside`, by name.
    """
    is_one_file = len(shards) == 1 and not _is_folder_or_pattern(source)
    places: dict[str, Any] = {name: _place(name, value) for name, value in outputs.items()}
    is_one_file &= not _is_folder(outputs["output"], is_one_file)
    are_folders = {name: _is_folder(outputs[name], is_one_file) for name in outputs}
    for name, place in places.items():
        if (
            are_folders["output"]
            and place is not None
            and not (are_folders[name] or _discards(place))
        ):
            raise OptionError(f"The output is a folder, so {name} must be one too.")

    def job(shards: Sequence[Shard], name: str) -> Job:
        files = (place / name if are_folders[each] else place for each, place in places.items())
        return Job(tuple(shards), *files)

    if not are_folders["output"]:
        name = PurePosixPath(shards[0].name).name
        if isinstance(places["output"], Path):
            name = places["output"].name
        return [job(shards, name)], False
    names = _relative_names(source, shards)
    return [job([shard], name) for shard, name in zip(shards, names, strict=True)], True


def _is_folder_or_pattern(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or source == "-":
        return False
    if is_address(source):
        return str(source).endswith("/")
    path = os.path.expanduser(source)
    return os.path.isdir(path) or not (os.path.exists(path) or split_member(path)[1])


def _place(name: str, value: Any) -> Output | None:
    if value is None and name != "output":
        return None
    if is_address(value):
        raise OptionError(f"{name} must be a local path or a mounted folder, not an address.")
    if isinstance(value, str | os.PathLike) and value != "-":
        return Path(value).expanduser().absolute()
    if not callable(getattr(stream := sys.stdout if value == "-" else value, "write", None)):
        raise OptionTypeError(f"{name} must be a path or a binary file, not {value!r:.60}.")
    return getattr(stream, "buffer", stream)


def is_device(output: Output) -> bool:
    """Whether it is a path such as /dev/null or a named pipe, which must not be replaced."""
    return (
        isinstance(output, Path) and output.exists() and not (output.is_file() or output.is_dir())
    )


def _discards(output: Output) -> bool:
    return isinstance(output, Path) and output == Path(os.devnull).absolute()


def _is_folder(output: Any, is_one_file: bool) -> bool:
    if not isinstance(output, str | os.PathLike) or output == "-":
        return False
    path = os.path.expanduser(output)
    if path.endswith(("/", os.sep)) or os.path.isdir(path):
        return True
    is_named_as_file = ending_of(path) in FORMAT_OF_ENDING or path.lower().endswith(COMPRESSIONS)
    return not (is_one_file or is_named_as_file or os.path.exists(path))


def _source_folders(source: Any) -> list[Path]:
    given = source if isinstance(source, list | tuple) else [source]
    paths = (Path(p).expanduser().absolute() for p in given if isinstance(p, str | os.PathLike))
    return [path for path in paths if os.path.isdir(path)]


def _relative_names(source: Any, shards: Sequence[Shard]) -> list[str]:
    """Each shard's path below the source's folder, or below the fixed part of its pattern."""
    if source == "-" or hasattr(source, "read"):
        raise OptionError("The source is a stream, so the output must name a file, not a folder.")
    paths = [Path(os.path.abspath(s) if isinstance(s, Path) else s.name) for s in shards]
    tops = [path.parent for path in paths]
    for given in source if isinstance(source, list | tuple) else [source]:
        if _is_folder_or_pattern(given):
            top = Path(given if is_address(given) else os.path.abspath(os.path.expanduser(given)))
            while re.search(r"[*?\[]", str(top)) and not os.path.isdir(top):
                top = top.parent
            tops.append(top)
    levels = zip(*(top.parts for top in tops), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if outside := next((path for path in paths if ".." in path.parts[depth:]), None):
        raise ReadError(f"{outside} leads out of its folder, so it has no place in the output.")
    return ["/".join(path.parts[depth:]) for path in paths]


def _identity(file: Any) -> tuple[int, int] | None:
    """What is the same for all names of one regular file."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        place = file if isinstance(file, str | os.PathLike) else file.fileno()
        if os.path.isfile(place):
            return os.stat(place).st_dev, os.stat(place).st_ino
    return None


def check_outputs(source: Any, jobs: Sequence[Job], also_read: Iterable[Any]) -> None:
    """Refuse, before any work, outputs that would destroy an input or each other."""
    inputs = [sys.stdin if source == "-" else source, *also_read]
    inputs += [split_member(name_of(shard))[0] for job in jobs for shard in job.shards]
    identities = set(map(_identity, inputs)) - {None}
    folders = [folder.resolve() for folder in _source_folders(source)]
    outputs = [output for job in jobs for output in job.outputs if not _discards(output)]
    places = [output.resolve() if isinstance(output, Path) else output for output in outputs]
    uses = Counter(places)
    for output, place in zip(outputs, places, strict=True):
        problem = None
        if _identity(output) in identities:
            problem = "it is also an input"
        elif isinstance(place, Path) and any(map(place.is_relative_to, folders)):
            problem = "it lies in the folder that is read, where it would become an input"
        elif uses[place] > 1:
            problem = "two outputs have that name"
        if problem:
            raise FileError(f"Cannot write {name_of(output)}: {problem}. Name another place.")


def size_of(shard: Shard) -> int:
    """0 if it is not known."""
    return shard.stat().st_size if isinstance(shard, Path) and shard.is_file() else 0

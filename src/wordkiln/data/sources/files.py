"""Which files a source stands for, and which of them hold its text."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Set
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordkiln.errors import CorpusError, FileError, MissingFileError, did_you_mean, file_error, warn
from wordkiln.io.addresses import is_address, remote_files
from wordkiln.io.atomic import PathLike
from wordkiln.io.records import Column
from wordkiln.io.streams import (
    ARCHIVES,
    Member,
    ending_of,
    is_hidden,
    members,
    reading,
    split_member,
)
from wordkiln.io.tables import PARQUET_ENDINGS, TABLE_ENDINGS
from wordkiln.io.text import File, name_of

_TEXT_ENDINGS = {".txt", ".text", ".md", ".rst", ".log", *TABLE_ENDINGS}
_OTHER_ENDINGS = {
    f".{ending}"
    for kind in (
        "avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp",
        "avi flac m4a mkv mov mp3 mp4 ogg wav webm",
        "docx epub odp ods odt pdf ppt pptx xls xlsx",
        "7z jar kiln npy npz pkl pyc rar whl",
    )
    for ending in kind.split()
}
_INTO_ARCHIVE = re.compile(r"(?i)\.(zip|tar(\.\w+)?|tgz|tbz2|txz)[/\\]")
_UTF16_START = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|([^\0]\0){8}|(\0[^\0]){8}")


@dataclass(frozen=True)
class Files:
    """Files to read, either all as tables or all as plain text."""

    files: list[File]
    are_tables: bool


def files_of(source: Any) -> list[File] | None:
    """The files that `source` stands for, or None if it is an iterable of something else."""
    if isinstance(source, str) and source == "-":
        return [getattr(sys.stdin, "buffer", sys.stdin)]
    if is_address(source):
        return [*remote_files(source)]
    if isinstance(source, str | os.PathLike):
        return [*find_files(source)]
    if callable(getattr(source, "read", None)):
        return [source]
    is_collection = isinstance(source, list | tuple | Set)
    if is_collection and isinstance(next(iter(source), None), Member):
        return list(source)
    if not is_collection or not isinstance(next(iter(source), None), os.PathLike):
        return None
    files: list[File] = []
    for number, path in enumerate(sorted(source, key=str) if isinstance(source, Set) else source):
        if isinstance(path, Member):
            files.append(path)
            continue
        if not isinstance(path, os.PathLike):
            raise CorpusError(
                f"The corpus starts with a Path, but item {number + 1} is {path!r:.40}. "
                "Give only Paths, or only text."
            )
        files += find_files(path)
    return files


def find_files(path: PathLike) -> list[Path]:
    """The file, the files under the folder, or those that the pattern matches, in a fixed order."""
    name = os.path.expanduser(os.fspath(path))
    matches = [name] if os.path.exists(name) else _matches(name)
    if not matches and _leads_into_archive(name):
        return [Path(name).absolute()]
    if not matches:
        raise MissingFileError(_nothing_at(name))
    files: list[Path] = []
    for match in sorted(Path(match).absolute() for match in matches):
        files += _walk(match, frozenset()) if match.is_dir() else [match]
    if not files:
        raise CorpusError(f"The corpus is empty: {name} holds no files, or only hidden ones.")
    return list(dict.fromkeys(files))  # "**" matches a folder and also what is in it


def _matches(pattern: str) -> list[str]:
    return [] if "\0" in pattern or len(pattern) > 4096 else glob.glob(pattern, recursive=True)


def _nothing_at(name: str) -> str:
    if "://" in name:
        return f"{name} is not a local file. Give an address as a string, and by itself."
    shown = name if len(name) <= 200 else name[:200] + "..."
    if name.count(" ") > 2 or "\n" in name or (" " in name and not re.search(r"[/\\*]|\.\w", name)):
        return f"The path {shown!r} does not exist. If that is the text itself, put it in a list."
    if any(wildcard in name for wildcard in "*?["):
        return f"No file matches {shown}, and such a path does not exist. Check the pattern."
    beside = map(os.path.basename, _matches(os.path.join(glob.escape(os.path.dirname(name)), "*")))
    advice = did_you_mean(os.path.basename(name), beside) or " Check the path."
    return f"The file or folder {shown!r} does not exist.{advice}"


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link to a folder that we are already in
        return
    try:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if is_hidden(entry.name):
                continue
            if entry.is_dir():
                yield from _walk(folder / entry.name, above | {real})
            # A broken link is reported when it is read.
            elif entry.is_file() or not os.path.exists(entry):
                yield folder / entry.name
    except OSError as error:
        raise (
            error if isinstance(error, FileError) else file_error("read", folder, error)
        ) from error


def chosen_files(
    found: list[File], column: Column | None, encoding: str | None, stack: ExitStack
) -> Files:
    """The files to read, with each archive as a folder that stays open as long as `stack`."""
    if not isinstance(found[0], Path | Member):
        return Files(found, column is not None)
    named = [each for file in found for each in _unpacked(file, stack)]
    tables = [file for file, ending in named if ending in TABLE_ENDINGS]
    if column is not None and tables:
        others = [file for file, ending in named if ending not in TABLE_ENDINGS]
        _warn_of_skipped(others, "not CSV, TSV, JSON or Parquet, which column= asks for")
        return Files(tables, True)

    files, others = list[File](), list[File]()
    is_wide = 0 in "a".encode(encoding or "utf-8")  # then NUL bytes tell nothing
    for file, ending in named:
        if ending in _OTHER_ENDINGS:  # a file that was named by itself gets a look all the same
            is_text = len(named) == 1 and (is_wide or _starts_like_text(file))
        else:
            is_text = (
                len(named) == 1 or ending in _TEXT_ENDINGS or is_wide or _starts_like_text(file)
            )
        (files if is_text else others).append(file)
    if not files:
        saved = named[0][1] == ".kiln"
        advice = "Open it with wordkiln.load." if saved else "Save its text as one."
        raise CorpusError(f"{name_of(others[0])} is not a text file. {advice}")
    _warn_of_skipped(others, "not text")
    if 0 < len(tables) < len(files):
        is_binary = ending_of(name_of(tables[0])) in PARQUET_ENDINGS
        fate = "skipped" if is_binary else "read as plain text"
        warn(
            f"{name_of(tables[0])} is a table among text files, and is {fate}. "
            "Pass a pattern such as 'folder/*.txt', or column= to read the tables."
        )
        return Files([f for f in files if ending_of(name_of(f)) not in PARQUET_ENDINGS], False)
    return Files(files, column is not None or bool(tables))


def rereadable_files(source: Any, column: Column | None, encoding: str | None) -> Files | None:
    """The files to read, if other processes can open them: no stream, pipe or archive."""
    found = files_of(source) or []
    can_travel = (
        (isinstance(file, Member) or (isinstance(file, Path) and file.is_file()))
        and not is_archive(name_of(file))
        for file in found
    )
    return chosen_files(found, column, encoding, ExitStack()) if found and all(can_travel) else None


def _unpacked(file: Any, stack: ExitStack) -> list[tuple[File, str]]:
    """The file or its members, each with its ending."""
    if isinstance(file, Member):
        return [(file, ending_of(file.name))]
    inside = members(file, stack) if is_archive(name := str(file)) else []
    return [(member, ending_of(member.name)) for member in inside] or [(file, ending_of(name))]


def is_archive(name: str) -> bool:
    """Whether the name is that of an archive, or of something in one."""
    return ending_of(name) in ARCHIVES or _leads_into_archive(name)


def _leads_into_archive(name: str) -> bool:
    return bool(_INTO_ARCHIVE.search(name) and split_member(name)[1])


def _starts_like_text(file: File) -> bool:
    if not isinstance(file, Member) and not (isinstance(file, Path) and file.is_file()):
        return True  # a look into a pipe would take bytes out of it
    with reading(file) as stream:
        start = stream.read(1024)
    return not (0 in start or start.startswith(b"%PDF")) or bool(_UTF16_START.match(start))


def _warn_of_skipped(files: list[File], reason: str) -> None:
    if len(files) == 1:
        warn(f"{name_of(files[0])} was skipped: it is {reason}.")
    elif files:
        warn(f"{len(files):,} files were skipped, such as {name_of(files[0])}: they are {reason}.")

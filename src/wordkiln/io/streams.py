"""The one way to open a file that may be compressed, or be in a zip or tar archive.

A member of an archive is named as if the archive were a folder: "glove.zip/glove.50d.txt".
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Any

from wordkiln.errors import MissingFileError, OutOfMemoryError, ReadError, WordkilnError, file_error
from wordkiln.io.atomic import PathLike
from wordkiln.io.spool import Spool

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz")

_SIGNATURES = re.compile(
    rb"(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # or a frame to skip, as pzstd writes
    rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar(?:\x00|  \x00))",
    re.DOTALL,
)
# What marks a zip file as one of Microsoft Office, of LibreOffice or of Apple's Numbers and Pages.
_OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml", "Index/Document.iwa"}
_OLD_OFFICE_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NOTES = re.compile(r"(?i)(readme|licen[cs]e|copying|notice|citation)\b.*|.*\.(md|pdf|html)")


def ending_of(name: PathLike) -> str:
    """The ending of the name in lower case, before any for compression."""
    stem, ending = os.path.splitext(os.fspath(name).lower())
    return os.path.splitext(stem)[1] if ending in COMPRESSIONS else ending


def is_hidden(name: str) -> bool:
    """Whether this name in a folder is one that a system or a tool made for itself."""
    return name.startswith(".") or name in ("Thumbs.db", "desktop.ini", "__MACOSX")


def damaged(path: object, reason: str) -> ReadError:
    return ReadError(f"{path} is damaged: {reason.rstrip('.')}. Copy or download it again.")


def _office_file(path: object) -> ReadError:
    return ReadError(
        f"{path} is a workbook or a document of an office program, which cannot be read. Save a "
        'table as "CSV UTF-8", and a document as plain text.'
    )


def _codec(file: Any, mode: str, ending: str) -> Any:
    """The libraries are imported when needed, since a Python can be built without any of them."""
    if ending == ".gz" and mode == "rb":
        from zlib_ng import gzip_ng  # twice as fast, in a step that only one thread can do

        return gzip_ng.open(file, mode)  # type: ignore[no-untyped-call]
    if ending == ".gz":
        import gzip

        # With no name and no time in the header, the same data give the same bytes.
        return gzip.GzipFile("", mode, 6, file, mtime=0)
    if ending == ".bz2":
        import bz2

        return bz2.open(file, mode)
    if ending == ".xz":
        import lzma

        return lzma.open(file, mode)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    window = zstd.DecompressionParameter.window_log_max  # files of `zstd --long` pass its default
    options = {window: window.bounds()[1]} if mode == "rb" else None
    return zstd.ZstdFile(file, mode, options=options)  # type: ignore[call-overload]


@contextmanager
def compressing(file: BufferedIOBase, name: PathLike) -> Iterator[BufferedIOBase]:
    """A stream into an open file, compressed as the ending of `name` says."""
    if (ending := Path(name).suffix.lower()) in COMPRESSIONS:
        with _codec(file, "wb", ending) as stream:
            yield stream
    else:
        yield file


@contextmanager
def writing(draft: Path, name: PathLike) -> Iterator[BufferedIOBase]:
    """As `compressing`, into the file `draft`."""
    with draft.open("wb") as file, compressing(file, name) as stream:
        assert stream is not None
        yield stream


def is_packed(start: bytes) -> bool:
    """Whether a file that starts so is compressed, or is an archive."""
    return bool(_SIGNATURES.match(start)) or start.startswith(_OLD_OFFICE_START)


def _format_of(stream: Any) -> str:
    """The usual ending of a file that starts as this does, or ""."""
    found = _SIGNATURES.match(stream.peek(265))
    return f".{found.lastgroup}" if found else ""


def _decompressed(file: Any, stack: ExitStack) -> Any:
    ending = _format_of(file)
    return stack.enter_context(_codec(file, "rb", ending)) if ending in COMPRESSIONS else file


@contextmanager
def _read_errors(path: object) -> Iterator[None]:
    try:
        yield
    except WordkilnError:
        raise
    except EOFError as error:
        raise damaged(path, "it is cut short") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise file_error("read", path, error) from error
        library = type(error).__module__  # each has errors of its own
        if "zstd" in library and re.search("Unable to create|Allocation error", str(error)):
            raise OutOfMemoryError(f"There is no memory left to decompress {path}.") from error
        if isinstance(error, OSError) or re.search("zlib|lzma|zstd|zipfile|tarfile", library):
            raise damaged(path, str(error)) from error
        raise


@dataclass(frozen=True)
class Member:
    """A file in an open archive."""

    name: str  # the archive's path, and then the path within it
    open: Callable[[], Any]


def split_member(path: PathLike) -> tuple[Path, str]:
    """The archive that the path leads into and the rest of it, or else the whole path and ""."""
    whole = Path(os.path.expanduser(path))
    if not os.path.exists(whole):
        for parent in whole.parents:
            if os.path.isfile(parent):
                return parent, whole.relative_to(parent).as_posix()
    return whole, ""


def _listed(path: PathLike, stream: Any, stack: ExitStack) -> dict[str, Callable[[], Any]] | None:
    """How to open each file of the archive, or None if the stream is no archive."""
    if stream.peek(8).startswith(_OLD_OFFICE_START):
        raise _office_file(path)
    if (ending := _format_of(stream)) not in ARCHIVES:
        return None
    if not isinstance(stream, BufferedReader) or not stream.seekable():
        # Each step back in a compressed stream would decompress it anew.
        spool = stack.enter_context(closing(Spool()))
        while block := stream.read(1 << 20):
            spool.write(block)
        stream = spool.file
        stream.seek(0)
    if ending == ".tar":
        import tarfile

        tar = stack.enter_context(tarfile.TarFile(fileobj=stream))
        return {e.name: partial(tar.extractfile, e) for e in tar if e.isfile() or e.islnk()}
    import zipfile

    def unzip(entry: zipfile.ZipInfo) -> Any:
        try:
            return zipped.open(entry)
        except RuntimeError as error:
            raise ReadError(
                f"{path} is an archive with a password, or with a method of compression that "
                "Python lacks. Unpack it first."
            ) from error

    zipped = stack.enter_context(zipfile.ZipFile(stream))
    if _OFFICE_PARTS.intersection(zipped.namelist()):
        raise _office_file(path)
    return {e.filename: partial(unzip, e) for e in zipped.infolist() if not e.is_dir()}


def _open(path: PathLike, stack: ExitStack) -> tuple[Any, list[Member]]:
    """The file's decompressed stream and, if it is an archive, the members that `path` names."""
    try:
        outer, inner, file = path, "", open(os.path.expanduser(path), "rb")  # noqa: SIM115
    except (FileNotFoundError, NotADirectoryError):
        outer, inner = split_member(path)
        file = open(outer, "rb")  # noqa: SIM115
    stream = _decompressed(stack.enter_context(file), stack)
    if (listed := _listed(outer, stream, stack)) is None:
        if inner:
            raise MissingFileError(f"Cannot read {path}: {outer} is no folder and no archive.")
        return stream, []
    openers = {"/".join(Path(name.lstrip("/")).parts): opener for name, opener in listed.items()}
    visible = [name for name in openers if not any(map(is_hidden, name.split("/")))]
    patterns = (inner or "*", f"{inner}/*")
    names = [name for name in visible if any(fnmatchcase(name, each) for each in patterns)]
    names = [inner] if inner in openers else sorted(names, key=lambda name: name.split("/"))
    if not names:
        kind, wanted = (MissingFileError, repr(inner)) if inner else (ReadError, "files")
        raise kind(f"The archive {outer} has no {wanted}. It holds: {_shown(visible)}.")
    return stream, [Member(f"{outer}/{name}", openers[name]) for name in names]


def _shown(names: list[str]) -> str:
    return (", ".join(names[:20]) or "nothing") + (", ..." if len(names) > 20 else "")


def members(path: PathLike, stack: ExitStack) -> list[Member]:
    """The files of an archive in order of name, readable until `stack` closes; of another, none.

    A path that goes on into the archive picks a file, a folder, or those that match a pattern.
    """
    with _read_errors(path):
        return _open(path, stack)[1]


@contextmanager
def reading(path: PathLike | Member) -> Iterator[BufferedIOBase]:
    """The bytes of a file, or of the one file in an archive, decompressed if need be.

    The first bytes decide, not the name. Only for a plain file is the type `BufferedReader`.
    """
    with _read_errors(path.name if isinstance(path, Member) else path), ExitStack() as stack:
        stream, found = (None, [path]) if isinstance(path, Member) else _open(path, stack)
        if found:
            stream = _decompressed(stack.enter_context(_only(path, found).open()), stack)
        assert stream is not None
        yield stream


def _only(path: object, found: list[Member]) -> Member:
    data = [member for member in found if not _NOTES.fullmatch(os.path.basename(member.name))]
    if len(choices := data or found) > 1:
        raise ReadError(
            f"{path} is an archive of {len(choices):,} files. Name the one to read: "
            f"{_shown([member.name for member in choices])}."
        )
    return choices[0]

"""The user's cache: each name is fetched and converted once, and is a kiln file from then on."""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wordkiln.downloads.catalogue import published
from wordkiln.downloads.hub import SCHEME, HubName, fetch_from_hub
from wordkiln.downloads.web import fetch_published
from wordkiln.errors import FileError, FormatError, MissingFileError, OptionTypeError, import_extra
from wordkiln.formats.fasttext import holds_classifier
from wordkiln.formats.kiln import looks_like_kiln
from wordkiln.io.cache import cache_folder
from wordkiln.io.streams import reading
from wordkiln.models.loading import load
from wordkiln.runtime.checks import flag
from wordkiln.vectors.keyed import KeyedVectors

Fetch = Callable[[Path, bool], Path]  # given a folder and whether to show progress


def pretrained(
    name: str, *, progress: bool = True, refresh: bool = False, mmap: bool | None = None
) -> Any:
    """Fetch and open published vectors or a published model.

    The first call fetches the file and converts it. Later calls need no network.

    Args:
        name: One of `list_pretrained()`, or "hf://owner/name" for the Hugging Face hub.
        progress: Whether to show a bar while fetching.
        refresh: Fetch it again, even if it is in the cache.
        mmap: Whether to map the file into memory instead of reading it. By default only a file of
            more than 1 GiB is mapped.

    Returns:
        `KeyedVectors`, or the model if the file holds one.

    Raises:
        DownloadError: The file cannot be fetched, or does not match its checksum.
        FormatError: The file is damaged.
    """
    mmap = None if mmap is None else flag("mmap", mmap)
    path = cached_file(name, flag("progress", progress), flag("refresh", refresh))
    try:
        return load(path, mmap=mmap)
    except FormatError as error:
        raise FormatError(f"{error} refresh=True fetches {name} again.") from error


def cached_file(name: str, progress: bool, refresh: bool) -> Path:
    """The kiln file of this name, which is made if need be."""
    stem, origin, fetch = _source(name)
    target = cache_folder() / f"{stem}.kiln"
    if target.exists() and not refresh:
        return target
    # What was fetched stays in this folder until it is converted, so a lack of memory or of disk
    # does not cost a second download.
    folder = target.with_name(f"{_quoted(origin)}.download")
    lock = import_extra("filelock", "pretrained").FileLock(folder.with_suffix(".lock"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        Path(lock.lock_file).touch()
    except OSError as error:
        raise FileError(
            f"Cannot write to the cache {target.parent}: {error.strerror}. Set WORDKILN_CACHE to "
            "another folder."
        ) from error
    with lock:
        if target.exists() and not refresh:  # another process was fetching it
            return target
        if refresh:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        try:
            _opened(fetch(folder, progress)).save(target)
        except (FormatError, MissingFileError) as error:
            # Advice on an archive must give names that work here, and following it costs nothing.
            error.args = (str(error).replace(str(folder), origin),)
            if not re.search(r"is an archive of|^The archive", str(error)):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)
    return target


def _source(name: str) -> tuple[str, str, Fetch]:
    """What the name is called in the cache, the name of its origin, and how to fetch it."""
    if not isinstance(name, str):
        raise OptionTypeError(f"name must be a string, not {name!r:.60}. load() opens a file.")
    if (name := name.strip()).startswith(SCHEME):
        model = HubName.parse(name)
        origin = str(replace(model, file=None))
        return f"hub/{_quoted(str(model))}", origin, partial(fetch_from_hub, model)
    file = published(name)
    return file.name, file.name, partial(fetch_published, file)


def _quoted(name: str) -> str:
    return quote(name.removeprefix(SCHEME), safe="@")


def _opened(path: Path) -> Any:
    """Open a fetched file. Of another tool's word model, only the vectors are kept."""
    if not path.is_dir():
        with reading(path) as stream:
            start = stream.read(256)
        if looks_like_kiln(start) or holds_classifier(start):
            return load(path)
    return KeyedVectors.load(path)

"""What the exports share: checks of the vectors, and writing a folder of files."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from wordkiln.errors import FileError, FormatError, file_error
from wordkiln.io.atomic import PathLike, replacing
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.lookup import VectorsLike, as_vectors


def exportable(given: VectorsLike, name: str = "kv") -> KeyedVectors:
    if not len(kv := as_vectors(given, name)):
        raise FormatError("There are no vectors to export.")
    return kv


def text_keys(kv: KeyedVectors, library: str) -> list[str]:
    """The keys, for a library that has only text for keys."""
    keys = [str(key) for key in kv.index_to_key]
    if len(set(keys)) < len(keys):
        twice = Counter(keys).most_common(1)[0][0]
        raise FormatError(f"{library} cannot tell the key {twice} from the key {twice!r}.")
    try:
        "".join(keys).encode()
    except UnicodeEncodeError as error:
        around = error.object[max(0, error.start - 10) : error.end + 10]
        raise FormatError(f"{library} needs keys of valid Unicode, unlike {around!r}.") from error
    return keys


def write_folder(folder: PathLike, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write each named file with its function. No file is put in place until all are written."""
    targets = [Path(folder).expanduser() / name for name in writers]
    there = [target for target in targets if target.exists()]
    if 0 < len(there) < len(targets):
        raise FileError(
            f"{there[0]} exists, and is not part of an earlier export. Name another folder."
        )
    try:
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error("make the folder", folder, error) from error
    with ExitStack() as stack:
        for target, write in zip(targets, writers.values(), strict=True):
            write(stack.enter_context(replacing(target)))

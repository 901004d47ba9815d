"""The user's cache folder, and its notes of which files have been verified."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wordkiln.io.atomic import PathLike


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("WORDKILN_CACHE") or user_cache_dir("wordkiln")).expanduser()


@contextmanager
def verified_once(path: PathLike, status: os.stat_result) -> Iterator[bool]:
    """Gives whether the block has to verify the file, which is noted if the block ends well.

    Any write, copy or move changes the file's `status`. Without a cache that can be written, the
    file has to be verified each time.
    """
    from hashlib import sha256

    name = sha256(os.fsencode(Path(path).expanduser().resolve())).hexdigest()
    note = cache_folder() / "verified" / name
    facts = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    is_needed = True
    with suppress(OSError):
        is_needed = note.read_bytes() != repr(facts).encode()
    yield is_needed
    if is_needed:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(repr(facts).encode())

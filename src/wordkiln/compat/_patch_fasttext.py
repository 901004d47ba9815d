"""Making `import fasttext` give the stand-in."""

import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path
from typing import Any

from wordkiln.compat import fasttext
from wordkiln.errors import warn

# Some libraries, such as datatrove, refuse to start unless one of these is installed.
_DISTRIBUTIONS = ("fasttext", "fasttext-wheel", "fasttext-numpy2", "fasttext-numpy2-wheel")


class _StandIn(Distribution):
    def __init__(self, name: str) -> None:
        self.text = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.9.2\nSummary: wordkiln\n"

    def read_text(self, filename: str) -> str | None:
        return self.text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Path:
        return Path(__file__).parent / str(path)


class _Finder(DistributionFinder):
    def find_spec(self, *details: object) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Distribution]:
        wanted = (getattr(context, "name", None) or "").lower().replace("_", "-")
        return (_StandIn(name) for name in _DISTRIBUTIONS if wanted in ("", name))


def patch_fasttext() -> None:
    """Make `import fasttext` give wordkiln's stand-in, whether or not fastText is installed.

    Call it at the top of the program, before importing the libraries that use fastText. Worker
    processes that import the program's main module then call it too. It warns if fastText has been
    imported already.
    """
    if (earlier := sys.modules.get("fasttext")) is fasttext:
        return
    if earlier is not None:
        warn(
            "fasttext has been imported already, and the modules that did so keep it. Call "
            "patch_fasttext() before importing them."
        )
    sys.modules["fasttext"] = fasttext
    sys.modules["fasttext.FastText"] = fasttext.FastText
    sys.modules["fasttext.util"] = sys.modules["fasttext.util.util"] = fasttext.util
    sys.meta_path.append(_Finder())

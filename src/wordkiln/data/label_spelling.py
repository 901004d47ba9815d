"""Notices one label that was typed in two ways."""

from collections.abc import Hashable, Iterable
from unicodedata import normalize

from wordkiln.errors import warn


def warn_of_lookalikes(labels: Iterable[Hashable]) -> None:
    """They are not merged, since only the user knows whether "US" and "us" are one class."""
    first_spellings: dict[str, Hashable] = {}
    for label in labels:
        plain = normalize("NFKC", str(label)).casefold().strip().rstrip(".")
        first = first_spellings.setdefault(plain, label)
        if first is not label:
            warn(
                f"The labels {first!a} and {label!a} look alike, but count as two classes. "
                "If they are one, spell them the same."
            )
            return

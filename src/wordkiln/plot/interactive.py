"""A map as one HTML file that needs nothing else."""

import json
import re
from html import escape
from importlib.resources import files

import numpy as np

from wordkiln.io.atomic import PathLike, check_writable, replacing
from wordkiln.plot.canvas import COLOURS
from wordkiln.plot.layout import METHODS, Selection, lay_out
from wordkiln.runtime.checks import Whole
from wordkiln.vectors.lookup import VectorsLike, as_vectors


def html(
    kv: VectorsLike,
    path: PathLike,
    words: Selection = 3_000,
    *,
    method: str = "tsne",
    topn: int = 10,
    title: str | None = None,
    seed: int = 1,
) -> None:
    """Write an interactive map of words as one HTML file, with search and zoom.

    Args:
        kv: The vectors, or a model that has them.
        path: The file to write.
        words: A list of words, a dict of such lists (one colour each), or how many of the first.
        method: How the words are laid out: "pca", "tsne" or "umap".
        topn: How many neighbours a click on a word shows. They come from all of `kv`, so some may
            not be on the map.
        title: The heading of the page.
        seed: The seed of the layout.

    Raises:
        FileError: The file cannot be written.
        MissingExtraError: The library that `method` needs is not installed.
    """
    kv = as_vectors(kv, "kv")
    topn = Whole(0, 100)("topn", topn)
    check_writable(path)
    layout = lay_out(kv, words, method, seed)
    # Neighbours that are not on the map are numbered after the words that are.
    number_of = {key: number for number, key in enumerate(layout.keys)}
    neighbours = [
        [(number_of.setdefault(key, len(number_of)), round(cosine, 3)) for key, cosine in nearest]
        for nearest in kv.most_similar_batch(layout.keys, topn)
    ]
    points = layout.points - (layout.points.min(axis=0) + layout.points.max(axis=0)) / 2
    content = {
        "words": [str(key) for key in number_of],
        "points": (points / (np.abs(points).max() or 1)).round(5).tolist(),
        "neighbours": neighbours,
        "groups": layout.groups,
        "groupOf": layout.group_of.tolist(),
        "colours": COLOURS,
    }
    folder = files("wordkiln.plot")
    parts = {
        "title": escape(str(title or "") or f"{len(layout.keys):,} words by {METHODS[method]}"),
        # Without "<" no word can end the script element, or open a comment in it.
        "content": json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
        "script": folder.joinpath("map.js").read_text("utf-8"),
    }
    template = folder.joinpath("map.html").read_text("utf-8")
    # In one pass, so that a word such as "{{script}}" is not filled in too.
    page = re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], template)
    with replacing(path) as draft:
        draft.write_bytes(page.encode("utf-8", "replace"))

"""Words as points in a plane."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wordkiln.plot.canvas import INK, add_legend, add_title, colour, new_axes
from wordkiln.plot.labels import add_labels
from wordkiln.plot.layout import Selection, lay_out, principal_axes
from wordkiln.runtime.checks import Whole
from wordkiln.vectors.lookup import Lookup, Pairs, VectorsLike, as_vectors, unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def words(
    kv: VectorsLike,
    words: Selection = 100,
    *,
    method: str = "pca",
    labels: int = 300,
    title: str | None = None,
    seed: int = 1,
    ax: Axes | None = None,
) -> Figure:
    """Plot a map of words, with labels that do not overlap.

    Args:
        kv: The vectors, or a model that has them.
        words: A list of words, a dict of such lists (one colour each), or how many of the first.
        method: How the words are laid out: "pca", "tsne" or "umap".
        labels: Only this many of the words, the first, get a label.
        title: The text above the plot.
        seed: The seed of the layout.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        MissingExtraError: Matplotlib, or the library that `method` needs, is not installed.
    """
    kv = as_vectors(kv, "kv")
    labels = Whole(0, 2_000)("labels", labels)
    layout = lay_out(kv, words, method, seed)
    named = layout.keys[:labels]
    width = float(np.clip(4 + 0.62 * np.sqrt(len(named)), 7, 24))
    figure, ax = new_axes(ax, width, 0.68 * width)
    size = 22 if len(layout.keys) <= 300 else 6
    dots = []
    for group in range(max(1, len(layout.groups))):
        x, y = layout.points[layout.group_of == group].T
        dots.append(ax.scatter(x, y, s=size, c=colour(group), lw=0))
    _as_map(ax, title)
    ax.set_aspect("equal", adjustable="datalim")  # so that distances can be compared
    if layout.groups:
        add_legend(ax, dots, layout.groups, loc="upper left", bbox_to_anchor=(1, 1))
    inks = [colour(group) if layout.groups else INK for group in layout.group_of.tolist()]
    add_labels(ax, named, layout.points, inks, 10 if len(named) <= 80 else 8.5)
    return figure


def analogies(
    kv: VectorsLike, pairs: Pairs, *, title: str | None = None, ax: Axes | None = None
) -> Figure:
    """Plot an arrow from the first word of each pair to the second.

    The arrows are parallel if the pairs share a relation. The horizontal axis is the pairs' mean
    difference. The vertical one is the direction, at a right angle to that, in which the words
    differ most.

    Args:
        kv: The vectors, or a model that has them.
        pairs: The pairs of words, as a list or the path of a file.
        title: The text above the plot.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        MissingExtraError: Matplotlib is not installed.
    """
    kv = as_vectors(kv, "kv")
    lookup = Lookup(kv)
    ends = lookup.pairs("pairs", pairs)
    rows, ends = np.unique(ends.ravel(), return_inverse=True)
    ends = ends.reshape(-1, 2)
    vectors = unit(kv.vectors[rows])
    vectors -= vectors.mean(axis=0)
    along = unit((vectors[ends[:, 1]] - vectors[ends[:, 0]]).mean(axis=0))
    rest = vectors - np.outer(vectors @ along, along)
    points = np.column_stack([vectors @ along, rest @ principal_axes(rest, 1)])

    figure, ax = new_axes(ax, 8, float(np.clip(3 + 0.25 * len(ends), 4, 16)))
    inks = [colour(0 if index in ends[:, 0] else 1) for index in range(len(rows))]
    ax.scatter(points[:, 0], points[:, 1], s=26, c=inks, lw=0, zorder=3)
    arrow = {"arrowstyle": "-|>", "color": "#8793a1", "shrinkA": 4, "shrinkB": 4, "linewidth": 1}
    for start, end in points[ends]:
        ax.annotate("", tuple(end), tuple(start), arrowprops=arrow)
    _as_map(ax, title)
    ax.margins(x=0.16)
    shafts = np.linspace(points[ends[:, 0]], points[ends[:, 1]], 80).reshape(-1, 2)
    add_labels(ax, lookup.keys(rows), points, inks, 10, avoid=shafts)
    return figure


def _as_map(ax: Axes, title: str | None) -> None:
    ax.set_axis_off()  # the coordinates mean nothing
    ax.margins(0.08)
    add_title(ax, title)

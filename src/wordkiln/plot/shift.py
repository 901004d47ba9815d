"""One word between its neighbours in two corpora."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wordkiln.analysis.comparison import Comparison
from wordkiln.errors import OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.plot.canvas import COLOURS, INK, add_legend, add_title, new_axes, shown
from wordkiln.plot.labels import add_labels
from wordkiln.plot.layout import principal_axes
from wordkiln.vectors.lookup import unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def shift(
    comparison: Comparison,
    word: Key,
    *,
    names: tuple[str, str] = ("first corpus", "second corpus"),
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot how a word moves from its neighbours in one corpus to those in the other.

    Args:
        comparison: What `wordkiln.compare` returned.
        word: The word to show.
        names: The names of the two corpora in the legend.
        title: The text above the plot.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        UnknownWordError: The word was not compared.
        MissingExtraError: Matplotlib is not installed.
    """
    if not isinstance(comparison, Comparison):
        raise OptionTypeError(
            f"comparison must be what wordkiln.compare returns, not {type(comparison).__name__}."
        )
    if not isinstance(names, tuple | list) or len(names) != 2:
        raise OptionTypeError(f"names must hold the names of two corpora, not {names!r:.60}.")
    row, (first, second) = comparison.row(word), comparison.vectors
    near_first, near_second = row.neighbours
    groups = (
        [key for key in near_first if key not in near_second],
        [key for key in near_second if key not in near_first],
        [key for key in near_first if key in near_second],
    )
    ends = unit(np.array([first[row.word], second[row.word]]))
    shared = unit(first[groups[2]]) + unit(second[groups[2]])
    vectors = unit(np.vstack([ends, first[groups[0]], second[groups[1]], shared]))

    # The horizontal axis is the shift, and the vertical one what else sets the words apart.
    vectors -= vectors.mean(axis=0)
    along = unit(ends[1] - ends[0])
    if not along.any():
        along = principal_axes(vectors, 1)[:, 0]
    rest = vectors - np.outer(vectors @ along, along)
    points = np.column_stack([vectors @ along, rest @ principal_axes(rest, 1)])

    figure, ax = new_axes(ax, 8, 5.2)
    inks = COLOURS[0], COLOURS[1], COLOURS[-1]
    group_of = np.repeat(range(3), [len(group) for group in groups])
    clouds = (points[2:][group_of == at].T for at in range(3))
    dots = [ax.scatter(x, y, s=22, c=ink, lw=0) for (x, y), ink in zip(clouds, inks, strict=True)]
    ax.scatter(points[:2, 0], points[:2, 1], s=60, c=inks[:2], marker="D", edgecolors=INK, zorder=3)
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 7, "shrinkB": 7, "linewidth": 1.4}
    ax.annotate("", tuple(points[1]), tuple(points[0]), arrowprops=arrow)
    ax.set_axis_off()
    ax.margins(0.14, 0.1)
    ax.set_aspect("equal", adjustable="datalim")  # so that a small shift looks small
    legend = [f"{name} ({count:,} times)" for name, count in zip(names, row.counts, strict=True)]
    legend += ["near in both"] * bool(groups[2])
    where = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
    add_legend(ax, dots[: len(legend)], legend, **where)
    verdict = "changed" if row.changed else "no more than chance"
    heading = f"{shown(row.word)}: {verdict} (score {row.score:.2f})"
    add_title(ax, heading if title is None else title)
    keys = [row.word, row.word, *(key for group in groups for key in group)]
    colours = [INK, INK, *(inks[at] for at in group_of.tolist())]
    add_labels(ax, keys, points, colours, 10, avoid=np.linspace(points[0], points[1], 80))
    return figure

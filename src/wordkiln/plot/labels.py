"""Labels that overlap nothing. Each takes the nearest free place, so the result is repeatable."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import warn
from wordkiln.plot.canvas import FAINT, plain_text, shown
from wordkiln.vectors.lookup import Matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAPS = np.array([4, 7, 12, 18, 26, 36, 48, 62])  # from a dot to its label, in points
_NEEDS_A_LINE = 10
_DOT = 2.5
_ANGLES = np.radians([0, 180, 90, 270, 30, 330, 150, 210, 60, 300, 120, 240])
_WAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def add_labels(
    ax: Axes,
    keys: Sequence[object],
    points: Matrix,
    colours: Sequence[str],
    size: float,
    avoid: Matrix | None = None,
) -> None:
    """Label the first `len(keys)` points, clear of their dots and if possible of `avoid`.

    Call it last: it measures the finished axes.
    """
    texts = [shown(key) for key in keys]
    style = {"fontsize": size, "ha": "center", "va": "center", **plain_text(texts)}
    with warnings.catch_warnings():
        # plain_text has already warned of missing glyphs.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        ax.figure.figure.draw_without_rendering()
        probe, sizes = ax.text(0, 0, "", **style), []
        for text in texts:
            probe.set_text(text)
            sizes.append(probe.get_window_extent().size)
        probe.remove()
    scale = 72 / ax.figure.dpi
    dots = ax.transData.transform(points[: len(texts)]) * scale
    soft = np.empty((0, 2)) if avoid is None else ax.transData.transform(avoid) * scale
    halves = np.reshape(sizes, (-1, 2)) * scale / 2 + (1.5, 0.5)
    places = _places(dots, halves, ax.get_window_extent().get_points() * scale, soft)
    line = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 2}
    for index, (offset, gap) in places.items():
        ax.annotate(
            texts[index],
            tuple(points[index]),
            tuple(offset),
            textcoords="offset points",
            color=colours[index],
            arrowprops=line if gap > _NEEDS_A_LINE else None,
            bbox={"pad": 0, "facecolor": "none", "edgecolor": "none"},  # where the line ends
            **style,
        ).set_in_layout(False)
    if len(places) < len(texts):
        warn(
            f"{len(texts) - len(places):,} of {len(texts):,} labels found no room and are left "
            "out. Plot fewer words, pass a larger ax=, or use plot.html."
        )


def _places(
    dots: Matrix, halves: Matrix, frame: Matrix, avoid: Matrix
) -> dict[int, tuple[Matrix, float]]:
    """The offset of each label's centre from its dot, and the gap between them."""
    taken, taken_halves = dots, np.full(dots.shape, _DOT)
    gaps = np.repeat(_GAPS, len(_WAYS))
    places = {}
    edges = _WAYS / np.abs(_WAYS).max(axis=1, keepdims=True)  # of a box, in each direction
    crowding = np.exp(-np.linalg.norm(dots[:, None] - dots, axis=2) / 20).sum(axis=1)
    # The most crowded labels are placed first.
    for index in np.argsort(-crowding, kind="stable").tolist():
        dot, half = dots[index], halves[index]
        offsets = (edges * half + _GAPS[:, None, None] * _WAYS).reshape(-1, 2)
        centres = dot + offsets
        free = ((centres - half >= frame[0]) & (centres + half <= frame[1])).all(axis=1)
        free &= ~_hits(centres, half, taken, taken_halves)
        if not free.any():
            continue
        costs = gaps + 15 * _hits(centres, half, avoid, 1.0)
        # A line that runs through another label or dot would seem to belong to that.
        line_steps = dot + np.linspace(0.25, 0.8, 5)[:, None, None] * offsets
        others = np.abs(taken - dot).max(axis=1) > 0
        for step in line_steps:
            costs = costs + 20 * _hits(step, np.zeros(2), taken[others], taken_halves[others])
        best = np.where(free, costs, np.inf).argmin()
        if gaps[best] > _NEEDS_A_LINE:
            avoid = np.vstack([avoid, line_steps[:, best]])
        places[index] = offsets[best], float(gaps[best])
        taken, taken_halves = np.vstack([taken, centres[best]]), np.vstack([taken_halves, half])
    return dict(sorted(places.items()))


def _hits(
    centres: Matrix, half: Matrix, others: Matrix, halves: Matrix | float
) -> NDArray[np.bool_]:
    close = np.abs(centres[:, None] - others) < half + halves
    return np.asarray(np.any(close[..., 0] & close[..., 1], axis=1))

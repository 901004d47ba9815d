"""Which labels a classifier takes for which."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from wordkiln.errors import OptionTypeError
from wordkiln.models.classifier.scores import ClassifierScore
from wordkiln.plot.canvas import INK, add_title, new_axes, plain_text, shown
from wordkiln.runtime.checks import Whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def confusion(
    score: ClassifierScore, topn: int = 20, *, title: str | None = None, ax: Axes | None = None
) -> Figure:
    """Plot the counts of true labels against predicted ones, shaded by share of the true label.

    Args:
        score: What `Classifier.evaluate` returned.
        topn: The most labels to draw. Of more, those that are most often confused are chosen.
        title: The text above the plot.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        OptionTypeError: `score` is not the result of `Classifier.evaluate`.
        MissingExtraError: Matplotlib is not installed.
    """
    if not isinstance(score, ClassifierScore):
        raise OptionTypeError(
            f"Expected the result of model.evaluate(texts, labels), not {score!r:.60}."
        )
    mistakes = sorted(
        (pair for pair in score.pairs if pair[0] != pair[1]), key=score.pairs.__getitem__
    )
    ranked = dict.fromkeys(
        [*(label for pair in reversed(mistakes) for label in pair), *score.labels]
    )
    labels = score.labels if len(ranked) <= Whole(2)("topn", topn) else list(ranked)[:topn]
    counts = np.array(
        [[score.pairs.get((truth, guess), 0) for guess in labels] for truth in labels]
    )
    shares = counts / np.array([[max(1, score.by_label[label].support)] for label in labels])

    names = list(map(shown, labels))
    side = 2.4 + 0.34 * len(labels) + 0.06 * max(map(len, names))
    figure, ax = new_axes(ax, side, side)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts).tolist():
        ink = "white" if shares[row, column] > 0.55 else INK
        ax.text(column, row, counts[row, column], ha="center", va="center", color=ink, size=8)
    style = plain_text(names)
    ax.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **style
    )
    ax.set_yticks(range(len(names)), names, **style)
    part = f" ({len(labels)} of {len(ranked):,})" * (len(labels) < len(ranked))
    ax.set(xlabel="predicted label", ylabel=f"true label{part}")
    add_title(ax, title)
    return figure

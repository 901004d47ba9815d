"""Loss curves, and words along a bias axis."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wordkiln.debias.directions import basis_of_pairs
from wordkiln.debias.measures import check_same_words
from wordkiln.errors import NotTrainedError, OptionError, OptionTypeError
from wordkiln.plot.canvas import FAINT, add_legend, add_title, colour, new_axes, plain_text, shown
from wordkiln.runtime.checks import Whole
from wordkiln.vectors.lookup import Lookup, Pairs, VectorsLike, Words, as_vectors, unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from wordkiln.models.base import Model


def loss(
    models: Model[Any] | Mapping[str, Model[Any]],
    *,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the mean loss of each epoch. Validation loss is dashed.

    Args:
        models: A trained model, or a dict from names to models.
        title: The text above the plot.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        NotTrainedError: A model has not trained for any epoch.
        MissingExtraError: Matplotlib is not installed.
    """
    named = models if isinstance(models, Mapping) else {"training": models}
    if not named:
        raise OptionError("There is no model to plot.")
    for model in named.values():
        if not hasattr(model, "history"):
            kind = f"{type(model).__module__}.{type(model).__name__}"
            raise OptionTypeError(
                "A loss curve needs a model with a .history, such as wk.Word2Vec. "
                f"A {kind} keeps none."
            )
        if not model.history:
            raise NotTrainedError(f"This {type(model).__name__} has trained no epoch.")
    figure, ax = new_axes(ax, 7, 4.2)
    lines, names = [], []
    for index, (name, model) in enumerate(named.items()):
        epochs = np.arange(1, len(model.history) + 1)
        marker = "o" if len(epochs) <= 30 else ""
        training = [epoch.loss for epoch in model.history]
        lines += ax.plot(epochs, training, color=colour(index), marker=marker, ms=4)
        names.append(str(name))
        held_out = np.array([epoch.validation_loss for epoch in model.history], float)
        if not np.isnan(held_out).all():
            lines += ax.plot(epochs, held_out, "--", color=colour(index), marker=marker, ms=4)
            names.append(f"{name}, validation" if named is models else "validation")
    ax.set(xlabel="epoch", ylabel="mean loss")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.grid(axis="y", color=FAINT, linewidth=0.4)
    add_legend(ax, lines, names)
    add_title(ax, title)
    return figure


def bias(
    before: VectorsLike,
    after: VectorsLike | None,
    definitional_pairs: Pairs,
    words: Words,
    *,
    limit: int = 30,
    method: str = "pca",
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot each word's cosine with the bias direction, before and after debiasing.

    Args:
        before: The vectors in which the direction is found.
        after: The debiased vectors, or None to show only `before`.
        definitional_pairs: Pairs such as ("she", "he") whose differences define the bias, as a list
            or the path of a file.
        words: The words to show, as a list or the path of a file.
        limit: Of more words than this, only those nearest to either end are shown.
        method: "pca" or "mean", as in `debias.direction`.
        title: The text above the plot.
        ax: Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The Matplotlib figure.

    Raises:
        UnknownWordError: The vectors know nothing in a list that is required. Other unknown words
            are left out with a warning.
        MissingExtraError: Matplotlib is not installed.
    """
    before = as_vectors(before, "before")
    limit = Whole(2, 500)("limit", limit)
    lookup = Lookup(before)
    if after is not None:
        after = as_vectors(after, "after")
        check_same_words(before, after)
    pairs = lookup.pairs("definitional_pairs", definitional_pairs)
    axis = basis_of_pairs(before, pairs, 1, method)[0]
    rows = lookup.words("words", words)
    rows = rows[np.argsort(unit(before.vectors[rows]) @ axis, kind="stable")]
    if len(rows) > limit:
        rows = np.concatenate([rows[: limit // 2], rows[limit // 2 - limit :]])
    old, heights = unit(before.vectors[rows]) @ axis, np.arange(len(rows))
    new = np.zeros(len(rows)) if after is None else unit(after.vectors[rows]) @ axis

    figure, ax = new_axes(ax, 7, 1.3 + 0.2 * len(rows))
    ax.axvline(0, color=FAINT, linewidth=0.8, zorder=0)
    ax.hlines(heights, old, new, color=FAINT, zorder=1)
    dots = [ax.scatter(old, heights, s=30, c=colour(1), lw=0, zorder=2)]
    if after is not None:
        dots.append(ax.scatter(new, heights, s=30, c=colour(0), lw=0, zorder=2))
        add_legend(ax, dots, ["before", "after"], loc="upper left", bbox_to_anchor=(1, 1))
    names = [shown(key) for key in lookup.keys(rows)]
    ax.set_yticks(heights, names, **plain_text(names))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    reach = 1.08 * max(np.abs(old).max(), np.abs(new).max(), 0.01)
    ax.set(xlim=(-reach, reach), ylim=(-0.8, len(rows) - 0.2))
    ends = pairs[0][np.argsort(unit(before.vectors[pairs[0]]) @ axis)]
    caption = "← {}      cosine with the bias direction      {} →"
    caption = caption.format(*map(shown, lookup.keys(ends)))
    ax.set_xlabel(caption, **plain_text([caption]))
    add_title(ax, title)
    return figure

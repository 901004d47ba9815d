"""Which words a map shows, and where."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from wordkiln.errors import LimitError, OptionError, import_extra
from wordkiln.formats.keys import Key
from wordkiln.runtime.checks import OneOf, Whole
from wordkiln.vectors.keyed import KeyedVectors
from wordkiln.vectors.lookup import Lookup, Matrix, Rows, Words, unit

Selection = int | Words | Mapping[str, Words]

METHODS = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
MAX_POINTS = 50_000


@dataclass(frozen=True)
class Layout:
    keys: list[Key]
    points: Matrix  # [word, 2]
    groups: list[str]  # empty if the words came as one list
    group_of: NDArray[np.intp]


def lay_out(kv: KeyedVectors, words: Selection, method: str, seed: int) -> Layout:
    method, seed = OneOf(*METHODS)("method", method), Whole(0, 2**32 - 1)("seed", seed)
    lookup = Lookup(kv)
    groups = [str(name) for name in words] if isinstance(words, Mapping) else []
    if isinstance(words, Mapping):
        parts = [lookup.words(repr(name), part, required=False) for name, part in words.items()]
    elif isinstance(words, int | Integral):
        parts = [np.arange(min(Whole(1)("words", words), len(kv)))]
    else:
        parts = [lookup.words("words", words)]
    group_of: dict[int, int] = {}
    for group, part in enumerate(parts):
        for row in part.tolist():
            group_of.setdefault(row, group)
    rows: Rows = np.array(list(group_of), np.intp)
    if not len(rows):
        raise OptionError("There is no known word to plot.")
    if len(rows) > MAX_POINTS:
        raise LimitError(f"{len(rows):,} words are past the limit of {MAX_POINTS:,} for a map.")
    points = _projected(unit(kv.vectors[rows]), method, seed)
    return Layout(lookup.keys(rows), points, groups, np.array(list(group_of.values()), np.intp))


def principal_axes(rows: Matrix, count: int) -> Matrix:
    """[dimension, count] columns along which the rows reach furthest from the origin."""
    axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :count]
    # LAPACK's choice of sign differs between machines, and would mirror the picture.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def _projected(rows: Matrix, method: str, seed: int) -> Matrix:
    centred = rows - rows.mean(axis=0)
    flat: Matrix = centred @ principal_axes(centred, 2)
    # What fits in a plane, such as any three words, PCA shows exactly.
    if method == "pca" or np.isclose((flat**2).sum(), (centred**2).sum(), rtol=1e-9, atol=1e-12):
        return flat
    if method == "tsne":
        few = len(rows) < 200
        reducer = import_extra("sklearn.manifold", "plot").TSNE(
            perplexity=float(np.clip((len(rows) - 1) / 3, 1.5, 30)),  # must be below the count
            # With few words, "auto" throws them far apart.
            learning_rate=len(rows) / 8 if few else "auto",
            method="exact" if few else "barnes_hut",
            init=flat * 1e-4 / flat[:, 0].std(),
            random_state=seed,
        )
    else:
        reducer = import_extra("umap", "umap").UMAP(
            n_neighbors=int(np.clip(len(rows) // 3, 2, 15)),
            min_dist=0.4,  # leaves room for labels
            init=flat,
            random_state=seed,
            n_jobs=1,
        )
    with warnings.catch_warnings():
        # These warnings concern the libraries, not our user.
        warnings.simplefilter("ignore", FutureWarning)
        return np.asarray(reducer.fit_transform(rows), np.float64)

"""The calls of `fasttext.util`."""

import shutil
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wordkiln.compat.fasttext._model import Model
from wordkiln.downloads.catalogue import published
from wordkiln.downloads.web import fetch_published
from wordkiln.io.atomic import replacing
from wordkiln.io.streams import reading
from wordkiln.runtime.checks import OneOf, Whole

__all__ = ["download_model", "find_nearest_neighbor", "reduce_model", "test"]

_ROWS_FOR_AXES = 100_000  # the first ones, which are the most frequent words


def test(
    predictions: Sequence[Sequence[str]], labels: Sequence[Sequence[str]], k: int = 1
) -> tuple[float, float]:
    """The precision and the recall of `k` predicted labels for each text."""
    pairs = list(zip(predictions, labels, strict=True))
    hits = sum(label in truth for given, truth in pairs for label in given)
    return hits / (k * len(pairs)), hits / sum(map(len, labels))


def find_nearest_neighbor(
    query: Any, vectors: Any, ban_set: Container[int], cossims: Any = None
) -> int:
    """The row of `vectors`, outside `ban_set`, that has the largest product with `query`."""
    products = np.matmul(vectors, query, out=cossims)
    return next(int(row) for row in np.argsort(-products) if row not in ban_set)


def reduce_model(ft_model: Model, target_dim: int) -> Model:
    """Project the model, in place, onto the principal axes of its input rows."""
    width = Whole(1, ft_model.get_dimension())("target_dim", target_dim)
    inputs = ft_model.get_input_matrix()
    axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs[:_ROWS_FOR_AXES].T)))[1]
    axes = axes[:, ::-1][:, :width].astype(np.float32)
    ft_model.set_matrices(inputs @ axes, ft_model.get_output_matrix() @ axes)
    return ft_model


def download_model(lang_id: str, if_exists: str = "strict", dimension: object = None) -> str:
    """Fetch a language's Common Crawl vectors into the current folder, and return the file's name.

    A file that is there already is kept, unless `if_exists` is "overwrite".
    """
    file = published(f"cc.{lang_id}.300.bin")
    if OneOf("strict", "ignore", "overwrite")("if_exists", if_exists) == "overwrite":
        Path(f"{file.name}.gz").unlink(missing_ok=True)
    elif Path(file.name).exists():
        return file.name
    packed = fetch_published(file, Path.cwd(), True)
    with replacing(file.name) as draft, draft.open("wb") as target, reading(packed) as source:
        shutil.copyfileobj(source, target)
    return file.name

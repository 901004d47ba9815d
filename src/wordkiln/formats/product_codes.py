"""Product quantization (Jégou et al. 2011), as fastText's .ftz files hold it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordkiln.formats.fasttext import CENTROIDS, ProductCodes
from wordkiln.runtime.memory import Floats
from wordkiln.runtime.threads import Pool

_SAMPLE = 32 * CENTROIDS
_ROUNDS = 6
_WIDEST_FOR_A_TREE = 4  # in more dimensions a k-d tree is slower than trying every centroid


def product_codes(
    matrix: Floats, part_width: int, with_norms: bool, workers: int | None = None
) -> ProductCodes:
    """Centroid 0 is zeros. `with_norms` codes each row's direction and its length apart."""
    lengths, norms = np.linalg.norm(matrix, axis=1, keepdims=True), None
    if with_norms:
        matrix, norms = matrix / np.maximum(lengths, 1e-30), product_codes(lengths, 1, False, 1)
    # Most rows are short and matter little, so long ones get more than their share of centroids.
    waits = np.random.default_rng(0).exponential(size=len(matrix)) / (lengths[:, 0] + 1e-30)
    sample = matrix[np.argsort(waits)[:_SAMPLE]]
    parts = [slice(start, start + part_width) for start in range(0, matrix.shape[1], part_width)]

    def coded(columns: slice) -> tuple[NDArray[np.uint8], Floats]:
        centroids = _k_means(sample[:, columns])
        return _nearest(matrix[:, columns], centroids).astype(np.uint8), centroids

    with Pool(workers) as pool:
        codes, centroids = zip(*pool.spread(coded, parts), strict=True)
    return ProductCodes(np.column_stack(codes), np.hstack(centroids), part_width, norms)


def _k_means(points: Floats) -> Floats:
    """Starts as k-means++ does, which also gives the rare, far points a centroid."""
    centroids, random = np.zeros((CENTROIDS, points.shape[1]), np.float32), np.random.default_rng(0)
    columns = np.ascontiguousarray(points[: _SAMPLE // 2].T)
    distances = np.square(columns).sum(axis=0)
    for centroid in centroids[1:]:
        reach = np.cumsum(distances, dtype=np.float64)
        centroid[:] = points[np.searchsorted(reach, random.random() * reach[-1])]
        np.minimum(distances, np.square(columns - centroid[:, None]).sum(axis=0), out=distances)
    for _ in range(_ROUNDS if len(points) >= CENTROIDS else 0):
        codes = _nearest(points, centroids)
        sizes = np.bincount(codes, minlength=CENTROIDS)
        sums = np.column_stack([np.bincount(codes, column, CENTROIDS) for column in points.T])
        moving = np.flatnonzero(sizes[1:]) + 1
        centroids[moving] = sums[moving] / sizes[moving, None]
    return centroids


def _nearest(points: Floats, centroids: Floats) -> Any:
    from scipy.cluster.vq import vq
    from scipy.spatial import KDTree

    if points.shape[1] > _WIDEST_FOR_A_TREE:
        return vq(np.ascontiguousarray(points), centroids, check_finite=False)[0]
    return KDTree(centroids).query(points)[1]

"""A smaller classifier in fastText's own form: fewer rows, and a byte for every few numbers."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wordkiln.formats.fasttext import CENTROIDS, END, FastTextModel
from wordkiln.formats.product_codes import product_codes


def _by_worth(file: FastTextModel) -> NDArray[np.intp]:
    """The rows, the longest first. That of the end of a line is always kept."""
    worth = np.einsum("ij,ij->i", file.inputs, file.inputs, dtype=np.float64)
    worth[file.words.index(END) if END in file.words else 0] = np.inf
    return np.argsort(-worth, kind="stable")


def pruned(file: FastTextModel, cutoff: int) -> FastTextModel:
    """With no more than `cutoff` rows, unless that is 0."""
    words = len(file.words)
    if not 0 < cutoff < (len(file.inputs) if file.is_pruned else words + file.arguments.bucket):
        return file
    kept = np.sort(_by_worth(file)[:cutoff])
    kept_words, places = kept[kept < words], kept[kept >= words] - words
    buckets = places if file.kept_buckets is None else file.kept_buckets[places]
    return replace(
        file,
        words=[file.words[row] for row in kept_words.tolist()],
        counts=file.counts[kept_words],
        inputs=file.inputs[kept],
        kept_buckets=buckets.astype(np.int32),
        is_pruned=True,
        input_codes=file.input_codes and file.input_codes.rows(kept),
    )


def quantized(
    file: FastTextModel, part_width: int, with_norms: bool, with_outputs: bool, workers: int | None
) -> FastTextModel:
    """A matrix that has codes already keeps them."""
    assert file.outputs is not None
    if not file.input_codes:
        codes = product_codes(file.inputs, part_width, with_norms, workers)
        file = replace(file, inputs=codes.decoded(), input_codes=codes, is_quantized=True)
    if not with_outputs or file.outputs is None:
        return replace(file, output_codes=None)
    codes = product_codes(file.outputs, 2, with_norms, workers)
    return replace(file, outputs=codes.decoded(), output_codes=codes)


def rows_that_fit(file: FastTextModel, size: int, part_width: int) -> int:
    """The highest cutoff with which a .ftz that has norms takes no more than `size` bytes."""
    width, labels = file.arguments.dim, [name for name, _ in file.labels]
    # A word or a label takes its spelling and 10 bytes, and a bucket 8.
    entries = [len(name.encode(errors="replace")) + 10 for name in (*labels, *file.words)]
    fixed = (
        200 + 4 * CENTROIDS * (width + 1) + 4 * width * len(labels) + sum(entries[: len(labels)])
    )
    rows = np.append(entries[len(labels) :], np.full(len(file.inputs) - len(file.words), 8))
    sizes = np.cumsum(rows[_by_worth(file)] + 1 + -(-width // part_width))
    return int(np.searchsorted(sizes, size - fixed, "right"))

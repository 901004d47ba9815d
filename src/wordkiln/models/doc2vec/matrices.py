"""How often each row of doc2vec's matrices is trained, and how much the loss curves there."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wordkiln.engine.merging import SAMPLE_ROWS, Matrix
from wordkiln.models.doc2vec.documents import Offsets
from wordkiln.models.word2vec.config import Word2VecConfig
from wordkiln.models.word2vec.matrices import EXAMPLE_CURVATURE, Usage
from wordkiln.runtime.memory import Floats, with_padding

# Where each sentence ends, where its tags start among the tags' rows, and those rows.
Tagging = tuple[Offsets, Offsets, NDArray[np.int32]]


def with_documents(
    of_words: dict[str, Matrix],
    documents: Floats,
    tagging: Tagging,
    config: Word2VecConfig,
    usage: Usage,
    trains_words: bool,
) -> dict[str, Matrix]:
    """Word2vec's matrices as doc2vec trains them, and that of the documents."""
    ends, tag_starts, tag_rows = tagging
    tags, outputs = np.diff(tag_starts), of_words["outputs"]
    ids = np.bincount(tag_rows, np.repeat(np.diff(ends, prepend=-1), tags), len(documents))
    uses = (ids / (ends[-1] + 1) * usage.kept.sum()).astype(np.float32)
    most = usage.most_words * int(tags.max())
    sample = tag_rows[np.linspace(0, len(tag_rows) - 1, SAMPLE_ROWS).astype(np.intp)]

    # A document takes one example for each of its words, and so asks for more output rows.
    outputs = replace(
        outputs, most_in_a_chunk=outputs.most_in_a_chunk + most * (1 + config.negative)
    )
    own = uses, EXAMPLE_CURVATURE * uses, EXAMPLE_CURVATURE, of_words["inputs"].opposite_rows_sample
    matrices = {"documents": Matrix(documents, *own, most)}
    if trains_words:
        return of_words | matrices | {"outputs": outputs}
    # An output row then meets one document, where in skip-gram it meets a whole window.
    return matrices | {
        "outputs": replace(
            outputs,
            curvatures=outputs.curvatures / np.float32(usage.context),
            least_curvature=outputs.least_curvature / usage.context,
            opposite_rows_sample=lambda: with_padding(documents)[sample],
        )
    }

"""An encoded corpus in one of our files."""

import numpy as np

from wordkiln._native import text as native
from wordkiln.data.encoding.encoded import DOCUMENT_END, Encoded
from wordkiln.data.encoding.ids import stretches
from wordkiln.formats.keys import pack_keys, unpack_keys
from wordkiln.formats.kiln import Arrays, KilnFile


def encoded_arrays(text: Encoded) -> Arrays:
    return {
        **pack_keys(text.types),
        "counts": text.counts,
        "ids": text.ids,
        "empty_documents": text.empty_documents,
    }


def read_encoded(file: KilnFile) -> Encoded:
    """The ids stay mapped. They are counted once more, since kernels trust them and the counts."""
    types = unpack_keys(file)
    counts, ids = file.array("counts", np.int64, len(types)), file.array("ids", np.int32, None)
    if not types or len(set(types)) != len(types):
        raise file.damaged("its tokens are missing or repeated")
    found, state, written = np.zeros(len(types), np.int64), native.NOTHING_YET, 0
    with file.interpreting():
        for stretch in stretches(ids):
            tidy, state, _, _ = native.tally(stretch, found, state)
            written += len(tidy)
    # All is written but the last mark, unless a sentence is empty.
    if written != len(ids) - 1 or state != DOCUMENT_END:
        raise file.damaged("its sentences are not marked properly")
    if not found.all() or not np.array_equal(found, counts):
        raise file.damaged("its counts do not match its ids")
    sentences, empty = len(ids) - int(found.sum()), file.array("empty_documents", np.int64, None)
    if (np.diff(empty, prepend=-1) < 1).any() or empty.max(initial=0) >= sentences + len(empty):
        raise file.damaged("its empty documents are out of place")
    return Encoded(types, found, ids, sentences, empty_documents=empty)

"""A folder for TensorBoard's embedding projector."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wordkiln.errors import warn
from wordkiln.export.shared import exportable, write_folder
from wordkiln.io.atomic import PathLike
from wordkiln.runtime.checks import Whole
from wordkiln.vectors.lookup import VectorsLike

_CONFIG = """\
embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""
_MOST_SHOWN = 100_000
_BREAKS_A_ROW = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")


def projector(kv: VectorsLike, folder: PathLike, *, limit: int | None = None) -> None:
    """Write vectors for TensorBoard's embedding projector.

    Args:
        kv: The vectors, or a model that has them.
        folder: The folder to write, which `tensorboard --logdir` then opens.
        limit: Write only this many first words. The default is 100,000.

    Raises:
        FileError: The folder cannot be written.
    """
    kv = exportable(kv)
    if limit is None and len(kv) > _MOST_SHOWN:
        warn(f"Only the first {_MOST_SHOWN:,} of {len(kv):,} words are exported. Pass limit=.")
    end = _MOST_SHOWN if limit is None else Whole(1)("limit", limit)
    # With a second column the file has a header, and a blank word makes no blank line.
    rows = ["word\trank"] + [
        f"{_BREAKS_A_ROW.sub(lambda match: repr(match[0])[1:-1], str(key))}\t{rank}"
        for rank, key in enumerate(kv.index_to_key[:end], 1)
    ]
    writers: dict[str, Callable[[Path], object]] = {
        "vectors.tsv": lambda path: np.savetxt(path, kv.vectors[:end], "%.9g", "\t"),
        "metadata.tsv": lambda path: path.write_bytes("\n".join([*rows, ""]).encode()),
        "projector_config.pbtxt": lambda path: path.write_bytes(_CONFIG.encode()),
    }
    write_folder(folder, writers)

"""A `torch.nn.Embedding`, and the ids to feed it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wordkiln.data.sources.texts import Source, texts_of
from wordkiln.data.tokenizers import cased_words
from wordkiln.errors import OptionTypeError, import_extra
from wordkiln.export.shared import exportable
from wordkiln.io.pickling import Call, Pickled
from wordkiln.io.records import Column
from wordkiln.runtime.checks import OneOf, Whole, flag
from wordkiln.vectors.keyed import keyed, table_of
from wordkiln.vectors.lookup import VectorsLike, as_vectors
from wordkiln.vectors.table import Table

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Embedding

_SPECIAL_ROWS = 2


class TorchEncoder(Pickled):
    """Turns texts into the row numbers of an embedding. It holds no vectors, and can be pickled.

    Args:
        kv: The vectors that the embedding was made from.
    """

    padding_index = 0
    unknown_index = 1

    def __init__(self, kv: VectorsLike) -> None:
        kv = as_vectors(kv, "kv")
        #: The embedding's row for each word.
        self.key_to_index = {key: row for row, key in enumerate(kv.index_to_key, _SPECIAL_ROWS)}
        self._pipeline = table_of(kv).text_pipeline

    def _rebuilding_call(self) -> Call:
        # These vectors only carry the pipeline, as `key_to_index` goes as an attribute.
        # Capitals are kept for vectors that have no pipeline and a key with a capital.
        pipeline = None if self._pipeline.tokenizer is cased_words else self._pipeline
        return partial(TorchEncoder, keyed(Table(["A"], np.zeros((1, 1), np.float32), pipeline)))

    def __call__(
        self, texts: Source, *, max_length: int | None = None, column: Column | None = None
    ) -> Tensor:
        """Turn texts into ids.

        Args:
            texts: A list of strings or token lists, or any other source that a `Corpus` takes.
            max_length: Cut each text after this many tokens.
            column: The name, or the position from 0, of the column with the text, if the source is
                a table.

        Returns:
            A tensor with a row of ids for each text, padded at the end to the longest.

        Raises:
            OptionTypeError: `texts` is a single string.
        """
        if isinstance(texts, str):
            raise OptionTypeError("Pass a list of texts: encode([text]).")
        end = None if max_length is None else Whole(1)("max_length", max_length)
        tokenize = partial(self._pipeline.tokenize, known=self.key_to_index)
        tokenized = [tokenize(text)[:end] for text in texts_of(texts, column)]
        ids = np.full(
            (len(tokenized), max([1, *map(len, tokenized)])), self.padding_index, np.int64
        )
        for row, tokens in zip(ids, tokenized, strict=True):
            row[: len(tokens)] = [self.key_to_index.get(key, self.unknown_index) for key in tokens]
        return import_extra("torch", "torch").from_numpy(ids)


def torch(
    kv: VectorsLike, *, freeze: bool = True, unknown: str = "mean"
) -> tuple[Embedding, TorchEncoder]:
    """Make a `torch.nn.Embedding` with a copy of the vectors.

    Row 0 is for padding, and holds zeros that never train. Row 1 stands for unknown words.

    Args:
        kv: The vectors, or a model that has them.
        freeze: Whether training leaves the rows as they are.
        unknown: Whether row 1 holds the "mean" vector or "zeros".

    Returns:
        The embedding, and the encoder that turns texts into its ids.

    Raises:
        MissingExtraError: PyTorch is not installed.
    """
    kv = exportable(kv)
    freeze, unknown = flag("freeze", freeze), OneOf("mean", "zeros")("unknown", unknown)
    library = import_extra("torch", "torch")
    weights = np.zeros((_SPECIAL_ROWS + len(kv), kv.vector_size), np.float32)
    weights[_SPECIAL_ROWS:] = kv.vectors
    if unknown == "mean":
        weights[TorchEncoder.unknown_index] = kv.vectors.mean(axis=0, dtype=np.float64)
    embedding = library.nn.Embedding.from_pretrained(
        library.from_numpy(weights), freeze=freeze, padding_idx=TorchEncoder.padding_index
    )
    return embedding, TorchEncoder(kv)

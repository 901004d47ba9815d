"""From texts to ids, against a vocabulary that no longer grows."""

from collections.abc import Sequence

from wordkiln.data.dataset import Dataset
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.sources.texts import Source, Text, texts_of
from wordkiln.formats.keys import Key
from wordkiln.io.records import Column


class Lexicon:
    """A model's keys, with the way that its text was cut. Threads can share it."""

    def __init__(self, keys: Sequence[Key], pipeline: Pipeline | None = None) -> None:
        self._index = dict(zip(keys, range(len(keys)), strict=True))
        self._pipeline = pipeline or Pipeline()

    def encode(self, texts: list[Text]) -> Dataset:
        """The position among the keys of each token. Tokens that are no keys are left out."""
        index, tokenized = self._index, map(self._pipeline.tokenize, texts)
        return Dataset.of([[index[each] for each in text if each in index] for text in tokenized])

    def read(
        self,
        source: Source,
        column: Column | None = None,
        *,
        encoding: str | None = None,
        workers: int | None = None,
    ) -> Dataset:
        """As `encode`, for each row of anything that a `Corpus` takes."""
        return self.encode([text[:] for text in texts_of(source, column, encoding=encoding)])

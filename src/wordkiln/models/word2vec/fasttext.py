"""fastText (Bojanowski et al. 2017): word2vec in which a word is a bag of character n-grams."""

from dataclasses import dataclass, replace
from typing import Any, cast

from wordkiln.errors import OptionError
from wordkiln.io.pickling import public
from wordkiln.limits import MAX_NGRAM, MAX_VOCABULARY
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.models.word2vec.config import Subwords, Word2VecConfig
from wordkiln.models.word2vec.model import Word2Vec
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.checks import Whole
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.table import Ngrams

_MOST_BUCKETS = 2_000_000  # fastText's own number
_BUCKETS_FOR_EACH_WORD = 25


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class FastText(Word2Vec):
    """Learns word vectors together with vectors for the character n-grams of the words.

    A word's vector is the mean of a row of its own and a row for each of its n-grams, so `wv` also
    has a vector for a word that is unknown or misspelt.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> wv = wk.FastText(texts, vector_size=8, bucket=1000).train().wv
        >>> "drinking" in wv, wv["drinking"].shape
        (False, (8,))
    """

    min_n: int = option(3, Whole(1, MAX_NGRAM), "Characters in the shortest n-grams.")
    max_n: int = option(6, Whole(1, MAX_NGRAM), "Characters in the longest n-grams.")
    bucket: int | None = option(
        None, Whole(1, MAX_VOCABULARY), "Rows that the n-grams are hashed into."
    )

    def _check_options(self) -> None:
        super()._check_options()
        if self.min_n > self.max_n:
            raise OptionError(f"min_n={self.min_n} is above max_n={self.max_n}.")

    def _choose_options(self, task: Task[Word2VecWeights]) -> dict[str, Any]:
        bucket = min(_MOST_BUCKETS, max(10_000, _BUCKETS_FOR_EACH_WORD * len(task.vocabulary)))
        if task.previous:
            bucket = task.previous.options["bucket"]
        return {**super()._choose_options(task), "bucket": bucket}

    def _can_blend(self) -> bool:
        return False

    def _config(self) -> Word2VecConfig:
        return replace(super()._config(), subwords=self._config_as(Subwords))

    def _ngrams(self) -> Ngrams:
        rows = self._lasting(cast(Floats, self._trained.weights.ngrams))
        return Ngrams(rows, self.min_n, self.max_n)

"""word2vec and fastText on one replica's part of a text."""

from dataclasses import dataclass, replace
from functools import cached_property

from wordkiln._native.kernels import fork_seed
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.merging import Matrix
from wordkiln.engine.trainer import Tally, total
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.matrices import Usage, matrices_of
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_FEWEST_CHUNKS_IN_A_PART = 4


@dataclass(frozen=True, eq=False)
class WholeText:
    settings: Settings
    vocabulary: Vocabulary
    rates: RowRates
    usage: Usage


class Word2VecReplica(ChunkTrainer):
    def __init__(
        self, whole: WholeText, weights: Word2VecWeights, text: Encoded, number: int, parts: int
    ) -> None:
        settings = replace(whole.settings, seed=fork_seed(whole.settings.seed % 2**64, number))
        super().__init__(settings, weights, whole.vocabulary, text, whole.rates)
        longest = max(1, len(text.ids) // (parts * _FEWEST_CHUNKS_IN_A_PART))
        self._plan = replace(self._plan, longest_chunk=min(longest, self._plan.chunk_length))
        self._usage = whole.usage

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        known = self._settings, self._weights, self._vocabulary, self._ngrams
        return matrices_of(*known, self._usage, self._rates)

    def train_part(self, epoch: int, part: int, parts: int, pool: Pool) -> Tally:
        self._use_hot_rows(pool)
        chunks, silent = self._plan.n_chunks, Progress(False, 0, "")
        places = range(chunks * part // parts, chunks * (part + 1) // parts)
        return total(self._start(self._plan, self._ids, epoch, places, pool, silent)())

    def rate_at(self, done: float) -> float:
        return self._plan.rate(0, done * self.epochs * self._plan.n_chunks)

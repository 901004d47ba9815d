"""Training in the order of the text: threads take chunks, and share the weights without locks."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import ChunkKernel, Sample, alias_table
from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.merging import Matrix
from wordkiln.engine.trainer import Tally, Trainer, total
from wordkiln.errors import CorpusError
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.models.word2vec.matrices import Lists, Usage, matrices_of
from wordkiln.models.word2vec.sampling import Chunk, Plan, noise_chances, target_chances
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights
from wordkiln.runtime.cpu import instruction_set
from wordkiln.runtime.memory import in_kernel_layout, with_padding
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_IDS_IN_A_STEP = 1 << 23

# Threads train drafts of the nodes that a chunk uses this often (see csrc/merge.h). Drafts of
# frequent words and n-grams were no faster on two threads, and changed the vectors.
_HOT_USES = 8


class TextOrderTrainer(Trainer[Word2VecWeights]):
    """Hands out the chunks. A subclass says how the windows of one are trained."""

    def __init__(
        self, settings: Settings, weights: Word2VecWeights, vocabulary: Vocabulary, text: Encoded
    ) -> None:
        self._settings, self._weights, self._vocabulary = settings, weights, vocabulary
        self._ids, self._plan = text.ids, Plan.of(settings, vocabulary, text)
        # A step is where a checkpoint can fall, so it is shorter on one thread.
        self._steps = self._plan.steps(_IDS_IN_A_STEP // (8 if settings.deterministic else 1))
        self.epochs, self.steps, self.work = settings.epochs, len(self._steps), len(text.ids)
        self.worst_loss, self.alpha = settings.worst_loss(len(vocabulary)), settings.alpha
        self._next_step: Callable[[], list[Tally]] | None = None  # waits for it
        self._pausing = False

    @abstractmethod
    def _train(self, sample: Sample, rates: tuple[float, float], seed: int, pool: Pool) -> Tally:
        """Train one chunk, from the first rate to the second. At 0, only measure its loss."""

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        def start(number: int) -> Callable[[], list[Tally]]:
            return self._start(self._plan, self._ids, epoch, self._steps[number], pool, progress)

        finish, self._next_step = self._next_step or start(number), None
        # Threads that run out of chunks go on with the next step's, and so never wait for others.
        if number + 1 < self.steps and not (self._pausing or self._settings.deterministic):
            self._next_step = start(number + 1)
        self._pausing = False
        return total(finish())

    def pause(self) -> bool:
        self._pausing = self._next_step is not None
        return not self._pausing

    def weights(self) -> Word2VecWeights:
        return self._weights.with_means(self._vocabulary)

    def validation_loss(self, weights: Word2VecWeights, text: Encoded, pool: Pool) -> float:
        plan = Plan.of(replace(self._settings, alpha=0.0, min_alpha=0.0), self._vocabulary, text)
        silent = Progress(False, 0, "")
        loss, count = total(self._start(plan, text.ids, 0, range(plan.n_chunks), pool, silent)())
        if not count:
            raise CorpusError("The validation text has no two known words in one sentence.")
        return loss / count

    def _start(
        self,
        plan: Plan,
        ids: NDArray[np.int32],
        epoch: int,
        places: range,
        pool: Pool,
        progress: Progress,
    ) -> Callable[[], list[Tally]]:
        def train(chunk: Chunk) -> Tally:
            tally = self._train(*plan.job(ids, epoch, chunk), pool)
            progress.advance(chunk.end - chunk.begin, *tally)
            return tally

        chunks = plan.chunks(epoch, places)
        if not self._settings.deterministic or not plan.alpha:
            return pool.start(train, chunks)
        # One thread; not the caller's, which waits for Ctrl-C.
        finish = pool.start(lambda _: [train(c) for c in chunks if not pool.stop[0]], [None])
        return lambda: finish()[0]


class ChunkTrainer(TextOrderTrainer):
    """Every architecture with every objective but the full softmax, on the vector kernels."""

    def __init__(
        self,
        settings: Settings,
        weights: Word2VecWeights,
        vocabulary: Vocabulary,
        text: Encoded,
        rates: RowRates,
        ngrams: Lists | None = None,
    ) -> None:
        """`ngrams` lists each word's rows, if they are not the ones that its spelling gives."""
        weights = in_kernel_rows(weights)
        super().__init__(settings, weights, vocabulary, text)
        self._ngrams = ngrams or (weights.ngrams_of(vocabulary) if weights.subwords else None)
        self._kernel = chunk_kernel(settings, weights, vocabulary, self._ngrams)
        self._kernel.use_rates(**vars(rates))
        self._text, self._rates, self._has_hot_rows = text, rates, False

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        known = self._settings, self._weights, self._vocabulary, self._ngrams
        usage = Usage.of(self._plan, self._text, len(self._vocabulary))
        return matrices_of(*known, usage, self._rates)

    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        self._use_hot_rows(pool)
        return super().step(epoch, number, pool, progress)

    def _use_hot_rows(self, pool: Pool) -> None:
        is_shared = pool.workers > 1 and not self._settings.deterministic
        if is_shared and self._weights.nodes is not None and not self._has_hot_rows:
            self._has_hot_rows, uses = True, self.matrices["nodes"].uses * self._plan.chunk_length
            if len(hot := np.flatnonzero(uses >= _HOT_USES)):
                self._kernel.use_hot_rows("nodes", hot)

    def _train(self, sample: Sample, rates: tuple[float, float], seed: int, pool: Pool) -> Tally:
        return self._kernel.train(sample, *rates, seed, pool.stop)


def in_kernel_rows(weights: Word2VecWeights) -> Word2VecWeights:
    return replace(weights, means=None).mapped(
        lambda array: in_kernel_layout(array) if array.ndim == 2 else array
    )


def chunk_kernel(
    settings: Settings,
    weights: Word2VecWeights,
    vocabulary: Vocabulary,
    ngrams: Lists | None = None,
) -> ChunkKernel:
    """It works in place, on weights that `in_kernel_rows` has laid out."""
    kernel = ChunkKernel(
        instruction_set(),
        settings.architecture,
        settings.vector_size,
        with_padding(weights.inputs),
        settings.share_negatives,
    )
    if weights.outputs is not None:
        noise, offsets = noise_chances(vocabulary.counts, settings.ns_exponent), None
        if settings.objective == "nce":
            # A word's score is x . y + log p(word); NCE takes log(k q(word)) from it.
            targets = target_chances(vocabulary.counts, settings.sample)
            ratios = np.maximum(targets / np.maximum(noise, 1e-300), 1e-30)
            offsets = np.log(ratios / settings.negative).astype(np.float32)
        outputs = with_padding(weights.outputs)
        kernel.use_noise(outputs, alias_table(noise), settings.negative, offsets)
    if weights.nodes is not None and weights.tree is not None:
        kernel.use_tree(with_padding(weights.nodes), *paths_of(weights.tree))
    if ngrams and weights.ngrams is not None:
        kernel.use_ngrams(with_padding(weights.ngrams), *ngrams)
    return kernel

"""How often each row of word2vec's matrices is trained, and how much the loss curves there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import LONGEST_WHOLE_SENTENCE
from wordkiln._native.search import add_rows
from wordkiln.data.encoding.encoded import CountedText
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.merging import SAMPLE_ROWS, Matrix
from wordkiln.engine.plan import Plan
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.huffman import paths_of
from wordkiln.models.word2vec.sampling import Chances, Sampler, noise_chances
from wordkiln.models.word2vec.weights import NgramLists, Word2VecWeights
from wordkiln.runtime.memory import Floats, with_padding

# The logistic loss curves by p (1 - p). These are its usual values for a true word or a node,
# and for all of an example's negative samples together.
_OF_AN_ANSWER, _OF_THE_NOISE = 0.2, 0.45
EXAMPLE_CURVATURE = _OF_AN_ANSWER + _OF_THE_NOISE


@dataclass(frozen=True, eq=False)
class Usage:
    kept: Chances  # the share of a text's ids that are each word, and survive subsampling
    context: float  # about how many words a window has beside its centre
    most_words: int  # that a chunk can have, with the windows that reach beyond it

    @classmethod
    def of(cls, sampler: Sampler, plan: Plan, text: CountedText, words: int) -> Self:
        entries, window = sampler.entries, sampler.window
        kept = np.bincount(entries[:, 0], entries[:, 1] / 2**31 * text.counts, words)
        widest = window + 1 if sampler.windows == "shrunk" else 2 * window
        context = float(np.clip(kept.sum() / text.n_sentences, 1, widest))
        return cls(
            kept / plan.length, context, plan.chunk_length + 2 * window + LONGEST_WHOLE_SENTENCE
        )


def _by_row(by_word: Chances, lists: NgramLists, height: int) -> Chances:
    starts, rows = lists
    return np.asarray(np.bincount(rows, np.repeat(by_word, np.diff(starts)), height))


def _sample(chances: Chances, count: int) -> NDArray[np.intp]:
    totals = np.cumsum(chances)
    return np.asarray(totals[:-1].searchsorted((np.arange(count) + 0.5) * totals[-1] / count))


def matrices_of(
    config: Word2VecConfig,
    weights: Word2VecWeights,
    vocabulary: Vocabulary,
    ngrams: NgramLists | None,
    ngram_sizes: NDArray[np.int32] | None,
    usage: Usage,
    rates: RowRates,
) -> dict[str, Matrix]:
    """By the names of their fields. `weights` are the working matrices."""
    kept, context, is_cbow = usage.kept, usage.context, config.architecture != "skipgram"
    examples = 1 if is_cbow else context  # for each word that is predicted
    # For each output matrix: its rows' uses, their curvatures, and the curvature of one example.
    scored: dict[str, tuple[Chances, Chances, float]] = {}
    if weights.outputs is not None:
        noise = kept.sum() * noise_chances(vocabulary.counts, config.ns_exponent)
        curvatures = examples * (_OF_AN_ANSWER * kept + _OF_THE_NOISE * noise)
        scored["outputs"] = kept + noise, curvatures, EXAMPLE_CURVATURE
    if weights.nodes is not None and weights.tree is not None:
        starts, paths = paths_of(weights.tree)
        uses = _by_row(kept, (starts, paths >> 1), len(weights.nodes))
        depth = uses.sum() / max(kept.sum(), 1e-30)
        scored["nodes"] = uses, examples * _OF_AN_ANSWER * uses, depth * _OF_AN_ANSWER

    group = min(3, round(context)) if is_cbow else 1  # words of a window are alike, so not all
    words = _sample(kept, SAMPLE_ROWS * group)
    answers = {
        name: _sample(found[1], SAMPLE_ROWS // len(scored)) for name, found in scored.items()
    }

    def output_sample() -> Floats:
        return np.concatenate([with_padding(getattr(weights, n))[answers[n]] for n in answers])

    def hidden_sample() -> Floats:
        rows = with_padding(weights.inputs)[words]
        if ngrams and weights.ngrams is not None:
            add_rows(with_padding(weights.ngrams), own_ngrams[0], own_ngrams[1], rows)
            rows /= 1 + np.diff(own_ngrams[0]).astype(np.float32)[:, None]
        hidden: Floats = rows.reshape(group, SAMPLE_ROWS, -1).mean(axis=0)
        return hidden * np.float32(context) if config.architecture == "cbow-sum" else hidden

    # All rows of a window, or of a word, take one change. So each counts as if it stood for all.
    gain = {"cbow-sum": context, "cbow-mean-exact": 1 / context}.get(config.architecture, 1)
    of_a_word = context * gain * sum(found[2] for found in scored.values())
    inputs = {"inputs": kept}
    rows_for_a_word = {"inputs": 1, "outputs": 1 + 2 * config.window * config.negative}
    if ngrams and weights.ngrams is not None:
        inputs["ngrams"] = _by_row(kept, ngrams, len(weights.ngrams))
        spans = [slice(ngrams[0][word], ngrams[0][word + 1]) for word in words.tolist()]
        # The row of a group counts once for each of its n-grams.
        lists = [ngrams[1][s].repeat(1 if ngram_sizes is None else ngram_sizes[s]) for s in spans]
        rows_for_a_word["ngrams"] = int(np.diff(ngrams[0]).max())
        own_ngrams = np.cumsum([0, *map(len, lists)], dtype=np.int64), np.concatenate(lists)

    def matrix(name: str, uses: Chances, curvatures: Chances, least: float) -> Matrix:
        if (factors := getattr(rates, name)) is not None:
            uses, curvatures, least = uses * (factors > 0), curvatures * factors, 0
        opposite = output_sample if name in inputs else hidden_sample
        most = usage.most_words * rows_for_a_word.get(name, 2**31)
        by_row = uses.astype(np.float32), curvatures.astype(np.float32)
        return Matrix(getattr(weights, name), *by_row, least, opposite, most)

    return {
        **{name: matrix(name, uses, of_a_word * uses, of_a_word) for name, uses in inputs.items()},
        **{
            name: matrix(name, *found[:2], examples * _OF_AN_ANSWER)
            for name, found in scored.items()
        },
    }

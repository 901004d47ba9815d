"""word2vec (Mikolov et al. 2013): skip-gram and CBOW, each with any of four objectives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.job import Job
from wordkiln.errors import CorpusError, OptionError, UnknownWordError, did_you_mean, warn
from wordkiln.formats.keys import Key
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.limits import MAX_NEGATIVE
from wordkiln.models.base import DescentModel, per_state
from wordkiln.models.embeddings import WarmStartModel
from wordkiln.models.options import option, options_of
from wordkiln.models.run import Task
from wordkiln.models.word2vec import defaults, huffman, walk_defaults
from wordkiln.models.word2vec.blend import suits_blend
from wordkiln.models.word2vec.blocks import SkipgramBlocks
from wordkiln.models.word2vec.config import RowRates, Word2VecConfig
from wordkiln.models.word2vec.job import Word2VecJob
from wordkiln.models.word2vec.sampling import noise_chances, target_chances
from wordkiln.models.word2vec.updating import row_rates
from wordkiln.models.word2vec.weights import Word2VecWeights, read_weights, starting_weights
from wordkiln.runtime import checks
from wordkiln.runtime.checks import Number, OneOf, Whole, flag
from wordkiln.runtime.memory import Floats
from wordkiln.vectors.keyed import KeyedVectors

# In a longer sentence each word meets a random 64 to 128 others, so that time stays linear.
_SENTENCE_WINDOW = 64
# Whoever sets one of these, and names no architecture, gets skip-gram.
_TUNING = (
    "window",
    "negative",
    "ns_exponent",
    "share_negatives",
    "sample",
    "epochs",
    "alpha",
    "deterministic",
)


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class Word2Vec(DescentModel[Word2VecWeights], WarmStartModel[Word2VecWeights]):
    """Learns word vectors from the words that occur around each word.

    After `train`, the vectors are in `wv`. Options left at None are chosen from the corpus.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> model = wk.Word2Vec(texts, vector_size=8).train()
        >>> model.wv["cat"].shape
        (8,)
        >>> model.update(["the fox drinks water"] * 10).added
        ['fox']
    """

    architecture: str | None = option(
        None,
        OneOf("skipgram", "cbow", "blend"),
        'What predicts a word. "blend" is CBOW with its output vectors added to its input vectors. '
        "By default it is that for a large text, and otherwise skip-gram.",
    )
    objective: str = option(
        "negative", OneOf("negative", "hierarchical", "nce", "softmax"), "How it is scored."
    )
    window: int | str = option(
        5, checks.window, 'The most context words on each side, or "sentence" for all, in no order.'
    )
    negative: int | None = option(
        None,
        Whole(0, MAX_NEGATIVE),
        "Noise words for each example; by default 5. With the hierarchical objective it is 0 by "
        "default, and more than that adds negative sampling.",
    )
    ns_exponent: float = option(0.75, Number(-10, 10), "Noise is drawn by count to this power.")
    share_negatives: bool = option(True, flag, "Let neighbouring examples share their noise words.")
    sample: float | None = option(
        None, Number(0, 1), "Thin out words more frequent than this; 0 keeps all."
    )
    cbow_mean: bool = option(True, flag, "CBOW takes the mean of the context, not the sum.")
    exact_gradient: bool = option(
        False, flag, "CBOW's mean divides its gradient among the context."
    )
    deterministic: bool = option(False, flag, "Give the same bytes for any number of workers.")

    _UPDATE_OPTIONS: ClassVar[tuple[str, ...]] = (
        "epochs",
        "alpha",
        "min_alpha",
        "freeze",
        "half_life",
    )
    _CAN_COLLAPSE = True

    def predict(
        self, context: str | Sequence[Key], topn: int = 10, *, exclude_context: bool = False
    ) -> list[tuple[Key, float]]:
        """Find the words that are likeliest to occur amid a context.

        Args:
            context: A string, or a list of its words.
            topn: How many results to return.
            exclude_context: Whether to leave out the words of the context itself.

        Returns:
            A list of (word, probability) pairs, the likeliest first. The probabilities sum to 1
                over all words that are not excluded, and describe the text after subsampling.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        topn, state = Whole(1)("topn", topn), self._trained
        words = (state.pipeline or Pipeline()).tokenize(context, state.vocabulary.index)
        scores = self._log_scores(self._hidden(words))
        candidates = np.arange(len(scores))
        if flag("exclude_context", exclude_context):
            candidates = np.setdiff1d(candidates, state.vocabulary.indexes_of(words))
        chances = np.exp(scores[candidates] - scores[candidates].max(initial=-np.inf))
        chances /= chances.sum()
        likeliest = np.argsort(-chances, kind="stable")[:topn].tolist()
        return [(state.vocabulary.keys[candidates[at]], float(chances[at])) for at in likeliest]

    def _hidden(self, words: list[Key]) -> Floats:
        vectors = self._inputs()
        if not words:
            raise OptionError("context has no words.")
        rows, found = vectors.lookup(words, unknown="zeros")
        if not found.any():
            raise UnknownWordError(
                f"No word of the context {words!r} is in the vocabulary."
                + did_you_mean(words[0], vectors)
            )
        if not found.all():
            warn(f"Unknown words were left out: {[words[i] for i in np.flatnonzero(~found)]}.")
        summed = self._kernel_architecture(self.architecture) == "cbow-sum"
        hidden: Floats = rows.sum(axis=0) / (1 if summed else int(found.sum()))
        return hidden

    def _log_scores(self, hidden: Floats) -> NDArray[np.float64]:
        """Each word's log probability, as the objective estimates it."""
        weights, counts = self._trained.weights, self._trained.vocabulary.counts
        if weights.nodes is not None:
            return huffman.log_probabilities(*self._paths(), weights.nodes, hidden)
        scores: NDArray[np.float64] = (cast(Floats, weights.outputs) @ hidden).astype(np.float64)
        with np.errstate(divide="ignore"):
            if self.objective == "nce":
                scores += np.log(target_chances(counts, self.sample or 0))
            elif self.objective == "negative":  # which learns log p(word) - log(k q(word))
                scores += np.log((self.negative or 1) * noise_chances(counts, self.ns_exponent))
        return scores

    @per_state
    def _inputs(self) -> KeyedVectors:
        return self.embedding("input") if self.architecture == "blend" else self.wv

    @per_state
    def _paths(self) -> tuple[NDArray[np.int64], huffman.Links]:
        return huffman.paths_of(cast(huffman.Links, self._trained.weights.tree))

    def _sides(self) -> tuple[Floats, Floats | None]:
        weights = self._trained.weights
        return weights.inputs if self.architecture == "blend" else weights.vectors, weights.outputs

    # Options

    def _check_options(self) -> None:
        super()._check_options()
        if self.negative == 0 and self.objective in ("negative", "nce"):
            raise OptionError(f"negative must be at least 1 with objective={self.objective!r}.")
        if self.negative and self.objective == "softmax":
            warn("negative has no effect with objective='softmax', which scores every word.")
            self._given["negative"] = 0
        if self.architecture == "blend" and not (self._can_blend() and self.init is None):
            raise OptionError(
                'architecture="blend" is for Word2Vec with negative sampling and the plain mean of '
                'a window, without init. Pass "cbow" or "skipgram".'
            )

    def _can_blend(self) -> bool:
        return self.objective == "negative" and self.cbow_mean and not self.exact_gradient

    def _suitable_architecture(self, task: Task[Word2VecWeights]) -> str:
        """The blend is known to match skip-gram only at the default settings, on one machine."""
        if task.previous:
            return str(task.previous.options["architecture"])
        declared = options_of(Word2Vec)
        is_tuned = any(getattr(self, name) != declared[name].default for name in _TUNING)
        is_text = getattr(task.data, "kind", "text") == "text" and suits_blend(
            task.vocabulary.counts
        )
        is_plain = self._can_blend() and self.init is None and not task.replicas
        return "blend" if is_text and is_plain and not is_tuned else "skipgram"

    def _choose_options(self, task: Task[Word2VecWeights]) -> dict[str, Any]:
        counts = task.vocabulary.counts
        if not counts.any():
            raise CorpusError("The corpus has no word of the vocabulary.")
        architecture = self.architecture or self._suitable_architecture(task)
        alpha = self._usual_alpha(architecture)
        # An update gets no more passes than all the text so far would have had.
        epochs = defaults.suitable_epochs(int(counts.sum()), task.replicas)
        if architecture == "blend":
            epochs += -(-epochs // 5)  # a pass of CBOW teaches a little less
        sample = defaults.suitable_sample(counts)
        if getattr(task.data, "kind", "text") == "walks":
            epochs, sample, alpha = walk_defaults.for_walks(counts, self.window, alpha)
        return {
            "architecture": architecture,
            "negative": 5 if self.objective in ("negative", "nce") else 0,
            "sample": sample,
            "epochs": epochs,
            **self._rates(alpha, 1e-4),
        }

    def _usual_alpha(self, architecture: str | None) -> float:
        name = "blend" if architecture == "blend" else self._kernel_architecture(architecture)
        return defaults.suitable_alpha(name, self.objective)

    def _kernel_architecture(self, architecture: str | None) -> str:
        if architecture == "skipgram":
            return "skipgram"
        if not self.cbow_mean:
            return "cbow-sum"
        return "cbow-mean-exact" if self.exact_gradient else "cbow-mean"

    def _config(self) -> Word2VecConfig:
        whole = (
            {"window": _SENTENCE_WINDOW, "windows": "sentence"} if self.window == "sentence" else {}
        )
        kernel, blends = self._kernel_architecture(self.architecture), self.architecture == "blend"
        return self._config_as(Word2VecConfig, architecture=kernel, blends=blends, **whole)

    # Training

    def _starting_weights(self, task: Task[Word2VecWeights]) -> Word2VecWeights:
        warm = self._warm_start(task)
        weights = starting_weights(
            self._config(), task.vocabulary, task.old_weights, warm, self.workers
        )
        if increment := task.increment():
            rows, offsets = increment.jitter_rare_new_words(
                task.vocabulary, weights.inputs, self.seed
            )
            weights.inputs[rows] += offsets
        old = task.old_weights
        if self.architecture == "blend" and old and old.outputs is not None:
            # The blend takes away the part that all output vectors share, so new ones must have it.
            cast(Floats, weights.outputs)[len(old.outputs) :] = old.outputs.mean(axis=0)
        return weights

    def _job(self, task: Task[Word2VecWeights], weights: Word2VecWeights) -> Job[Word2VecWeights]:
        held = self._held(task, weights.frozen)
        config, increment, old_rate = self._config(), task.increment_for_rates(), None
        has_new_words = task.previous and len(task.vocabulary) > len(task.previous.vocabulary)
        usual = self._usual_alpha(self.architecture)
        if has_new_words and not increment and config.alpha < usual:
            # A low rate is meant to spare old words. New ones need the usual rate to get anywhere.
            increment, old_rate = task.increment(), config.alpha / usual
            config = replace(config, alpha=usual, min_alpha=config.min_alpha / old_rate)
        rates = row_rates(weights, task.vocabulary, increment, held, old_rate)
        return job_for(config, weights, task.vocabulary, task.data, rates)

    def _finished(self, task: Task[Word2VecWeights], weights: Word2VecWeights) -> Word2VecWeights:
        if (old := task.old_weights) and (increment := task.increment()):
            if weights.means is None:
                increment.pad_short_new_words(weights.inputs, self.seed)
            elif self.architecture == "blend":
                # The blend depends on all words, but one that did not learn must not move.
                unmoved = (old.inputs == weights.inputs[: len(old.inputs)]).all(axis=1)
                weights.means[: len(unmoved)][unmoved] = old.vectors[unmoved]
        return weights

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> Word2VecWeights:
        if None in (self.architecture, self.negative, self.sample):
            raise file.damaged("it lacks an option")
        return read_weights(self._config(), file, len(vocabulary))


def job_for(
    config: Word2VecConfig, weights: Word2VecWeights, words: Vocabulary, text: Any, rates: RowRates
) -> Job[Word2VecWeights]:
    """`text` is `Encoded`. Only the block schedule also takes one that lies on a cluster."""
    if config.objective == "softmax":
        from wordkiln.models.word2vec.softmax import SoftmaxJob  # SciPy is slow to import

        return SoftmaxJob(config, weights, words, text, rates)
    if config.deterministic and config.fits_blocks:
        return SkipgramBlocks(config, weights, words, text, rates)
    return Word2VecJob(config, weights, words, text, rates)

"""The n-gram language model: counts, smoothed by Kneser-Ney."""

from dataclasses import dataclass

from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.kiln import KilnFile
from wordkiln.io.pickling import public
from wordkiln.models.base import Model, per_state
from wordkiln.models.language import ngrams
from wordkiln.models.language.ngrams import NGramPredictor, NGramScorer, NGramWeights
from wordkiln.models.language.queries import Language, LanguageModel
from wordkiln.models.options import option
from wordkiln.models.run import Task
from wordkiln.runtime.checks import Number, Whole

_MAX_ORDER = 20


@public()
@dataclass(eq=False, repr=False, kw_only=True)
class NGramLM(Model[NGramWeights], LanguageModel):
    """A language model that predicts a word from how often it followed the words before it.

    The counts are smoothed by the method of Kneser and Ney.

    Args:
        corpus: A `Corpus`, or any source of one, such as a path or a list of texts.

    Examples:
        >>> import wordkiln as wk
        >>> texts = ["the cat drinks milk", "the dog drinks water", "a bird sings"] * 50
        >>> wk.NGramLM(texts).train().predict("the cat drinks")[0][0]
        'milk'
    """

    order: int = option(3, Whole(1, _MAX_ORDER), "The words in an n-gram: 3 is a trigram model.")
    discount: float | None = option(
        None, Number(0, 1, above=True), "Taken from every count; by default estimated."
    )

    @per_state
    def _language(self) -> Language:
        state = self._trained
        predictor = NGramPredictor(state.weights, len(state.vocabulary), self.discount)
        return Language(state.vocabulary, state.pipeline or Pipeline(), predictor)

    def _starting_weights(self, task: Task[NGramWeights]) -> NGramWeights:
        return ngrams.count_ngrams(self.order, task.vocabulary, task.text, task.previous)

    def _job(self, task: Task[NGramWeights], weights: NGramWeights) -> NGramScorer:
        return NGramScorer(self.discount, weights, task.vocabulary, task.text)

    def _read_weights(self, file: KilnFile, vocabulary: Vocabulary) -> NGramWeights:
        return ngrams.read_ngrams(self.order, file, vocabulary)

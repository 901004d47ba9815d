"""The calls that every language model answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordkiln.data.corpus import Corpus, Source, corpus_like, encoded_of
from wordkiln.data.pipeline import Pipeline
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.formats.keys import Key
from wordkiln.models.language.predictor import Logs, Predictor
from wordkiln.models.language.symbols import (
    END,
    FIRST_WORD,
    UNKNOWN,
    Symbols,
    stream_of,
    symbols_of,
)
from wordkiln.runtime.checks import POSITIVE, Whole


@dataclass(frozen=True)
class Language:
    """A predictor of symbols, and what turns text into those."""

    vocabulary: Vocabulary
    pipeline: Pipeline
    predictor: Predictor

    def stream(self, source: Corpus | Source, workers: int | None) -> Symbols:
        if isinstance(source, list):
            source = [self._tokens(text) if isinstance(text, list) else text for text in source]
        corpus = source if isinstance(source, Corpus) else corpus_like(source, self.pipeline)
        return stream_of(encoded_of(corpus, workers), self.vocabulary)

    def symbols(self, context: str | Sequence[Key]) -> Symbols:
        return symbols_of(self.vocabulary.indexes_of(self._tokens(context)))

    def _tokens(self, text: str | Sequence[Key]) -> list[Key]:
        return self.pipeline.tokenize(text, self.vocabulary.index)


class LanguageModel(ABC):
    workers: int | None

    def perplexity(self, corpus: Corpus | Source) -> float:
        """Measure how well the model predicts a text. Lower is better.

        All words outside the vocabulary count as one word, so only models with the same vocabulary
        can be compared.

        Args:
            corpus: A `Corpus`, or any source of one, which is tokenized as the training text was.

        Returns:
            The exponential of the mean negative log-probability of the tokens and sentence ends.

        Raises:
            NotTrainedError: The model has not been trained.
            CorpusError: The text is empty or cannot be read.
        """
        language = self._language()
        stream = language.stream(corpus, self.workers)
        return float(np.exp(language.predictor.loss(stream, self.workers)))

    def predict(self, context: str | Sequence[Key], topn: int = 10) -> list[tuple[Key, float]]:
        """Find the likeliest next words of a sentence.

        Args:
            context: The start of the sentence, as a string or a list of tokens.
            topn: How many results to return.

        Returns:
            A list of (word, probability) pairs, the likeliest first. The probabilities assume that
                a word of the vocabulary follows, so they sum to 1 over the vocabulary.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        topn, language = Whole(0)("topn", topn), self._language()
        logs = language.predictor.log_next(language.symbols(context))
        probabilities = _normalized(logs[FIRST_WORD:])
        best = np.argsort(-probabilities, kind="stable")[:topn].tolist()
        return [(language.vocabulary.keys[index], float(probabilities[index])) for index in best]

    def sample(
        self,
        context: str | Sequence[Key] = (),
        *,
        max_words: int = 50,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> list[Key]:
        """Continue a sentence with words that are drawn at random from the model.

        Args:
            context: The start of the sentence, as a string or a list of tokens.
            max_words: Stop after this many words, if the sentence has not ended by then.
            temperature: A value below 1 favours likely words, and one above 1 gives more variety.
            seed: The same seed gives the same words. By default each call differs.

        Returns:
            The words that follow `context`.

        Raises:
            NotTrainedError: The model has not been trained.
        """
        max_words = Whole(0)("max_words", max_words)
        temperature = POSITIVE("temperature", temperature)
        random = np.random.default_rng(None if seed is None else Whole(0)("seed", seed))
        language = self._language()
        sentence = language.symbols(context)
        words: list[Key] = []
        while len(words) < max_words:
            logs = language.predictor.log_next(sentence)
            logs[UNKNOWN if len(sentence) else [UNKNOWN, END]] = -np.inf
            symbol = random.choice(len(logs), p=_normalized(logs, temperature))
            if symbol == END:
                break
            sentence = np.append(sentence, np.int32(symbol))
            words.append(language.vocabulary.keys[symbol - FIRST_WORD])
        return words

    @abstractmethod
    def _language(self) -> Language: ...


def language_of(model: LanguageModel) -> Language:
    return model._language()


def _normalized(logs: Logs, temperature: float = 1.0) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        weights: NDArray[np.float64] = np.exp((logs - logs.max()) / temperature)
    weights /= weights.sum()
    return weights

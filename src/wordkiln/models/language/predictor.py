"""What a language model's queries need from it."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.language.symbols import Symbols

Logs = NDArray[np.float64]  # natural logarithms of probabilities


class Predictor(ABC):
    @abstractmethod
    def log_probabilities(self, stream: Symbols, workers: int | None) -> Logs:
        """Of each symbol of the stream, given those before it in its sentence."""

    @abstractmethod
    def log_next(self, sentence: Symbols) -> Logs:
        """Of every symbol as the next one of this unfinished sentence, in a new array."""

    def loss(self, stream: Symbols, workers: int | None) -> float:
        return -float(self.log_probabilities(stream, workers).mean())

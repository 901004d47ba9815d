"""What a language model's queries need from it."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from wordkiln.models.language.symbols import Symbols

Logs = NDArray[np.float64]  # natural logarithms of probabilities


class Predictor(ABC):
    @abstractmethod
    def log_probabilities(self, stream: Symbols, workers: int | None) -> Logs:
        """Return each symbol's log probability, given those before it in its sentence."""

    @abstractmethod
    def log_next(self, sentence: Symbols) -> Logs:
        """Return, in a new array, every symbol's log probability of continuing this sentence."""

    def loss(self, stream: Symbols, workers: int | None) -> float:
        return -float(self.log_probabilities(stream, workers).mean())

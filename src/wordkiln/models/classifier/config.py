"""All that decides how a classifier is trained."""

import math
from dataclasses import dataclass

from wordkiln.data.label_spelling import Spelling
from wordkiln.engine.plan import Config
from wordkiln.models.classifier.weights import Features


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(Config):
    """`Classifier` explains these options."""

    features: Features
    objective: str
    min_count: int
    dropout: float
    negative: int
    calibrate: bool
    class_weight: str | dict[str, float] | None
    spelling: Spelling

    def worst_loss(self, labels: int) -> float:
        return 10 * (labels if self.objective == "one-vs-all" else math.log(labels) + 1)

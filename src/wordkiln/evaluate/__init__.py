"""Ways to judge vectors: on test sets, on held-out or labelled text, and on their own."""

from wordkiln.evaluate.agreement import Stability, stability
from wordkiln.evaluate.analogy_questions import AnalogyScore, analogies
from wordkiln.evaluate.diagnosis import Health, health
from wordkiln.evaluate.hidden_items import HeldOutScore, held_out
from wordkiln.evaluate.label_prediction import LabelScore, labels
from wordkiln.evaluate.ranked_texts import RetrievalScore, retrieval
from wordkiln.evaluate.rated_pairs import PairScore, word_pairs
from wordkiln.io.pickling import publish as _publish

__all__ = [
    "AnalogyScore",
    "Health",
    "HeldOutScore",
    "LabelScore",
    "PairScore",
    "RetrievalScore",
    "Stability",
    "analogies",
    "health",
    "held_out",
    "labels",
    "retrieval",
    "stability",
    "word_pairs",
]
_publish(globals())

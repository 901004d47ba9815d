"""Epochs, rate and subsampling. docs/word2vec.md gives the reasons."""

import numpy as np
from numpy.typing import NDArray


def suitable_epochs(tokens: int, replicas: int = 1) -> int:
    """Small corpora need many passes before vectors leave their common starting direction."""
    epochs = int(np.clip(round(5 * (17e6 / max(tokens, 1)) ** 0.35), 3, 50))
    return epochs + epochs // 5 * (replicas > 2)  # merging loses a little of each pass


def suitable_sample(counts: NDArray[np.int64]) -> float:
    """1e-4 for text. It rises for few words, where even the average one would count as frequent."""
    return float(f"{min(1.0, max(1e-4, 2 / np.count_nonzero(counts))):.1g}")


def suitable_alpha(architecture: str, objective: str) -> float:
    """`architecture` is the kernel's name for it, or "blend"."""
    rate = {"skipgram": 0.05, "cbow-sum": 0.025, "cbow-mean": 0.05, "cbow-mean-exact": 0.2}
    rate["blend"] = 0.1
    return rate[architecture] / (2 if objective == "hierarchical" else 1)

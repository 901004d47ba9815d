"""What the training loop needs from a trainer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import OptionError
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

Tally = tuple[float, float]  # a summed loss, and the number of examples behind it


def total(tallies: Sequence[Tally]) -> Tally:
    return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)


class Trainer(ABC, Generic[AnyWeights]):
    """Built from settings, starting weights (which it may overwrite), a vocabulary and a text.

    What a step does depends only on the weights and on (epoch, number), so that a run which resumes
    from a checkpoint equals an unbroken one.
    """

    epochs: int = 1
    steps: int = 1  # in each epoch; a checkpoint can follow any of them
    work: int = 1  # in each epoch, for the progress bar
    unit: str = "words"  # of the work
    worst_loss: float = math.inf  # an epoch with a higher mean loss has diverged
    alpha: float | None = None  # the learning rate, to be named if it has

    @abstractmethod
    def step(self, epoch: int, number: int, pool: Pool, progress: Progress) -> Tally:
        """Train one step."""

    @abstractmethod
    def weights(self) -> AnyWeights:
        """The weights as they are now. The next step may write to their arrays."""

    def pause(self) -> bool:
        """Whether `weights` may be called now, within an epoch. A trainer that works ahead of the
        loop stops doing so, and says yes a few steps later."""
        return True

    def validation_loss(self, weights: AnyWeights, text: Encoded, pool: Pool) -> float:
        """The mean loss on held-out text, of what `weights()` has just returned."""
        raise OptionError("This model has no loss on held-out text. Leave validation out.")

    def close(self) -> None:
        """Free files and processes. It is called after errors too."""

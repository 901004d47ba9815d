"""One call of `train` or `update`: its arguments, and what it is to learn from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.increment import Increment
from wordkiln.engine.state import Epoch, State
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import OptionError, OptionTypeError
from wordkiln.formats.keys import Key
from wordkiln.io.atomic import PathLike, check_writable
from wordkiln.runtime.checks import Number, Whole, flag

Callback = Callable[[Any, Epoch], object]


@dataclass
class Run:
    """The arguments, checked before any text is read."""

    progress: bool | None = None
    callbacks: Iterable[Callback] = ()
    checkpoint: PathLike | None = None
    checkpoint_seconds: float = 300
    validation: Any = None
    patience: int | None = None
    replicas: int = 0  # on Ray

    def __post_init__(self) -> None:
        if self.progress is not None:
            flag("progress", self.progress)
        listed = list(self.callbacks) if isinstance(self.callbacks, Iterable) else [None]
        if not all(map(callable, listed)):
            raise OptionTypeError("callbacks must be a list of functions f(model, epoch).")
        self.callbacks = listed
        Number(0)("checkpoint_seconds", self.checkpoint_seconds)
        if self.checkpoint is not None:
            check_writable(self.checkpoint)
        if self.patience is not None:
            Whole(1)("patience", self.patience)
            if self.validation is None:
                raise OptionError("patience needs held-out text to watch. Pass validation= too.")


class Data(Protocol):
    """An `Encoded` text, a text on a cluster, or whatever else a model learns from."""

    def checksum(self) -> int:
        """How a checkpoint knows it."""


@dataclass(frozen=True)
class Task(Generic[AnyWeights]):
    """What a model's hooks are given."""

    data: Data
    vocabulary: Vocabulary  # with the words that the data brings in
    previous: State[AnyWeights] | None  # in an update
    scale_rates_by_share: bool = False  # true in an update that was not given a rate
    held: Sequence[Key] = ()  # words whose vectors this update must leave as they are
    replicas: int = 0  # on Ray; above 1, the job's matrices will be merged
    half_life: float | None = None  # of an update's old evidence

    @property
    def text(self) -> Encoded:
        """The data, where it can only be a text on this machine."""
        assert isinstance(self.data, Encoded)
        return self.data

    def increment(self) -> Increment | None:
        """How an update's text compares with the evidence so far."""
        if not self.previous:
            return None
        fades = self.half_life is not None
        return Increment.of_words(self.previous.vocabulary, self.vocabulary, self.text, fades)

    def increment_for_rates(self) -> Increment | None:
        """The same, unless all words are to learn at one rate."""
        return self.increment() if self.scale_rates_by_share else None

    @property
    def old_weights(self) -> AnyWeights | None:
        return self.previous.weights if self.previous else None

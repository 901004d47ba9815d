"""A checkpoint is a model file that also says how far training has come, and from what."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic

from wordkiln.engine.state import Epoch, Setup, read_history
from wordkiln.engine.weights import AnyWeights
from wordkiln.errors import OptionError
from wordkiln.formats.kiln import KilnFile, read_kiln, write_kiln
from wordkiln.io.atomic import PathLike

_BEST = "best."  # the prefix of the arrays that early stopping may go back to
_COUNTERS = {"epoch": int, "step": int, "loss": float, "count": float, "finished": bool}


@dataclass
class Position(Generic[AnyWeights]):
    """How far training has come: the next step, and the loss of its epoch so far."""

    history: list[Epoch]
    epoch: int = 0
    step: int = 0
    loss: float = 0.0
    count: float = 0.0
    finished: bool = False
    best: AnyWeights | None = None  # by the validation loss

    def add_step(self, loss: float, count: float) -> None:
        self.step += 1
        self.loss += float(loss)
        self.count += float(count)

    def end_epoch(self) -> tuple[float, float]:
        """Move to the next epoch, and return the summed loss and the count of this one."""
        tally = self.loss, self.count
        self.epoch, self.step, self.loss, self.count = self.epoch + 1, 0, 0.0, 0.0
        return tally


class Checkpoint:
    """Saves and resumes one run. `inputs` has a checksum of each thing that the run depends on and
    that a model file does not hold, such as the "corpus"."""

    def __init__(
        self, path: PathLike, seconds: float, setup: Setup, inputs: Mapping[str, int]
    ) -> None:
        self._path, self._seconds, self._setup, self._inputs = path, seconds, setup, inputs
        self._saved_at = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._seconds

    def save(self, position: Position[AnyWeights], weights: AnyWeights) -> None:
        metadata, arrays = self._setup.with_weights(weights, position.history).contents()
        counters = {name: getattr(position, name) for name in _COUNTERS}
        if position.best:
            arrays.update({_BEST + name: array for name, array in position.best.arrays().items()})
        metadata["checkpoint"] = {**counters, **self._inputs}
        write_kiln(self._path, self._setup.kind, metadata, arrays)
        self._saved_at = time.monotonic()

    def resume(
        self, read_weights: Callable[[KilnFile], AnyWeights]
    ) -> tuple[Position[AnyWeights], AnyWeights] | None:
        """What was last saved, if anything was."""
        if not Path(self._path).expanduser().exists():
            return None
        file = read_kiln(self._path)
        with file.interpreting():
            difference = self._difference(file)
        if difference:
            raise OptionError(
                f"Cannot resume from checkpoint {self._path}: {difference}. "
                "Delete it, or name another file."
            )
        with file.interpreting():
            saved = file.metadata["checkpoint"]
            counters = {name: kind(saved[name]) for name, kind in _COUNTERS.items()}
            position: Position[AnyWeights] = Position(read_history(file), **counters)
            if min(position.epoch, position.step) < 0:
                raise file.damaged("its position is negative")
            best = {n.removeprefix(_BEST): a for n, a in file.arrays.items() if n.startswith(_BEST)}
            if best:
                position.best = read_weights(replace(file, arrays=best)).copy()
            return position, read_weights(file).copy()

    def _difference(self, file: KilnFile) -> str | None:
        setup = self._setup
        if "checkpoint" not in file.metadata or file.kind != setup.kind:
            return f"it is not a checkpoint of a {setup.kind}"
        # An entry that the file lacks is newer than the file, and cannot be compared.
        options = {**setup.options, **file.metadata["options"]}
        inputs = {**self._inputs, **file.metadata["checkpoint"]}
        changed = [name for name, value in setup.options.items() if options[name] != value]
        for name in changed:
            if name not in setup.chosen:
                return f"it was made with {name}={options[name]!r}, not {setup.options[name]!r}"
        for name, checksum in self._inputs.items():
            if inputs[name] != checksum:
                return f"it was made from another {name}"
        keys = setup.vocabulary.to_arrays()["keys.bytes"]
        if file.arrays["keys.bytes"].tobytes() != keys.tobytes():
            return "it was made from another corpus"
        return f"it was made with other values of {' and '.join(changed)}" if changed else None

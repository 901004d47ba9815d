"""The progress bar: the only thing that the library prints."""

import sys
import threading
from typing import Any, Self


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Shows work done, its rate, the loss and the time left. Any thread may advance it."""

    def __init__(self, shown: bool | None, total: int, unit: str, done: int = 0) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None
        self._loss = self._count = 0.0
        if _someone_is_watching() if shown is None else shown:
            from tqdm import tqdm

            self._bar = tqdm(
                total=total, initial=done, unit=f" {unit}", unit_scale=True, dynamic_ncols=True
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def begin(self, title: str) -> None:
        """Start a stretch, such as an epoch, over which the loss is averaged."""
        self._loss = self._count = 0.0
        if self._bar is not None:
            self._bar.set_description(title, refresh=False)

    def advance(self, work: int, loss: float = 0.0, count: float = 0) -> None:
        """Add `work` units, in which `count` examples had a total of `loss`."""
        if self._bar is None:
            return
        with self._lock:
            self._loss += loss
            self._count += count
            if self._count:
                self._bar.set_postfix_str(f"loss {self._loss / self._count:.4f}", refresh=False)
            self._bar.update(work)

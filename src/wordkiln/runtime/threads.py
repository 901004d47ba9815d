"""Plain threads over work that releases the GIL. Not OpenMP, which hangs after a fork."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

import numpy as np

Task = TypeVar("Task")
Result = TypeVar("Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """Threads that live as long as a `with` block. The caller only waits, so Ctrl-C reaches it."""

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or usable_cores()
        #: Becomes 1 after an error or Ctrl-C. Long native calls watch it and return early.
        self.stop = np.zeros(1, np.int32)
        self._executor = ThreadPoolExecutor(self.workers, thread_name_prefix="wordkiln")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop[0] = 1
        self._executor.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """The results in the order of the tasks. The first error stops the rest and is raised."""
        waiting: SimpleQueue[tuple[int, Task]] = SimpleQueue()
        for numbered in enumerate(tasks):
            waiting.put(numbered)
        count = waiting.qsize()
        results: dict[int, Result] = {}

        def work() -> None:
            while not self.stop[0]:
                try:
                    number, task = waiting.get_nowait()
                except Empty:
                    return
                results[number] = function(task)

        running = {self._executor.submit(work) for _ in range(min(self.workers, count))}
        while running:
            # Windows delivers Ctrl-C only between waits.
            done, running = wait(running, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in done:
                future.result()
        return [results[number] for number in range(count)]

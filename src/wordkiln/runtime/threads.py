"""Plain threads over work that releases the GIL. Not OpenMP, which hangs after a fork."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

import numpy as np

from wordkiln.errors import OutOfMemoryError
from wordkiln.runtime.container import cpu_quota

Task = TypeVar("Task")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that the process may run on, or fewer if its container has a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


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
        return self.start(function, tasks)()

    def spread(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """As `map`, but it starts no thread for what one thread would do."""
        if self.workers == 1 or len(tasks) < 2:
            return list(map(function, tasks))
        return self.map(function, tasks)

    def imap(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """The results in order, for a stream of tasks of which only a few are held at a time.

        The caller's thread reads the stream. It also does the work if there is only one task.
        """
        rest = iter(tasks)
        head = list(islice(rest, 2)) if self.workers > 1 else []
        if len(head) < 2:
            yield from map(function, chain(head, rest))
            return
        running: deque[Callable[[], list[Result]]] = deque()
        for task in chain(head, rest):
            running.append(self.start(function, [task]))
            if len(running) > 2 * self.workers:
                yield running.popleft()()[0]
        while running:
            yield running.popleft()()[0]

    def start(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Callable[[], list[Result]]:
        """Threads take these tasks once they have run out of earlier ones. Returns a function that
        waits, as `map` does."""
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

        try:
            running = {self._executor.submit(work) for _ in range(min(self.workers, count))}
        except RuntimeError as error:
            if "can't start new thread" not in str(error):
                raise
            raise OutOfMemoryError(
                "There is no room for another thread: the process is at its limit of memory or of "
                f"threads. Raise that limit{', or lower workers' * (self.workers > 1)}."
            ) from error

        def finish() -> list[Result]:
            left = running
            while left:
                # Windows delivers Ctrl-C only between waits.
                done, left = wait(left, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [results[number] for number in range(count)]

        return finish

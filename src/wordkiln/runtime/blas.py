"""Keeps BLAS to the calling thread, so that `workers` is all the threads there are."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

# The limit belongs to the process, so the first model to come sets it and the last lifts it.
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _libraries() -> Any:
    """Finding them takes milliseconds. Only NumPy's matters, and it is loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()

"""Running jobs on a Ray cluster. Ray Data deals out the shards, and repeats any that are lost."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from wordkiln.distributed.session import (
    checked_address,
    connected,
    cores_by_node,
    import_ray,
    require_visible,
    sent,
)
from wordkiln.errors import ClusterError, WordkilnError, import_extra
from wordkiln.filtering.pipeline import Settings, run_jobs
from wordkiln.filtering.report import Tally
from wordkiln.filtering.shards import Job, size_of


def run_on_cluster(
    jobs: Sequence[Job],
    settings: Settings,
    address: str | None,
    workers: int | None,
    advance: Callable[[int], None],
) -> list[Tally]:
    data, tallies = import_extra("ray.data", "ray"), []
    with connected(checked_address(address)), _quiet(data):
        cores = cores_by_node().values()
        # With fewer shards than cores, each shard gets several.
        threads = workers or max(1, int(min(*cores, sum(cores) / len(jobs))))
        sizes = [[(shard, size_of(shard)) for shard in job.shards] for job in jobs]
        rows = [{"job": pickle.dumps(pair)} for pair in zip(jobs, sizes, strict=True)]
        results = data.from_items(rows, override_num_blocks=len(rows)).map(
            partial(_run, sent(settings), threads), num_cpus=min(threads, max(cores))
        )
        try:
            for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
                for result, size in map(pickle.loads, batch["result"]):
                    if isinstance(result, WordkilnError):
                        raise result
                    tallies.append(result)
                    advance(size)
        except import_ray().exceptions.RayError as error:
            raise ClusterError(f"A Ray worker failed: {error}") from error
    return tallies


@contextmanager
def _quiet(data: Any) -> Iterator[None]:
    """Ray Data would log its plan and draw bars of its own beside ours."""
    context, logger = data.DataContext.get_current(), logging.getLogger("ray.data")
    before = context.enable_progress_bars, logger.level
    context.enable_progress_bars = False
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        context.enable_progress_bars = before[0]
        logger.setLevel(before[1])


@lru_cache(1)
def _fetched(reference: Any) -> Any:
    """A worker builds the model once for all of its shards."""
    return import_ray().get(reference)


def _run(reference: Any, threads: int, row: dict[str, Any]) -> dict[str, Any]:
    """Our own errors travel as results, since Ray would bury them in tracebacks."""
    job, sizes = pickle.loads(row["job"])
    settings: Settings = _fetched(reference)
    result: Tally | WordkilnError
    try:
        require_visible(sizes)
        assert settings.journal is not None
        if not settings.journal.folder.is_dir():
            raise ClusterError(
                f"A worker cannot see {settings.journal.folder.parent}. The output must be on a "
                "file system that every node has at the same path."
            )
        [result] = run_jobs([job], settings, threads, lambda size: None)
    except WordkilnError as error:
        result = error
    return {"result": pickle.dumps((result, sum(size for _, size in sizes)))}

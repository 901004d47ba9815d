"""One replica's training and its exchange of changes. It knows no Ray: any `Transport` will do.

After each round a replica sends what has changed in the rows that are due to each row's owner. The
owner merges (csrc/kernels/merge.h) and sends the result to all. That happens during the next round,
at whose end each replica swaps its own change for the merged one.
"""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordkiln._native.kernels import add_changes, take_changes
from wordkiln.distributed.transport import Collective, Transport
from wordkiln.engine.job import ChunkJob, Tally, total
from wordkiln.engine.merging import Matrix, Merger
from wordkiln.engine.schedules import Hogwild
from wordkiln.runtime.progress import Progress
from wordkiln.runtime.threads import Pool

_ROUNDS_IN_A_STEP = 4
_FEWEST_CHUNKS_IN_A_ROUND = 4
_ROWS_AT_ONCE = 1024
_ROUNDS_FOR_EACH_DOUBLING = 56  # of the replicas, in a whole run
_MOST_IDS_IN_A_ROUND = 1 << 27  # for each replica: some seconds
_MERGES_FOR_EACH_DOUBLING = 12  # more replicas need more merges to keep their quality
_LAG = 1.5  # see merged_share in merge.h
_DAMPING = 0.7  # times the estimated curvature. More makes all vectors lean one way


@dataclass(frozen=True)
class Rounds:
    """What all replicas of a run agree on."""

    replicas: int
    epochs: int
    ids: int  # of the whole text

    @property
    def steps(self) -> int:
        """In an epoch."""
        for_quality = _ROUNDS_FOR_EACH_DOUBLING * math.log2(self.replicas) / self.epochs
        rounds = max(1, for_quality, self.ids / self.replicas / _MOST_IDS_IN_A_ROUND)
        return math.ceil(rounds / _ROUNDS_IN_A_STEP)

    @property
    def in_an_epoch(self) -> int:
        return self.steps * _ROUNDS_IN_A_STEP

    @property
    def merges(self) -> float:
        """How often the average row is merged in a run. Two replicas need as many as four."""
        return _MERGES_FOR_EACH_DOUBLING * max(2, math.log2(self.replicas))


class Changes(NamedTuple):
    places: NDArray[np.int32]  # among a `Table`'s rows
    values: NDArray[np.int8]  # packed as _native/changes.pxi says

    @classmethod
    def joined(cls, parts: Sequence["Changes"]) -> "Changes":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def cut(self, ends: Iterable[int]) -> list["Changes"]:
        return [Changes(self.places[a:b], self.values[a:b]) for a, b in pairwise([0, *ends])]


def periods(uses: NDArray[Any], rounds: int, merges: float) -> NDArray[np.int64]:
    """After how many rounds each row is merged: a power of two, by its use."""
    low, high = float(uses.min()) / 2, float(uses.max()) * rounds
    sample = uses[:: 1 + len(uses) // 100_000]
    for _ in range(40):  # for the use at which a row is merged in every round
        often = math.sqrt(low * high)
        too_many = np.minimum(1, sample / often).mean() * rounds > merges
        low, high = (often, high) if too_many else (low, often)
    longest = math.log2(max(1, rounds / 2))
    return np.asarray(2 ** np.clip(np.log2(high / uses).round(), 0, longest).astype(np.int64))


class Table:
    """The rows of a matrix that the text can change, and each as the other replicas know it."""

    def __init__(self, merger: Merger, name: str, rounds: Rounds) -> None:
        self._merger, self._name = merger, name
        self.matrix = matrix = merger.matrices[name]
        self._rows = np.flatnonzero(matrix.uses).astype(np.int32)
        self._known = matrix.rows[self._rows]
        self._units = np.zeros(len(self._rows), np.float32)
        self._periods = periods(
            matrix.uses[self._rows], rounds.epochs * rounds.in_an_epoch, rounds.merges
        )
        places = np.arange(len(self._rows), dtype=np.int32)
        self._by_period = {int(p): places[self._periods == p] for p in np.unique(self._periods)}
        # Hash rows to owners: round-robin would give one owner all the rows that are due together.
        scattered = places * np.uint32(0x9E3779B1).view(np.int32) >> 16 & 0xFFFF
        self._owners, self._replicas = (
            (scattered % rounds.replicas).astype(np.uint8),
            rounds.replicas,
        )

    def take(self, turn: int | None, pool: Pool) -> Changes:
        """Of the rows that are due in this turn, or with None of all rows, by owner and place."""
        by_period = self._by_period.items()
        due = np.concatenate([own if turn is None else own[turn % p :: p] for p, own in by_period])
        due.sort()
        due = due[np.argsort(self._owners[due], kind="stable")]

        def take(places: NDArray[np.int32]) -> Changes:
            now = self.matrix.padded, self._rows[places]
            return Changes(*take_changes(*now, self._known, places, self._units, turn is not None))

        return Changes.joined(pool.spread(take, np.array_split(due, pool.workers)))

    def by_owner(self, changes: Changes) -> list[Changes]:
        return changes.cut(np.bincount(self._owners[changes.places], None, self._replicas).cumsum())

    def merged(self, parts: list[Changes], rate: float, ids: float) -> Changes:
        """`ids` is how many all replicas train in a round."""
        changes = Changes.joined(parts)
        places, owners = np.unique(changes.places, return_inverse=True)
        how = self._rows[places], _DAMPING * rate, ids * self._periods[places], _LAG
        return Changes(
            places, self._merger.merged_changes(self._name, changes.values, owners, *how)
        )

    def swap(self, own: Changes, merged: Sequence[Changes], pool: Pool) -> None:
        """Take back this replica's changes, and add what their owners made of them."""
        # In pieces that stay in the cache from the one to the other.
        both = own, Changes.joined(merged)
        order = [self._owners[c.places].astype(np.int64) << 32 | c.places for c in both]
        edges = np.append(order[1][_ROWS_AT_ONCE::_ROWS_AT_ONCE], 1 << 62)
        pieces = (c.cut(keys.searchsorted(edges)) for c, keys in zip(both, order, strict=True))

        def swap(pair: Sequence[Changes]) -> None:
            for changes, sign in zip(pair, (-1, 1), strict=True):
                add_changes(self.matrix.padded, self._rows[changes.places], changes.values, sign)
                add_changes(self._known, changes.places, changes.values, sign)

        pool.spread(swap, list(zip(*pieces, strict=True)))


Message = Sequence[Changes]  # for each table


class Replica:
    """Runs any job that has `matrices`, on its own part of the data. All must start at once."""

    def __init__(
        self, number: int, rounds: Rounds, job: ChunkJob[Any], transport: Transport, pool: Pool
    ) -> None:
        self.job, self._rounds, self._pool = job, rounds, pool
        self._peers = Collective(transport, "changes", number, rounds.replicas)
        longest = job.plan.length // (rounds.in_an_epoch * _FEWEST_CHUNKS_IN_A_ROUND)
        job.plan = replace(job.plan.with_chunks_up_to(longest), steps=rounds.in_an_epoch)
        self._schedule = Hogwild(job, pool.workers, works_ahead=False)
        matrices = {name: self._for_whole_text(matrix) for name, matrix in job.matrices.items()}
        self._merger = Merger({name: m for name, m in matrices.items() if m.uses.any()})
        self._tables = [Table(self._merger, name, rounds) for name in self._merger.matrices]
        self._background = ThreadPoolExecutor(1, thread_name_prefix="wordkiln-exchange")
        self._under_way: tuple[Message, Future[list[Message]]] | None = None
        self._rate = 0.0
        self.bytes_sent = self.rows_sent = 0

    def step(self, epoch: int, step: int) -> Tally:
        rounds, tallies, silent = self._rounds.in_an_epoch, [], Progress(False, 0, "")
        for number in range(step * _ROUNDS_IN_A_STEP, (step + 1) * _ROUNDS_IN_A_STEP):
            tallies.append(self._schedule.step(epoch, number, self._pool, silent))
            self._rate = self.job.plan.rate_at(epoch + number / rounds)
            self._receive()
            self._send(epoch * rounds + number)
        return total(tallies)

    def settle(self) -> None:
        """Merge all that has changed. If all replicas do, they have the same weights afterwards."""
        self._receive()
        self._send(None)
        self._receive()

    def _send(self, turn: int | None) -> None:
        if self._rounds.replicas == 1:
            return
        own = [table.take(turn, self._pool) for table in self._tables]
        self._merger.measure()
        self._under_way = own, self._background.submit(self._exchange, own, self._rate)

    def _exchange(self, own: Message, rate: float) -> list[Message]:
        sent = list(zip(*map(Table.by_owner, self._tables, own), strict=True))
        parts, ids = self._peers.all_to_all(sent), self._rounds.ids / self._rounds.in_an_epoch
        merged = [
            table.merged([part[n] for part in parts], rate, ids)
            for n, table in enumerate(self._tables)
        ]
        for message in (
            message for other in self._peers.others for message in (sent[other], merged)
        ):
            self.rows_sent += sum(len(changes.places) for changes in message)
            self.bytes_sent += sum(array.nbytes for changes in message for array in changes)
        return self._peers.all_gather(merged)

    def _for_whole_text(self, matrix: Matrix) -> Matrix:
        """With the replicas' mean uses and curvatures, so that all agree on when a row is due."""
        own = np.array_split(np.stack([matrix.uses, matrix.curvatures]), self._rounds.replicas, 1)
        uses, curvatures = np.hstack(
            self._peers.all_gather(np.mean(self._peers.all_to_all(own), axis=0))
        )
        return replace(matrix, uses=uses, curvatures=curvatures)

    def _receive(self) -> None:
        if not self._under_way:
            return
        (own, exchange), self._under_way = self._under_way, None
        merged = exchange.result()
        for number, table in enumerate(self._tables):
            table.swap(own[number], [message[number] for message in merged], self._pool)

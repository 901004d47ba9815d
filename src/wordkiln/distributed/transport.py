"""How shards or replicas reach each other."""

from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, Protocol


class Transport(Protocol):
    def send(self, peers: Sequence[int], tag: Hashable, message: Any) -> None:
        """Start to deliver a copy to each, without waiting for it to arrive."""

    def take(self, tag: Hashable) -> Any:
        """Wait for what was sent to this one under `tag`."""


class Collective:
    """Exchanges in which all of `size` peers take part. Each must make the same calls in order."""

    def __init__(self, transport: Transport, name: str, number: int, size: int) -> None:
        self._transport, self.number, self.size = transport, number, size
        self._tags = ((name, call) for call in count())
        #: From the next peer on, so that not all send to the same one first.
        self.others = [*range(number + 1, size), *range(number)]

    def all_to_all(self, messages: Sequence[Any]) -> list[Any]:
        """Send each peer its message, and return those that were meant for this one."""
        tag = next(self._tags)
        for other in self.others:
            self._transport.send([other], (tag, self.number), messages[other])
        return self._arrivals(tag, messages[self.number])

    def all_gather(self, message: Any) -> list[Any]:
        """Send all peers the same message, and return each one's."""
        tag = next(self._tags)
        self._transport.send(self.others, (tag, self.number), message)
        return self._arrivals(tag, message)

    def _arrivals(self, tag: Hashable, own: Any) -> list[Any]:
        take = self._transport.take
        return [own if n == self.number else take((tag, n)) for n in range(self.size)]

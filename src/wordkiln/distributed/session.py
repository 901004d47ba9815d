"""Starting or joining a Ray cluster, and reading its errors."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from wordkiln.errors import ClusterError, OptionError, OptionTypeError, WordkilnError, import_extra
from wordkiln.runtime.threads import usable_cores

LOOPBACK = "127.0.0.1"
# Said outright, or Ray would ask Google's metadata server about any TPU that it finds.
LOCAL_NODE: dict[str, Any] = {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}

_CONNECT_SECONDS = 5
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


class Lost(ClusterError):
    """A process or a node has died. Another can do its work."""


def import_ray() -> Any:
    return import_extra("ray", "ray")


@contextmanager
def loopback_only() -> Iterator[None]:
    """A Ray that starts within this block listens on loopback, and calls no other address.

    Ray has no option for either. It swaps 127.0.0.1 for the address that routes to the internet,
    unless it is in the one-machine mode that it uses on macOS. And with the dashboard and usage
    reporting both off, it still starts the dashboard's process, to probe cloud metadata servers.
    """
    import_ray()
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, settings),
        patch.object(import_module("ray._private.ray_constants"), "ENABLE_RAY_CLUSTER", False),
        patch.object(import_module("ray._private.node").Node, "start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Uses the connection that the program has, or makes one that ends with the block."""
    ray = import_ray()
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (None, "auto") and not _same_place(address, current):
            raise ClusterError(
                f"This program is connected to the Ray cluster at {current}, not {address}. "
                "Leave address out to use it, or call ray.shutdown() first."
            )
        yield
        return
    on_terminate = signal.getsignal(signal.SIGTERM)  # Ray sets its own, and leaves it
    try:
        with loopback_only() if address is None else _reachable(address):
            _start(ray, address)
            yield
    finally:
        ray.shutdown()
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)


def _start(ray: Any, address: str | None) -> None:
    try:
        if address is None:
            cores = usable_cores()
            ray.init("local", _node_ip_address=LOOPBACK, num_cpus=cores, **LOCAL_NODE, **QUIET)
        else:
            ray.init(address, **QUIET)
    except Exception as error:  # Ray raises many kinds, the plain Exception among them
        action = "start a local Ray" if address is None else f"join the Ray cluster at {address}"
        raise ClusterError(f"Cannot {action}: {error}") from error


def checked_address(address: object) -> str | None:
    if address is not None and not isinstance(address, str):
        raise OptionTypeError(f'address must be a string such as "head:6379", not {address!r:.60}.')
    if address is None or (address := address.strip()) == "local":
        return None
    if address != "auto":
        _host_and_port(address)
    return address


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise OptionError(
        f'address={address!r:.80} is not "auto" or "host:port". Run this on a node of the cluster, '
        "and give the address that `ray start --head` printed (port 6379 by default)."
    )


def _same_place(first: str, second: str) -> bool:
    def places(address: str) -> set[object]:
        try:
            return {found[4] for found in socket.getaddrinfo(*_host_and_port(address))}
        except (OSError, UnicodeError):
            return set()

    return first == second or bool(places(first) & places(second))


@contextmanager
def _reachable(address: str) -> Iterator[None]:
    """Ray itself would keep trying for many minutes."""
    if address != "auto":
        try:
            with socket.create_connection(_host_and_port(address), _CONNECT_SECONDS) as line:
                if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                    line.sendall(_HTTP2_GREETING)
                    if line.recv(4, socket.MSG_WAITALL)[3:] != b"\4":  # gRPC's settings come first
                        raise ConnectionError("what answers there is not Ray's head")
        except (OSError, UnicodeError) as error:
            raise ClusterError(
                f"Cannot reach a Ray cluster at {address}: "
                f"{getattr(error, 'strerror', None) or error}. Give the address that "
                "`ray start --head` printed, or none to start a local Ray."
            ) from error
    yield


def get(reference: Any) -> Any:
    """`ray.get`, with our errors."""
    ray = import_ray()
    kinds = ray.exceptions
    try:
        return ray.get(reference)
    except kinds.RayError as error:
        cause = error.cause if isinstance(error, kinds.RayTaskError) else error
        if isinstance(cause, WordkilnError):
            raise cause from None
        deaths = "RayActorError ObjectLostError WorkerCrashedError NodeDiedError OutOfMemoryError"
        if isinstance(cause, tuple(getattr(kinds, name) for name in deaths.split())):
            raise Lost(str(cause)) from error
        raise ClusterError(
            f"A Ray worker failed with {type(cause).__name__}: {cause}\n"
            "Every node needs wordkiln, and whatever a tokenizer function imports."
        ) from error


def cores_by_node() -> dict[str, float]:
    """The live nodes that can run workers."""
    cores = {
        node["NodeID"]: node["Resources"]["CPU"]
        for node in import_ray().nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    if not cores:
        raise ClusterError("No node of the Ray cluster has a CPU. Start its workers first.")
    return cores

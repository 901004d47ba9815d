"""Starting or joining a Ray cluster, and reading its errors."""

import logging
import os
import platform
import signal
import socket
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wordkiln.errors import ClusterError, OptionError, OptionTypeError, WordkilnError, import_extra
from wordkiln.runtime.threads import usable_cores

# Said outright, or Ray would ask Google's metadata server about any TPU that it finds.
LOCAL_NODE: dict[str, Any] = {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
# Actors leave this much of a core free, so that Ray can encode a lost part again.
SLIVER = 0.01

_CONNECT_SECONDS = 5
_PROXY_SETTINGS = ("http_proxy", "no_proxy", "grpc_proxy")
_ON_ALL_INTERFACES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, also on Linux


class Lost(ClusterError):
    """A process or a node has died. Another can do its work."""


def import_ray() -> Any:
    return import_extra("ray", "ray")


@contextmanager
def private_settings() -> Iterator[dict[str, Any]]:
    """A Ray that starts within this block listens on loopback only, asks for a token, and calls no
    other address. Gives the `runtime_env` that has the usual settings again, for its workers.

    Even with its dashboard and its usage reports off, Ray asks the clouds' metadata servers where
    it runs, and has no option against that. A proxy that cannot be used stops those requests before
    they open a socket.
    """
    usual = {n: os.environ.get(n, os.environ.get(n.upper(), "")) for n in _PROXY_SETTINGS}
    settings = {"http_proxy": "none://none", "no_proxy": "localhost,127.0.0.1"}
    settings |= {"grpc_proxy": "", "RAY_USAGE_STATS_ENABLED": "0"}  # gRPC would log an error
    settings |= {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")}
    settings |= {_ON_ALL_INTERFACES: os.environ.get(_ON_ALL_INTERFACES, "0")}
    # Ray has no option for its interfaces but this variable, which it reads when it is imported.
    # The program may have imported it already, so Ray's internal copy of the value is set too.
    from ray._private import ray_constants as constants

    was_open = constants.ENABLE_RAY_CLUSTER
    constants.ENABLE_RAY_CLUSTER = settings[_ON_ALL_INTERFACES].lower() in ("1", "true")
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield {"env_vars": usual}
    finally:
        constants.ENABLE_RAY_CLUSTER = was_open
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Uses the connection that the program has, or makes one that ends with the block."""
    ray = import_ray()
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (None, "auto", "local") and not _same_place(str(address), current):
            raise ClusterError(
                f"This program is connected to the Ray cluster at {current}, not {address}. "
                "Leave address out to use it, or call ray.shutdown() first."
            )
        yield
        return
    if address in (None, "auto"):  # `ray job submit` sets the variable too
        address = checked_address(os.environ.get("RAY_ADDRESS") or None, "RAY_ADDRESS") or address
    on_terminate = signal.getsignal(signal.SIGTERM)  # Ray sets its own, and leaves it
    try:
        _start(ray, address or "local")
        yield
    finally:
        ray.shutdown()
        if on_terminate is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)


def _start(ray: Any, address: str) -> None:
    if address not in ("local", "auto"):
        _require_listener(address)
    try:
        if address != "local":
            ray.init(address, **QUIET)
            return
        with private_settings() as usual:
            ray.init(address, num_cpus=usable_cores(), runtime_env=usual, **LOCAL_NODE, **QUIET)
    except Exception as error:  # Ray raises many kinds, the plain Exception among them
        action = "start a local Ray" if address == "local" else f"join the Ray cluster at {address}"
        raise ClusterError(f"Cannot {action}: {error}") from error


def checked_address(address: object, name: str = "address") -> str | None:
    if address is None:
        return None
    if not isinstance(address, str):
        raise OptionTypeError(f'address must be a string such as "head:6379", not {address!r:.60}.')
    if (address := address.strip()) not in ("auto", "local"):
        _host_and_port(address, name)
    return address


def _host_and_port(address: str, name: str = "address") -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise OptionError(
        f'{name}={address!r:.80} is not "auto", "local" or "host:port". Run this on a node of the '
        "cluster, as `ray job submit` does, and give the address that `ray start --head` printed "
        "(port 6379 by default)."
    )


def _same_place(first: str, second: str) -> bool:
    def places(address: str) -> set[object]:
        try:
            return {found[4] for found in socket.getaddrinfo(*_host_and_port(address))}
        except (OSError, UnicodeError):
            return set()

    return first == second or bool(places(first) & places(second))


def _require_listener(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    try:
        socket.create_connection(_host_and_port(address), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise ClusterError(
            f"Cannot reach a Ray cluster at {address}: "
            f"{getattr(error, 'strerror', None) or error}. Give the address that "
            '`ray start --head` printed, or "local" to start a Ray here.'
        ) from error


def light_task(function: Any, **options: Any) -> Any:
    """A remote function that finds room beside the actors."""
    return import_ray().remote(num_cpus=SLIVER, scheduling_strategy="SPREAD", **options)(function)


def sent(reading: object) -> Any:
    """A reference to something that says how to read, and may hold the user's tokenizer."""
    try:
        return import_ray().put(reading)
    except TypeError as error:
        raise OptionTypeError(
            "The tokenizer cannot be sent to other machines. Let it make what it needs when it "
            "is first called, or read the corpus here first: corpus.n_tokens does."
        ) from error


def require_visible(files: Iterable[tuple[object, int]]) -> None:
    """On a worker: these files must have the sizes that the driver saw."""
    for path, size in files:
        if not isinstance(path, Path):
            continue
        try:
            found = path.stat().st_size
            problem = f"it has {found:,} bytes there, not {size:,}" if found != size else None
        except OSError as error:
            problem = error.strerror
        if problem:
            raise ClusterError(
                f"A worker on {platform.node()} cannot see {path}: {problem}. Put the corpus on a "
                "file system that every node has at the same path, or at an address such as s3://."
            )


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """A worker's warnings, for the driver to give. The list is filled when the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    notes += [str(each.message) for each in caught if issubclass(each.category, UserWarning)]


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

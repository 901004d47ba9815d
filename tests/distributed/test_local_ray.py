"""The Ray that starts when there is no address."""

import ipaddress
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import wordkiln as wk
from wordkiln.distributed.session import private_settings

ray = pytest.importorskip("ray")


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # it has ended meanwhile
            for child in listing.read_text().split():
                yield child
                yield from descendants(child)


def open_files():
    """Those of this process and of its descendants."""
    held = set()
    for pid in [os.getpid(), *descendants(os.getpid())]:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with suppress(OSError):
                held.add(os.readlink(descriptor))
    return held


def addresses_of(held):
    """Both ends of the TCP and UDP sockets among them, but not the far end of a listener."""
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{row[9]}]" in held:
                for host, port in (end.split(":") for end in row[1:3]):
                    words = [int(host[at : at + 8], 16) for at in range(0, len(host), 8)]
                    packed = b"".join(socket.ntohl(word).to_bytes(4) for word in words)
                    if int(port, 16):
                        address = ipaddress.ip_address(packed)
                        yield getattr(address, "ipv4_mapped", None) or address


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_asks_for_a_token_calls_nobody_and_leaves_nothing_behind(
    folder, make, contents, monkeypatch
):
    def look(model, epoch):
        addresses.update(addresses_of(open_files() - earlier))
        seen.append(ray.get(ray.remote(lambda: dict(os.environ)).options(num_cpus=0).remote()))

    addresses, seen, on_terminate = set(), [], signal.getsignal(signal.SIGTERM)
    # Ray is as on Linux by default, except that looking for an outward address fails the test.
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr("ray._private.services.node_ip_address_from_perspective", pytest.fail)
    before, earlier = dict(os.environ), open_files()  # another test may have left a connection
    model = wk.distributed.train(make("GloVe", folder), 2, callbacks=[look])
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []
    assert seen[0]["RAY_AUTH_MODE"] == "token"
    assert seen[0].get("http_proxy", "") == before.get("http_proxy", "")
    assert os.environ.get("http_proxy") == before.get("http_proxy")
    assert not ray.is_initialized() and ray._private.ray_constants.ENABLE_RAY_CLUSTER
    assert signal.getsignal(signal.SIGTERM) == on_terminate
    assert contents(model) == contents(make("GloVe", folder).train())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_requests_of_rays_own_processes_open_no_socket():
    requests = pytest.importorskip("requests")
    with socket.create_server(("127.0.0.2", 0)) as server:
        server.settimeout(0)
        host, port = server.getsockname()[:2]
        with private_settings(), pytest.raises(ValueError, match="none"):
            requests.get(f"http://{host}:{port}/", timeout=1)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_rays_own_processes_are_told_to_stay_on_loopback(monkeypatch):
    monkeypatch.delenv(name := "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    with private_settings():
        assert os.environ[name] == "0"
    assert name not in os.environ

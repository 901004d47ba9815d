import signal
import sys

import numpy as np
import pytest
from clusters import free_port

import wordkiln as wk
from wordkiln.distributed.session import LOCAL_NODE, QUIET, private_settings


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two nodes of one core each, on loopback."""
    ray = pytest.importorskip("ray")
    if sys.platform != "linux":
        pytest.skip("Ray's clusters need Linux")
    from ray.cluster_utils import Cluster

    node = {**LOCAL_NODE, "node_ip_address": "127.0.0.1", "num_cpus": 1}
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    on_terminate = signal.getsignal(signal.SIGTERM)
    with pytest.MonkeyPatch.context() as settings:
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            settings.setenv(name, "test")
        settings.setenv("AWS_EC2_METADATA_DISABLED", "true")
        settings.setenv("AWS_DEFAULT_REGION", "us-east-1")
        settings.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        with private_settings() as usual:
            cluster = Cluster()
            cluster.add_node(**node, _system_config=quick)
            cluster.add_node(**node)
        try:
            ray.init(cluster.address, runtime_env=usual, **QUIET)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
            signal.signal(signal.SIGTERM, on_terminate)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Files with enough words for 8 buckets. One is empty, and some start or end oddly."""
    folder, random = tmp_path_factory.mktemp("texts"), np.random.default_rng(0)
    for number, (start, end) in enumerate([("", "\n"), ("\n\n", ""), ("", "\n\n"), ("", "")] * 2):
        rows = (1500 * random.random((300, 12)) ** 2).astype(int)
        lines = [
            "new york " * int(row[0] < 99) + " ".join(f"w{word}" for word in row) for row in rows
        ]
        (folder / f"{number}.txt").write_text(start + "\n".join(lines) + end)
    (folder / "3a.txt").touch()
    return folder


@pytest.fixture(scope="session")
def make():
    def make(kind, source, **options):
        defaults = {"vector_size": 8, "epochs": 2, "min_count": 2, "workers": 1}
        defaults |= (
            {"deterministic": True, "architecture": "skipgram"} if kind == "Word2Vec" else {}
        )
        return getattr(wk, kind)(source, **defaults | options)

    return make


@pytest.fixture
def contents(tmp_path):
    """The bytes of a model's file, which holds its options, counts and losses too."""

    def contents(model):
        model.save(tmp_path / "contents.kiln")
        return (tmp_path / "contents.kiln").read_bytes()

    return contents

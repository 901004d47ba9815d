"""Mishaps for a Ray cluster of the tests' own, and an S3 server beside it."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from wordkiln.distributed.cluster import ClusterSchedule


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def after_step(monkeypatch, when, action):
    """Calls `action(actors)` after the step (epoch, step), while later ones are under way."""
    run = ClusterSchedule.step

    def watched(self, epoch, step, *rest):
        tally = run(self, epoch, step, *rest)
        if (epoch, step) == when:
            action(self.cluster.group.actors)
        return tally

    monkeypatch.setattr(ClusterSchedule, "step", watched)


def kill_last(actors):
    import ray

    os.kill(ray.get(actors[-1].__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)


def remove_node(cluster, actors):
    import ray

    (node,) = cluster.worker_nodes
    where = [
        a.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id()) for a in actors
    ]
    victim = actors[ray.get(where).index(node.node_id)]
    cluster.remove_node(node, allow_graceful=False)
    # An actor outlives its node for a moment, in which a short job could end.
    with suppress(ray.exceptions.RayError):
        for _ in range(600):
            ray.get(victim.__ray_call__.remote(lambda _: time.sleep(0.1)))


@contextmanager
def s3_server(folder, port):
    """SeaweedFS on loopback, with an empty bucket "texts". Gives a client."""
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    flags = [f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", f"-s3.port={port}"]
    flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=32", "-volume.max=20"]
    flags += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
    flags += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
    flags += ["-s3.port.iceberg=0", "-volume.minFreeSpace=0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["weed", "server", *flags], cwd=folder, **quiet) as server:
        try:
            client = boto3.client("s3", config=Config(retries={"max_attempts": 0}))
            for _ in range(300):
                assert server.poll() is None, "the S3 server did not start"
                with suppress(BotoCoreError, ClientError):
                    client.create_bucket(Bucket="texts")
                    break
                time.sleep(0.2)
            yield client
        finally:
            server.kill()

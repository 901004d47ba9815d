"""The schedule across shards, on threads of one process and without Ray."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from simulation import Queues

import wordkiln as wk
from wordkiln._native.kernels import GloveKernel
from wordkiln.data.corpus import encoded_of, pipeline_of
from wordkiln.distributed.actors import cores_for_each
from wordkiln.distributed.agreement import Machine, agreed_kernels, this_machine
from wordkiln.distributed.rotation import INPUT, OUTPUT, SIDES, Layout, Shard, usable_shards
from wordkiln.distributed.text import runs_of
from wordkiln.engine.blocks import Blocks, Share
from wordkiln.models.base import job_of, learn, source_of
from wordkiln.models.run import Run
from wordkiln.models.word2vec.sampling import Sampler
from wordkiln.runtime.blocks import run_phase
from wordkiln.runtime.threads import Pool


def shards_of(layout, rows):
    boxes = [{} for _ in range(layout.shards)]
    return [Shard(n, layout, rows, Queues(boxes, n)) for n in range(layout.shards)]


def step_all(shards, layout, binder):
    def step(number):
        with Pool(layout.threads) as pool:
            return shards[number].step(binder(number, pool), pool)

    with ThreadPoolExecutor(layout.shards) as machines:
        return sum(machines.map(step, range(layout.shards)))


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize(("buckets", "count"), [(1, 1), (2, 2), (8, 2), (8, 8), (32, 4), (32, 8)])
def test_every_bucket_meets_its_blocks_in_the_local_order(buckets, count, threads):
    def bind(inputs, outputs):
        return lambda schedule: kernel.train(schedule, inputs, outputs)

    # Each block has one cell, between the only rows of its buckets. No two such steps commute.
    random = np.random.default_rng(0)
    cells = np.zeros((buckets, buckets, 3), np.float32)
    cells[:, :, 2] = random.uniform(1, 5, (buckets, buckets))
    by_bucket = {a: (cells[a].view(np.int32), np.arange(buckets + 1)) for a in range(buckets)}
    kernel = GloveKernel("scalar", 2, False, 0.05, 1, 0.75, by_bucket, buckets)
    layout, expected = Layout(buckets, count, threads), np.ones((2, buckets, 1, 16), np.float32)
    shards = shards_of(layout, (1, 16))
    for side, bucket in np.ndindex(2, buckets):
        shards[bucket % count].bucket(side, bucket)[:] = 1
    for _ in range(2):
        with Pool(1) as pool:
            run_phase(bind(*expected), pool, buckets)
        assert (step_all(shards, layout, lambda number, pool: bind)[:, :, 1] == 1).all()
    for side in (INPUT, OUTPUT):
        found = [shards[bucket % count].bucket(side, bucket) for bucket in range(buckets)]
        assert np.array_equal(found, expected[side])
    assert sum(shard.bytes_sent for shard in shards) == 2 * count * 64 * buckets * (count > 1)


class ThreadedShards(Blocks):
    def __init__(self, job, text, count):
        self.job, self.plan = job, job.plan
        self._dealt, self._layout = job.deal(), Layout(job.buckets, count, 1)
        self._shards = shards_of(self._layout, self._dealt[0].shape[1:])
        self._examples = [pickle.loads(pickle.dumps(job.examples)) for _ in range(count)]
        for number, examples in enumerate(self._examples):
            examples.prepare(text, Share(1, number, count, self._shards[number].from_all))
        for here, there in self._buckets():
            there[:] = here

    def _buckets(self):
        for side in SIDES:
            for bucket, rows in enumerate(self._dealt[side]):
                yield rows, self._shards[bucket % self._layout.shards].bucket(side, bucket)

    def step(self, epoch, step, pool, progress):
        def binder(number, pool):
            return self._examples[number].binder(epoch, step, pool)

        return step_all(self._shards, self._layout, binder).sum(axis=(0, 1))

    def weights(self):
        for here, there in self._buckets():
            here[:] = there
        return self.job.gather(self._dealt)


@pytest.mark.parametrize("count", [1, 2, 4, 8])
@pytest.mark.parametrize("kind", ["Word2Vec", "GloVe"])
def test_shards_give_the_local_bytes_with_frozen_words(kind, count, folder, make, contents):
    init = wk.KeyedVectors(["w1", "w2", "w7"], np.random.default_rng(0).normal(size=(3, 8)) / 9)
    model, local = (make(kind, folder, init=init, freeze=["w1", "w2"]) for _ in range(2))
    corpus = source_of(model)

    def make_schedule(settled, task, weights):
        return ThreadedShards(job_of(settled, task, weights), task.text, count)

    learn(model, encoded_of(corpus), pipeline_of(corpus), Run(), make_schedule=make_schedule)
    assert contents(model) == contents(local.train())


def test_each_chunk_is_subsampled_by_one_shard(folder, make, monkeypatch):
    def counted(sampler, ids, chunk):
        sampled.append(chunk)
        return sample(sampler, ids, chunk)

    def make_schedule(settled, task, weights):
        return ThreadedShards(job_of(settled, task, weights), task.text, 4)

    sample, sampled, model = Sampler.sample, [], make("Word2Vec", folder)
    monkeypatch.setattr(Sampler, "sample", counted)
    learn(model, encoded_of(source_of(model)), None, Run(), make_schedule=make_schedule)
    assert len(sampled) == len(set(sampled)) > 100


def test_the_schedule_imports_no_ray():
    code = "import sys, wordkiln.distributed; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("wanted", "buckets", "used", "cause"),
    [(3, 32, 2, "power of two"), (64, 32, 32, "32 buckets"), (4, 1, 1, "1 bucket\\.")],
)
def test_shards_that_the_schedule_cannot_use_are_left_out(wanted, buckets, used, cause):
    with pytest.warns(wk.WordkilnWarning, match=cause):
        assert usable_shards(wanted, buckets) == used


def test_cores_are_shared_out_so_that_every_shard_fits_a_node():
    assert cores_for_each([16, 16], 4) == 8
    assert cores_for_each([6, 6, 6], 4) == 3
    assert cores_for_each([2], 4) == 0


def test_runs_of_files_keep_their_order_and_are_even():
    files = list(enumerate([10] * 8 + [80]))
    assert runs_of(files, 2) == [files[:4], files[4:8], files[8:]]


def node(*sets, software=None, processor="x86_64"):
    return Machine("node", software or this_machine().software, processor, [*sets, "scalar"])


def test_machines_agree_on_the_fastest_kernels_that_all_have(monkeypatch):
    monkeypatch.delenv("WORDKILN_SIMD", raising=False)
    monkeypatch.setattr("wordkiln.distributed.agreement.instruction_set", lambda: "avx512")
    new, old = node("avx512", "avx2"), node("avx2")
    assert agreed_kernels([new, new], None) == "avx512"
    assert agreed_kernels([new, new], "avx2") == "avx2"
    with pytest.warns(wk.WordkilnWarning, match="all shards use avx2"):
        assert agreed_kernels([new, old], None) == "avx2"
    with pytest.raises(wk.ClusterError, match="training began with"):
        agreed_kernels([new, old], "avx512")
    with pytest.raises(wk.ClusterError, match="one kind"):
        agreed_kernels([new, node("neon", processor="aarch64")], None)
    with pytest.raises(wk.ClusterError, match="same versions"):
        agreed_kernels([new, node(software="wordkiln 0")], None)
    monkeypatch.setenv("WORDKILN_SIMD", "avx512")
    with pytest.raises(wk.ClusterError, match="WORDKILN_SIMD asks for"):
        agreed_kernels([new, old], None)

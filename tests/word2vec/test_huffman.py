import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkiln.models.word2vec.huffman import grafted, huffman_links, log_probabilities, paths_of

weights = st.lists(st.integers(1, 10**6), min_size=1, max_size=40)


def total_probability(links):
    nodes = np.random.default_rng(0).normal(size=(len(links) // 2 + 1, 3))
    return np.exp(log_probabilities(*paths_of(links), nodes, np.ones(3))).sum()


@given(weights)
def test_the_code_is_optimal_and_complete(counts):
    links = huffman_links(np.array(counts, float))
    heap, cost = sorted(counts), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        cost += joined
        heapq.heappush(heap, joined)
    assert np.diff(paths_of(links)[0]) @ counts == cost
    assert total_probability(links) == pytest.approx(1)


@given(weights, weights)
def test_a_graft_keeps_every_old_question(old, new):
    before = huffman_links(np.array(old, float))
    after = grafted(before, np.array(old + new, float))
    assert sorted(after) == list(range(-1, len(after) - 1))
    assert total_probability(after) == pytest.approx(1)
    (starts, paths), (new_starts, new_paths) = paths_of(before), paths_of(after)
    for word in range(len(old)):
        path = new_paths[new_starts[word] : new_starts[word + 1]]
        assert list(path[path >> 1 < len(old) - 1]) == list(paths[starts[word] : starts[word + 1]])


@pytest.mark.parametrize("growth", [0, 1])
def test_many_one_word_grafts_leave_the_tree_shallow(growth):
    weights = np.append([90.0, 40.0, 20.0], 5 + growth * np.arange(600))
    links = huffman_links(weights[:3])
    for words in range(4, len(weights) + 1):
        links = grafted(links, weights[:words])
    assert np.diff(paths_of(links)[0]).max() <= np.log2(weights.sum()) + 3

import copy
import pickle
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import wordkiln as wk
from wordkiln.data.corpus import encoded_of
from wordkiln.formats.kiln import read_kiln

# A triangle with a tail, a loop, a repeated edge and, if it is directed, a dead end.
EDGES = [
    *[("a", "b", 1), ("b", "c", 2), ("c", "a", 3), ("c", "d", 0.5), ("d", "e", 1)],
    *[("b", "b", 1.5), ("a", "b", 1), ("b", "a", 1), ("a", "d", 2), ("e", "a", 0)],
]


def weights_of(edges, directed):
    weights = Counter()
    for source, target, *weight in edges:
        for pair in {(source, target)} if directed else {(source, target), (target, source)}:
            weights[pair] += weight[0] if weight else 1
    return +weights


def chances_in_the_paper(weights, before, node, p, q):
    """Grover and Leskovec 2016, section 3.2.2. The first step has no bias."""

    def alpha(target):
        if before is None:
            return 1
        return 1 / p if target == before else 1 if (before, target) in weights else 1 / q

    steps = {to: alpha(to) * weight for (source, to), weight in weights.items() if source == node}
    return {target: step / sum(steps.values()) for target, step in steps.items()}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (0.1, 0.5), (3, 1), (200, 500)])
def test_steps_have_the_probabilities_of_the_paper(p, q, weighted, directed):
    edges = EDGES if weighted else [edge[:2] for edge in EDGES[:6] + EDGES[8:9]]
    weights, steps = weights_of(edges, directed), Counter()
    for walk in wk.Walks(edges, p=p, q=q, length=6, per_node=3000, directed=directed):
        steps.update(zip([None, *walk], walk, walk[1:], strict=False))
    assert {(node, target) for _, node, target in steps} == set(weights)
    for before, node in {step[:2] for step in steps}:
        chances = chances_in_the_paper(weights, before, node, p, q)
        total = sum(steps[before, node, target] for target in chances)
        for target, chance in chances.items():
            deviation = np.sqrt(total * chance * (1 - chance))
            assert abs(steps[before, node, target] - total * chance) <= 4.5 * deviation + 1


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    edges=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=15),
    directed=st.booleans(),
    bias=st.sampled_from([1e-9, 0.5, 1, 1e9]),
)
def test_every_node_starts_its_walks_which_end_only_at_dead_ends(edges, directed, bias):
    walks = list(wk.Walks(edges, p=bias, q=bias, length=5, per_node=3, directed=directed))
    weights = weights_of(edges, directed)
    assert Counter(walk[0] for walk in walks) == {node: 3 for edge in edges for node in edge}
    for walk in walks:
        assert set(pairwise(walk)) <= set(weights)
        assert len(walk) == 5 or all(source != walk[-1] for source, _ in weights)


def test_a_seed_gives_the_same_walks_on_any_threads():
    edges = np.random.default_rng(0).integers(5000, size=(20_000, 2))

    def ids(workers, seed=1):
        return encoded_of(wk.Walks(edges, q=0.5, per_node=2, seed=seed), workers).ids

    assert np.array_equal(ids(1), ids(3))
    assert not np.array_equal(ids(1)[:100], ids(1, seed=2)[:100])


def rings(count=4, size=12):
    """Dense groups of nodes, each joined to the next by one edge."""
    inside = [(g * size + a, g * size + b) for g in range(count) for a, b in np.ndindex(size, size)]
    inside = [(a, b) for a, b in inside if a < b and (a * 7 + b) % 3]
    return inside + [(g * size, (g + 1) % count * size + 1) for g in range(count)]


@pytest.mark.parametrize("model", [wk.Word2Vec, wk.PPMI])
def test_defaults_find_the_groups_of_a_small_graph(model):
    kv = model(wk.Walks(rings()), vector_size=8).train().wv
    same = [other // 12 == node // 12 for node in kv for other, _ in kv.most_similar(node, topn=5)]
    assert len(kv) == 48
    assert np.mean(same) > 0.98


@pytest.mark.filterwarnings("ignore::wordkiln.WordkilnWarning")
def test_a_node_that_is_walked_once_gets_a_vector_and_so_does_one_of_an_update():
    matrix = scipy.sparse.csr_array(([1.0, 1.0], ([0, 1], [1, 2])), shape=(4, 4))
    model = wk.Word2Vec(wk.Walks(matrix, per_node=1, directed=True), vector_size=4).train()
    assert model.counts == {2: 3, 1: 2, 0: 1, 3: 1}
    assert model.update(wk.Walks([(7, 2)], per_node=1, length=2)).added == [7]


@pytest.mark.parametrize("directed", [False, True])
def test_matrices_and_networkx_give_the_walks_of_their_edge_lists(directed):
    networkx = pytest.importorskip("networkx")
    edges = [(0, 1, 1.0), (1, 2, 2.0), (2, 0, 4.0), (2, 2, 1.0), (2, 3, 0.5)]
    graph = networkx.MultiDiGraph() if directed else networkx.Graph()
    graph.add_weighted_edges_from(edges)
    matrix = networkx.to_scipy_sparse_array(graph)
    expected = list(wk.Walks(edges, q=2, directed=directed))
    assert list(wk.Walks(graph, q=2)) == expected
    for same in matrix, scipy.sparse.coo_matrix(matrix), matrix.toarray():
        assert list(wk.Walks(same, q=2, directed=directed)) == expected


def test_networkx_keeps_lone_nodes_and_refuses_a_missing_weight():
    networkx = pytest.importorskip("networkx")
    graph = networkx.Graph([("a", (0, 1))])
    graph.add_node(5)
    assert wk.Walks(graph).nodes == ["a", "(0, 1)", 5]
    graph.add_edge("a", 5, weight=2)
    with pytest.raises(wk.CorpusError, match=r"The edge \('a', \(0, 1\)\) has no weight"):
        list(wk.Walks(graph))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (EDGES, {"p": 0}, "p must be at least"),
        (EDGES, {"length": 10**9}, "past the limit"),
        (EDGES, {"columns": "source"}, "columns must name"),
        ([], {}, "no edges"),
        ([("a", "b", 0)], {}, "no edges"),
        (["a b", "b c"], {}, "Row 1 .* tuple"),
        ([("a", "b"), ("b", None)], {}, r"Row 2 \(index 1\) has no node"),
        (scipy.sparse.csr_array((2, 5)), {}, "must be square"),
        (scipy.sparse.csr_array([[0, 1], [-1, 0]]), {}, "Row 1, column 0"),
    ],
)
def test_mistakes_are_named(graph, options, message):
    with pytest.raises(wk.WordkilnError, match=message):
        list(wk.Walks(graph, **options))


def test_a_stream_that_failed_does_not_go_on_from_the_middle():
    walks = wk.Walks(iter([("a", "b", -1)] + [("b", "c", 1)] * 5000))
    with pytest.raises(wk.CorpusError, match="weight -1"):
        list(walks)
    with pytest.raises(wk.CorpusError, match="failed earlier"):
        list(walks)


def test_saving_pickling_and_copying_keep_the_walks(tmp_path):
    walks = wk.Walks(iter(EDGES), p=0.5, length=7, directed=True, seed=5)
    walks.save(tmp_path / "walks.kiln")
    model = pickle.loads(pickle.dumps(wk.Word2Vec(walks, vector_size=4)))
    for twin in wk.load(tmp_path / "walks.kiln"), pickle.loads(pickle.dumps(walks)):
        assert list(copy.deepcopy(twin)) == list(walks)
    assert model.train().counts == walks.counts


def test_stored_walks_still_open():
    walks = wk.load(Path(__file__).parents[1] / "saved" / "items" / "walks.kiln")
    assert list(walks) == list(wk.Walks(EDGES, p=0.5, length=7, per_node=2, seed=5))


@pytest.mark.parametrize(
    ("name", "value"), [("targets", 99), ("targets", -1), ("offsets", 50), ("weights", np.nan)]
)
def test_a_damaged_graph_is_refused(name, value, tmp_path):
    wk.Walks(EDGES).save(tmp_path / "walks.kiln")
    file = read_kiln(tmp_path / "walks.kiln")
    arrays = {key: array.copy() for key, array in file.arrays.items()}
    arrays[name][1] = value
    with pytest.raises(wk.FormatError, match="damaged"):
        wk.from_contents("Walks", file.metadata, arrays)

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]
_Offsets = NDArray[np.int64]
_Table = NDArray[np.uint32]
_Changes = NDArray[np.int8]

ARCHITECTURES: tuple[str, ...]
FRACTION_BITS: int
NEAR_LIMIT: int
LONGEST_WHOLE_SENTENCE: int
WINDOW_KINDS: tuple[str, ...]
LABEL_OBJECTIVES: tuple[str, ...]

def can_run(instruction_set: str) -> bool: ...
def fits_fixed_point(matrix: _Floats, headroom: int = 0) -> bool: ...
def to_fixed_point(matrix: _Floats, headroom: int = 0) -> None: ...
def is_marked_as_fixed_point(matrix: _Floats) -> bool: ...
def to_floats(matrix: _Floats, headroom: int = 0) -> None: ...
def largest_fixed_point(matrix: _Floats) -> float: ...
def fork_seed(seed: int, number: int) -> int: ...
def alias_table(weights: ArrayLike) -> _Table: ...
def draw_noise(table: _Table, seed: int, count: int) -> _Ints: ...

class Sample:
    def __init__(
        self,
        ids: _Ints,
        begin: int,
        end: int,
        entries: _Table,
        window: int,
        seed: int,
        kind: str = "shrunk",
    ) -> None: ...
    def windows(self) -> tuple[_Ints, _Offsets, _Ints]: ...
    def pairs(self, buckets: int, shard: int = 0, shards: int = 1) -> tuple[_Ints, _Ints]: ...

class Spectrum:
    directions: _Floats
    variances: _Floats
    def __init__(self, instruction_set: str, rows: _Floats, width: int) -> None: ...
    def merged(
        self, changes: _Changes, rows: _Ints, curvatures: _Floats, lag: float
    ) -> _Changes: ...

class LocalRows:
    def __init__(self, matrix: _Floats, rows: _Floats, curvatures: _Floats) -> None: ...
    def merge(
        self,
        jobs: int,
        part: int,
        parts: int,
        spectrum: Spectrum,
        exposure: float,
        least_curvature: float,
    ) -> None: ...

class Schedule:
    def __init__(self, order: _Ints, buckets: int, stop: _Ints) -> None: ...
    @property
    def is_over(self) -> bool: ...
    @property
    def tallies(self) -> NDArray[np.float64]: ...

class ChunkKernel:
    fixed_point: bool
    headroom: int
    def __init__(
        self,
        instruction_set: str,
        architecture: str,
        width: int,
        inputs: _Floats,
        share_noise: bool,
    ) -> None: ...
    def use_noise(
        self, outputs: _Floats, table: _Table, negative: int, offsets: _Floats | None = None
    ) -> None: ...
    def use_tree(self, nodes: _Floats, starts: _Offsets, paths: _Ints) -> None: ...
    def use_ngrams(self, ngrams: _Floats, starts: _Offsets, rows: _Ints) -> None: ...
    def use_ngram_sizes(self, sizes: _Ints) -> None: ...
    def use_rates(
        self,
        inputs: _Floats | None = None,
        outputs: _Floats | None = None,
        nodes: _Floats | None = None,
        ngrams: _Floats | None = None,
    ) -> None: ...
    def use_hot_rows(self, name: str, rows: NDArray[np.intp]) -> None: ...
    def train(
        self,
        sample: Sample,
        first_rate: float,
        last_rate: float,
        seed: int,
        stop: _Ints,
        local_rows: dict[str, LocalRows] | None = None,
        job_number: int = 0,
    ) -> tuple[float, float]: ...

class DocumentKernel:
    def __init__(
        self,
        words: ChunkKernel,
        documents: _Floats,
        ends: _Offsets,
        tag_starts: _Offsets,
        tag_rows: _Ints,
    ) -> None: ...
    def train(
        self,
        sample: Sample,
        first_rate: float,
        last_rate: float,
        seed: int,
        stop: _Ints,
        adds_skipgram: bool = False,
        local_rows: dict[str, LocalRows] | None = None,
        job_number: int = 0,
    ) -> tuple[float, float]: ...

def fit_documents(
    words: ChunkKernel,
    vectors: _Floats,
    ids: _Ints,
    bounds: _Offsets,
    entries: _Table,
    window: int,
    kind: str,
    rates: _Floats,
    seed: int,
    stop: _Ints,
) -> None: ...

class Episode:
    def __init__(self, parts: list[tuple[_Ints, _Ints]], buckets: int) -> None: ...
    def train(
        self,
        instruction_set: str,
        schedule: Schedule,
        inputs: _Floats,
        outputs: _Floats,
        width: int,
        tables: _Table,
        negative: int,
        share_noise: bool,
        rates: tuple[_Floats | None, _Floats | None] | None,
        rate: float,
        seed: int,
    ) -> tuple[float, float]: ...

class GloveKernel:
    def __init__(
        self,
        instruction_set: str,
        width: int,
        adagrad: bool,
        rate: float,
        log_x_max: float,
        exponent: float,
        cells: Mapping[int, tuple[object, _Offsets]],
        buckets: int,
    ) -> None: ...
    def train(
        self,
        schedule: Schedule,
        words: _Floats,
        contexts: _Floats,
        word_rates: _Floats | None = None,
        context_rates: _Floats | None = None,
    ) -> tuple[float, float]: ...

def count_word_ngrams(texts: object, counts: _Floats) -> None: ...

class ClassifierKernel:
    def __init__(
        self,
        instruction_set: str,
        objective: str,
        texts: object,
        groups: _Table,
        first_row: int,
        label_starts: _Offsets,
        labels: _Ints,
        width: int,
        inputs: _Floats,
        input_rates: _Floats,
        outputs: _Floats,
        path_starts: _Offsets,
        paths: _Ints,
        biases: _Floats,
    ) -> None: ...
    def sample_labels(self, negative: int, noise: _Ints) -> None: ...
    def replay(
        self,
        starts: _Offsets,
        rows: _Ints,
        most_rows: int,
        inputs: _Floats,
        outputs: _Floats,
        n_outputs: int,
    ) -> None: ...
    def hidden(self, texts: _Offsets) -> _Floats: ...
    def train(
        self,
        order: _Offsets,
        first_rate: float,
        last_rate: float,
        dropout: float,
        seed: int,
        stop: _Ints,
    ) -> tuple[float, float]: ...

def take_changes(
    matrix: _Floats, rows: _Ints, known: _Floats, places: _Ints, units: _Floats, carries_error: bool
) -> tuple[_Ints, _Changes]: ...
def add_changes(matrix: _Floats, rows: _Ints, changes: _Changes, sign: float) -> None: ...

PASSAGE_BLOCK: int
ENCODER_PHASES: tuple[int, ...]

def copy_passages(ids: _Ints, new_ids: _Ints, bounds: _Offsets) -> tuple[_Ints, _Offsets]: ...

class EncoderKernel:
    def __init__(
        self,
        instruction_set: str,
        table: _Floats,
        squares: _Floats,
        rates: _Floats,
        targets: _Floats,
        scale: float,
        target_weight: float,
    ) -> None: ...
    def load(
        self,
        ids: _Ints,
        offsets: _Offsets,
        pairs: int,
        groups: NDArray[np.uint32],
        target_rows: _Ints,
        rate: float,
        parts: int,
    ) -> _Floats: ...
    def run(self, phase: int, part: int) -> None: ...

import numpy as np
import pytest
from reference import NEVER, left_to_right
from scipy import sparse
from trellises import as_sparse, tallied, wide_trellis

import tchmm
from tchmm import limits
from tchmm.kernels import arrays

SCORES = -np.random.default_rng(0).random((9, 4))
FREE_CHAIN = np.where(left_to_right(4) > NEVER, 0.0, NEVER)
FUNCTIONS = [tchmm.viterbi, tchmm.forward, tchmm.posteriors, lambda _, graph: tchmm.Search(graph)]


def long_chain(n_states):
    return sparse.diags_array([np.full(n_states, -0.5), np.full(n_states - 1, -1.0)], offsets=[0, 1])


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.csr_matrix])
def test_a_stored_zero_is_a_transition(kind):
    assert tchmm.viterbi(SCORES, kind(as_sparse(FREE_CHAIN)))[::2] == tchmm.viterbi(SCORES, FREE_CHAIN)[::2]


def test_so_is_a_zero_on_a_diagonal():
    diagonals = sparse.dia_array((np.zeros((2, 4)), [0, 1]), (4, 4))
    assert tchmm.viterbi(SCORES, diagonals)[::2] == tchmm.viterbi(SCORES, FREE_CHAIN)[::2]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_every_format_gives_the_same(layout):
    emissions, transitions, _, start, end = wide_trellis("dense", 6, 0, False)
    matrix = sparse.coo_array(transitions - 1)  # which stores its -inf too
    given = matrix.tobsr((2, 3)) if layout == "bsr" else matrix.asformat(layout)
    expected = tchmm.viterbi(emissions, transitions - 1, None, start, end)
    assert tchmm.viterbi(emissions, given, None, start, end)[::2] == expected[::2]


def test_unsorted_indices_are_read_and_left_as_they_are():
    matrix = sparse.csr_array(([-1.0, -2, -1, -2, -1, -2, -1], [1, 0, 2, 1, 3, 2, 3], [0, 2, 4, 6, 7]))
    dense = np.where(matrix.toarray(), matrix.toarray(), NEVER)
    assert tchmm.viterbi(SCORES, matrix)[::2] == tchmm.viterbi(SCORES, dense)[::2]
    assert matrix.indices.tolist() == [1, 0, 2, 1, 3, 2, 3]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "where", "value", "message"),
    [
        ("indices", 2, 4, "outside its 4 states"),
        ("indices", 2, -1, "outside its 4 states"),
        ("indices", slice(None), 1, "more than once"),
        ("indptr", 2, 900, "index pointers"),
        ("indptr", -1, 900, "index pointers"),
        ("indptr", 0, -3, "index pointers"),
        ("data", 1, np.nan, "NaN"),
        ("data", slice(None), 0.5, "plain probabilities"),
    ],
)
def test_malformed_arrays_are_refused(function, layout, part, where, value, message):
    matrix = as_sparse(left_to_right(4)).asformat(layout)
    getattr(matrix, part)[where] = value
    with pytest.raises(tchmm.InputError, match=message):
        function(SCORES, matrix)


@pytest.mark.parametrize(
    "parts",
    [([0, 2], [0, 0]), ([0, 1, 3], [0, 1, 0]), ([0, 1], [2**32]), ([0, 2, 1], [0]), ([1, 1], [0]), ([0], []), ([], [])],
)
def test_the_kernel_checks_them_again(parts):
    with pytest.raises(tchmm.InputError):
        arrays.SparseArcs(*parts, np.zeros(len(parts[1])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": [0, 1, 2, 4]}, "state 3 reads column 4"),
        ({"columns": [0, -1, 2, 3]}, "state 1 reads column -1"),
        ({"columns": [0.0, 1, 2, 3]}, "columns must be integers"),
        ({"columns": [0, 1, 2]}, r"needs \(3, 3\)"),
        ({"columns": []}, "needs"),
        ({"columns": 2}, "columns has shape"),
        ({"beam": -1}, "beam must be from 0"),
        ({"beam": np.nan}, "beam must be a finite number"),
        ({"beam": "wide"}, "beam must be a finite number"),
    ],
)
@pytest.mark.parametrize("graph", [FREE_CHAIN, as_sparse(FREE_CHAIN)])
def test_bad_options_are_named(options, message, graph):
    with pytest.raises(tchmm.InputError, match=message):
        tchmm.viterbi(SCORES, graph, **options)


def test_a_beam_that_loses_the_path_says_so():
    with pytest.raises(tchmm.NoPathError, match="beam of 1 drops"):
        tchmm.viterbi(np.tile([0.0, -9, -9, -9], (9, 1)), FREE_CHAIN, beam=1)


@pytest.mark.parametrize("narrowing", ["slots", "beam", "slots, shuffled"])
def test_a_long_graph_decodes_in_a_narrow_band(narrowing):
    """The whole trellis would have 10⁹ cells."""
    n, rng = 24_000, np.random.default_rng(0)
    truth = np.repeat(np.arange(n), rng.integers(1, 4, n))
    scores = np.where(truth[:, None] % 5 == np.arange(5), 0, -9).astype(np.float32)
    name = rng.permutation(n) if "shuffled" in narrowing else np.arange(n)
    chain, order = long_chain(n).tocoo(), name.argsort()
    graph = sparse.coo_array((chain.data, (name[chain.row], name[chain.col])))
    slots = np.maximum(np.searchsorted(truth, order)[:, None] + [-3, 3], 0) if "slots" in narrowing else None
    model = graph, slots, np.where(order == 0, 0, NEVER), np.where(order == n - 1, 0, NEVER)
    options = {"columns": order % 5, "beam": 20 if narrowing == "beam" else None}
    found = tallied(tchmm.viterbi, scores, *model, **options)
    assert np.array_equal(found.path, name[truth])
    assert found.log_additions < 12 * len(truth)
    summed = tchmm.posteriors(scores, *model, **options)
    assert summed.sparse[np.arange(len(truth)), name[truth]].min() > 0.99
    with pytest.raises(tchmm.LimitError, match=r"take \.sparse"):
        _ = summed.posteriors


@pytest.mark.parametrize(("function", "message"), [(tchmm.viterbi, "live cells"), (tchmm.posteriors, "posteriors")])
def test_without_a_band_it_is_refused_at_once(function, message):
    with pytest.raises(tchmm.LimitError, match=f"{message}.*slots or a beam"):
        function(np.zeros((600_000, 1)), long_chain(200_000), columns=np.zeros(200_000, int))


@pytest.mark.parametrize("beam", [None, np.inf])
def test_back_pointers_have_a_limit(monkeypatch, beam):
    monkeypatch.setattr(limits, "TRELLIS_BYTES", 1_100_000)
    with pytest.raises(tchmm.LimitError, match="back-pointers"):
        tchmm.viterbi(np.zeros((12_000, 1)), long_chain(3000), columns=np.zeros(3000, int), beam=beam)


def test_too_many_states_are_refused_before_anything_is_built():
    with pytest.raises(tchmm.LimitError, match="1,000,000,000,000 states"):
        tchmm.viterbi(SCORES, sparse.coo_array((10**12, 10**12)))

import numpy as np
import pytest
from reference import NEVER, left_to_right
from trellises import SHAPES, as_sparse, tallied, tied, wide_trellis

import tchmm

LOOP = np.log(np.full((3, 3), 0.1) + 0.7 * np.eye(3))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("with_slots", "beam"), [(False, None), (True, None), (False, 6.1)])
def test_chunks_give_the_whole_sequences_path(shape, with_slots, beam):
    emissions, transitions, *rest = wide_trellis(shape, 37, 5, with_slots)
    rest[2][:] = 0
    whole, (scores, columns) = tchmm.viterbi(emissions, transitions, *rest, beam=beam), tied(emissions)
    search, parts = tchmm.Search(as_sparse(transitions), *rest, columns=columns, beam=beam), []
    for chunk, dtype in zip(np.split(scores, [0, 1, 2, 5, 6, 20]), ["f4", "f8"] * 4, strict=False):
        search.advance(chunk.astype(dtype))
        parts.append(search.settled())
    last = tallied(search.finish)
    assert (last.score, last.log_additions, search.n_frames) == (whole.score, whole.log_additions, len(scores))
    assert np.concatenate([*parts, last.path]).tolist() == whole.path.tolist()


@pytest.mark.parametrize("beam", [None, 4.0])
def test_memory_stays_flat_on_endless_input(beam):
    emissions = np.random.default_rng(0).normal(-1e4, 2, (100_000, 3))
    search, parts, held = tchmm.Search(LOOP, log_start=np.zeros(3), beam=beam), [], []
    for chunk in np.split(emissions, 100):
        search.advance(chunk)
        parts.append(search.settled())
        held.append(search._search.n_bytes)
    assert max(held) < 140_000
    assert len(search.finish().path) < 100
    expected = tchmm.viterbi(emissions, LOOP, log_start=np.zeros(3), beam=beam).path
    assert np.array_equal(np.concatenate([*parts, search.finish().path]), expected)


def test_refused_scores_leave_the_search_as_it_was():
    search = tchmm.Search(left_to_right(3))
    with pytest.raises(tchmm.InputError, match="no frames"):
        search.finish()
    search.advance([[0, -1, -1]])
    for scores, message in [
        ([[0, 0]], "2 columns"),
        ([[0] * 4], "4 columns"),
        ([[0, 0, np.nan]], "NaN"),
        ([0], "shape"),
    ]:
        with pytest.raises(tchmm.InputError, match=message):
            search.advance(scores)
    with pytest.raises(tchmm.NoPathError, match="end state at frame 0"):
        search.finish()
    search.advance([[-1, 0, -1], [-1, -1, 0]])
    assert search.finish().path.tolist() == [0, 1, 2]
    search.advance([[NEVER] * 3])
    with pytest.raises(tchmm.NoPathError, match="no path reaches frame 3"):
        search.settled()


def test_a_search_that_ran_out_of_memory_gives_no_wrong_path(monkeypatch):
    monkeypatch.setattr(tchmm.limits, "TRELLIS_BYTES", 1_100_000)
    search = tchmm.Search(as_sparse(left_to_right(2000)), columns=np.zeros(2000, int))
    with pytest.raises(tchmm.LimitError, match="back-pointers"):
        search.advance(np.zeros((9000, 1)))
    for call in (search.settled, search.finish, lambda: search.advance([[0]])):
        with pytest.raises(tchmm.LimitError, match="start another"):
            call()

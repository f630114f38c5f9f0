from unittest import mock

import numpy as np
import pytest
import word_reference as reference
from hypothesis import given, settings
from hypothesis import strategies as st
from interrupts import assert_interrupted, needs_a_timer, needs_speed
from reference import NEVER
from word_reference import Tables

import tchmm
from tchmm.hmm import networks
from tchmm.hmm.networks import BACKGROUND, FILLER, FIRST_STATE, OTHER_SPEECH, Costs, Pauses, WordChains
from tchmm.hmm.word_graph import WordGraph
from tchmm.kernels import chains, viterbi, word_search

Field = word_search.Field
N_COLUMNS = 64
RANDOM = st.integers(0, 2**32).map(np.random.default_rng)
BEAMS = st.sampled_from([None, None, 0, 4, 15, np.inf])
ALPHAS = [None, -0.5, 0, 0.3]
WORDS = WordChains(np.array([0, 2, 5, 8]), np.array([1, 2, 1, 2, 3, 1, 2, 3])[:, None] * [1.5, 5])
COSTS = Costs(2.0, 0.0)
PAUSES = Pauses(final=3, open=6, longest=9)
ONE_WORD, ANY_ORDER = networks.one_of(np.arange(3)), networks.any_order(np.arange(3))
# 0, then any number of 1, then 2 or nothing.
COMMAND = WordGraph(*np.array([[0, 1, 1], [1, 1, 2], [0, 1, 2]]), np.array([0, -0.5, -1]), np.array([NEVER, -0.25, 0]))
GRAPHS = [ONE_WORD, ANY_ORDER, COMMAND]


def tables_of(build, *arguments):
    with mock.patch.object(chains, "Network", Tables):
        return build(WORDS, *arguments)


def random_tables(rng, has_slots, most_chains=12):
    """Weights, like scores, are in quarters: sums are exact, and ties common. Only words leave node 0 for another."""
    n_nodes, n = rng.integers(1, 4), rng.integers(1, most_chains + 1)
    arcs = rng.integers([0, 0, FILLER, 1], [n_nodes, n_nodes, 3, 4], (n, 4))
    arcs[: n // 3 + 1, 0], arcs[n // 2 :: 2, 2] = 0, FILLER
    arcs[(arcs[:, 0] == 0) & (arcs[:, 2] == FILLER), 1] = 0
    slots = np.concatenate([rng.integers([0, 1], [3, 5], (size, 2)).cumsum(axis=0).clip(1) for size in arcs[:, 3]])
    return Tables(
        3,
        arcs.astype(np.intp),
        rng.integers(-8, 1, n) / 4,
        rng.choice([*range(5), 15, 16, 17, N_COLUMNS - 2], len(slots)).astype(np.intp),
        slots.astype(float) if has_slots else None,
        rng.choice([NEVER, -1, 0, 0], n_nodes),
        rng.choice([0, 2, np.inf, np.inf], n_nodes),
    )


def random_scores(rng, n_steps):
    scores = rng.integers(-24, 8, (n_steps, N_COLUMNS)) / rng.choice([1, 4]) // rng.choice([0.25, 4])
    scores[:, FIRST_STATE:-1][rng.random((n_steps, N_COLUMNS - FIRST_STATE - 1)) < 0.03] = NEVER
    return (scores / 4).astype(np.float32)


def saying(word, n_steps=3):
    """The best column of each step."""
    return np.repeat(WORDS.columns(word), n_steps).tolist()


def quiet(n_steps):
    return [BACKGROUND] * n_steps


def scores_of(columns):
    return np.where(np.array(columns, int)[:, None] == np.arange(N_COLUMNS), 0, -9).astype(np.float32)


def random_talk(rng, n_steps):
    """Words of any pace, pauses of any length, and other speech."""
    columns = []
    while len(columns) < n_steps:
        word, n = rng.integers(3), rng.choice([1, 2, 3, 5, 8, 70], p=[0.2, 0.3, 0.2, 0.15, 0.12, 0.03])
        columns += [saying(word, n), saying(word, 2), quiet(n), [OTHER_SPEECH] * n][rng.integers(4)]
    return scores_of(columns[:n_steps]) + rng.integers(-12, 1, (n_steps, N_COLUMNS)).astype(np.float32) / 4


def decoded(tables, clips, beam=None, alone=False):
    starts = np.cumsum([0, *map(len, clips)], dtype=np.intp)
    return word_search.decode(chains.Network(*tables), np.concatenate(clips), starts, beam, alone)


def new_stream(tables, beam=None):
    return word_search.WordStream(chains.Network(*tables), N_COLUMNS, 0, beam)


def streamed(stream, scores, cuts=()):
    found = [stream.feed(chunk) for chunk in np.split(scores, cuts)] + [stream.feed(scores[:0], True)]
    return np.array([row for rows in found if rows is not None for row in rows])


def words_in(rows):
    return [row[[Field.WORD, Field.FIRST, Field.STOP]].tolist() for row in rows]


def assert_rows(found, expected):
    names = [field.name for field in Field if field < Field.N_FIELDS]
    rows = [[*(fields[name] for name in names), *rivals, *durations] for fields, rivals, durations in expected]
    np.testing.assert_allclose(np.ravel(found), np.ravel(rows), rtol=0, atol=1e-9)


def assert_decodes(tables, scores, beam, alone):
    viterbi.take_tally()
    (rows, clips), (expected, about) = (
        decoded(tables, [scores], beam, alone),
        reference.decode(tables, scores, beam, alone),
    )
    assert_rows(rows, expected)
    assert clips.tolist() == [about]
    assert viterbi.take_tally() in (None, about[0])


def assert_streams(tables, scores, beam, rng):
    stream = new_stream(tables, beam)
    rows = streamed(stream, scores, np.sort(rng.integers(len(scores) + 1, size=rng.choice([1, 9, 200]))))
    assert_rows(rows, reference.stream(tables, scores, beam, stream.n_kept))
    assert np.array_equal(rows, streamed(new_stream(tables, beam), scores))


@settings(max_examples=100)
@given(RANDOM)
def test_the_reference_finds_the_best_of_all_paths(rng):
    """Where patience is short, a node's one token may not be the one that could wait: it then finds some path."""
    tables, scores = random_tables(rng, False, 4), random_scores(rng, rng.integers(6))
    # A path that says nothing is always open, so the search never has to start anew.
    tables.arcs[0, :3], tables.patience[0] = (0, 0, FILLER), np.inf
    tables.columns[: tables.arcs[0, 3]] = BACKGROUND
    paths, found = [(NEVER, ()), *reference.every_path(tables, scores)], reference.searched(tables, scores).ending()
    assert found[:2] in paths
    assert found.score == max(score for score, _ in paths) or tables.patience.min() < len(scores)


@settings(max_examples=120)
@given(RANDOM, st.booleans(), BEAMS, st.booleans())
def test_any_network_decodes_as_the_reference_does(rng, has_slots, beam, alone):
    assert_decodes(random_tables(rng, has_slots), random_scores(rng, rng.integers(25)), beam, alone)


@settings(max_examples=40)
@given(RANDOM, st.sampled_from(GRAPHS), st.sampled_from(ALPHAS), st.sampled_from([COSTS, Costs(2.0, 1.5)]), BEAMS)
def test_so_do_the_networks_for_clips(rng, graph, alpha, costs, beam):
    tables = tables_of(networks.for_clips, graph, alpha, costs)
    assert_decodes(tables, random_talk(rng, rng.integers(50)), beam, False)


@settings(max_examples=15)
@given(RANDOM, st.sampled_from(ALPHAS), BEAMS)
def test_so_does_the_network_for_one_word(rng, alpha, beam):
    assert_decodes(tables_of(networks.for_one_word, alpha), random_talk(rng, rng.integers(50)), beam, True)


@settings(max_examples=40)
@given(RANDOM, st.booleans(), BEAMS)
def test_a_clip_does_not_depend_on_its_batch(rng, has_slots, beam):
    tables, clips = random_tables(rng, has_slots), [random_scores(rng, n) for n in rng.choice([0, 1, 9, 30], 6)]
    rows, about = decoded(tables, clips, beam)
    for number, clip in enumerate(clips):
        own, (own_about,) = decoded(tables, [clip], beam)
        own[:, Field.CLIP] = number
        assert np.array_equal(rows[rows[:, Field.CLIP] == number], own)
        assert np.array_equal(about[number], own_about)


@settings(max_examples=15)
@given(RANDOM, st.booleans(), BEAMS)
def test_any_network_streams_as_the_reference_does_in_any_chunks(rng, has_slots, beam):
    assert_streams(random_tables(rng, has_slots), random_scores(rng, 150), beam, rng)


@pytest.mark.parametrize("graph", GRAPHS, ids=["one word", "any order", "a command"])
@pytest.mark.parametrize(
    ("alpha", "beam", "anywhere"), [(None, None, False), (None, 3, True), (0, None, True), (-0.5, 3, False)]
)
def test_so_do_the_networks_for_streams_while_the_ring_wraps(graph, alpha, beam, anywhere):
    rng = np.random.default_rng([len(graph.ends), anywhere, alpha is None, beam is None])
    assert_streams(
        tables_of(networks.for_streams, graph, alpha, COSTS, PAUSES, anywhere), random_talk(rng, 260), beam, rng
    )


@pytest.mark.parametrize(("alpha", "beam"), [(None, None), (None, 5), (0, None), (0, 5)])
@pytest.mark.parametrize(
    "trouble",
    [quiet(500), saying(2, 200), saying(0) + saying(1) * 30, saying(1)[:4]],
    ids=["a long pause", "a long word", "a long sentence", "half a word"],
)
def test_a_stream_hears_what_follows_any_trouble(trouble, alpha, beam):
    stream = new_stream(tables_of(networks.for_streams, ANY_ORDER, alpha, COSTS, PAUSES, False), beam)
    start, sentence = len(trouble) + 30, saying(0) + quiet(2) + saying(2) + quiet(30)
    heard = words_in(streamed(stream, scores_of(trouble + quiet(30) + sentence * 9)))
    firsts = range(start, start + 9 * len(sentence), len(sentence))
    expected = [word for t in firsts for word in ([0, t, t + 6], [2, t + 8, t + 17])]
    assert [word for word in heard if word[1] >= start] == expected


@pytest.mark.parametrize("alpha", [None, 0])
def test_anywhere_words_need_no_gaps(alpha):
    stream = new_stream(tables_of(networks.for_streams, ONE_WORD, alpha, COSTS, PAUSES, True))
    rows = streamed(stream, scores_of((saying(0) + saying(1) + saying(2)) * 20))
    assert rows[:, Field.WORD].tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize(("costs", "expected"), [(COSTS, 0), (Costs(2.0, 5.0), 2), (None, 2)])
def test_a_part_of_a_word_passes_for_another_only_where_other_speech_is_free(costs, expected):
    """Word 2 fits all the speech fairly, and word 0 fits its start well."""
    whole, start = saying(2), saying(0, 2)
    scores = scores_of(quiet(3) + [OTHER_SPEECH] * len(whole) + quiet(3))
    scores[3 + np.arange(len(whole)), whole] = 0.5
    scores[3 + np.arange(len(start)), start] = 2
    tables = tables_of(networks.for_clips, ONE_WORD, None, costs) if costs else tables_of(networks.for_one_word, None)
    rows, _ = decoded(tables, [scores], alone=True)
    assert rows[:, Field.WORD].tolist() == [expected]


def test_a_pause_may_be_longer_than_the_steps_asked_for():
    stream = new_stream(tables_of(networks.for_streams, ONE_WORD, 0, COSTS, Pauses(70, 70, 70), False))
    assert words_in(stream.feed(scores_of(saying(0) + quiet(70)))) == [[0, 0, 6]]


@pytest.mark.parametrize("alpha", ALPHAS)
def test_clips_too_short_for_any_word_have_none(alpha):
    tables = tables_of(networks.for_one_word, alpha)
    rows, clips = decoded(tables, [scores_of(saying(0)[:n]) for n in (0, 1, 0)], alone=True)
    assert (len(rows), clips[::2].tolist()) == (0, [[0, 0], [0, 0]])
    nothing = word_search.decode(chains.Network(*tables), scores_of([]), np.zeros(0, np.intp), None, True)
    assert [len(part) for part in nothing] == [0, 0]
    assert new_stream(tables).feed(scores_of([]), True) is None


@settings(max_examples=60)
@given(RANDOM, st.booleans(), st.sampled_from([None, 2, np.inf, np.nan, -1]))
def test_any_scores_give_words_that_fit_their_steps(rng, has_slots, beam):
    tables, scores = random_tables(rng, has_slots), random_scores(rng, 90)
    spoilt = rng.random(scores.shape) < rng.choice([0.003, 0.05, 1])
    scores[spoilt] = rng.choice([np.nan, np.inf, NEVER, 3e38, -3e38], spoilt.sum())
    for row in [*decoded(tables, [scores], beam)[0], *streamed(new_stream(tables, beam), scores)]:
        durations = row[Field.N_FIELDS + tables.n_words :]
        assert 0 <= row[Field.FIRST] < row[Field.FIRST] + durations.sum() == row[Field.STOP] <= len(scores)


def test_a_stream_gives_back_the_scores_that_it_still_keeps():
    stream, scores = new_stream(SOUND), random_scores(np.random.default_rng(0), 500)
    assert stream.scores(-5, 5).shape == stream.scores(9, 3).shape == (0, N_COLUMNS)
    stream.feed(scores)
    np.testing.assert_array_equal(stream.scores(480, 490), scores[480:490])
    np.testing.assert_array_equal(stream.scores(-(2**62), 2**62), scores[1 - stream.n_kept :])


def test_a_stream_outlives_a_step_of_nan():
    scores = scores_of(quiet(9) + saying(0) + quiet(9))
    scores[4] = np.nan
    stream = new_stream(tables_of(networks.for_streams, ONE_WORD, 0, COSTS, PAUSES, False))
    assert words_in(streamed(stream, scores)) == [[0, 9, 15]]


SOUND = Tables(1, np.array([[0, 1, 0, 2]]), np.zeros(1), np.array([2, 3]), np.ones((2, 2)), np.zeros(2), np.zeros(2))
UNSOUND = {
    "n_words": [0, -1, 2**61],
    "arcs": [[[2, 1, 0, 2]], [[0, -1, 0, 2]], [[0, 1, -2, 2]], [[0, 1, 0, 3]], [[0, 1, 0]], np.zeros((0, 4), int)],
    "weights": [[np.nan], [NEVER], [0.0, 0.0]],
    "columns": [[2], [2, -1], [2, 2**32]],
    "slots": [np.ones((1, 2)), np.ones((2, 1)), *(np.full((2, 2), value) for value in (0.0, 1e10, np.nan))],
    "ends": [[], [0.0]],
    "patience": [[0.0]],
}


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in UNSOUND for value in UNSOUND[name]])
def test_tables_that_disagree_are_refused(name, value):
    assert chains.Network(*SOUND).n_transitions == 4
    with pytest.raises(ValueError, match="disagree"):
        chains.Network(*SOUND._replace(**{name: np.array(value)}))


def test_scores_that_do_not_fit_are_refused():
    network, scores = chains.Network(*SOUND._replace(columns=np.array([2, N_COLUMNS - 2]))), scores_of(quiet(4))
    for starts in ([0, 5], [-1, 2], [0, 3, 2]):
        with pytest.raises(ValueError, match="outside"):
            word_search.decode(network, scores, np.array(starts), None, False)
    with pytest.raises(ValueError, match="do not fit"):
        word_search.decode(network, scores[:, :32].copy(), np.array([0, 4]), None, False)
    with pytest.raises(ValueError, match="do not fit"):
        word_search.WordStream(network, -64, 0, None)
    for wrong in (scores[0], scores[::2], scores[:, :32].copy(), scores.astype(float), scores.astype(">f4")):
        with pytest.raises(ValueError, match="do not fit"):
            word_search.WordStream(network, N_COLUMNS, 0, None).feed(wrong)


@pytest.mark.parametrize(("n_columns", "most_steps"), [(2**60, 0), (2**20, 2**14), (64, 2**63 - 1)])
def test_a_huge_ring_is_refused_at_once(n_columns, most_steps):
    with pytest.raises(tchmm.LimitError):
        word_search.WordStream(chains.Network(*SOUND), n_columns, most_steps, None)


@needs_a_timer
@needs_speed
def test_ctrl_c_is_heard_in_clips_and_streams():
    arcs, scores = np.tile([0, 1, 0, 50], (1000, 1)), scores_of(quiet(20_000))
    tables = SOUND._replace(arcs=arcs, weights=np.zeros(1000), columns=np.full(50_000, 2), slots=None)
    stream, network, starts = new_stream(tables), chains.Network(*tables), np.arange(0, 20_001, 1000)
    assert_interrupted(lambda: word_search.decode(network, scores, starts, None, False), 2)
    assert_interrupted(lambda: stream.feed(scores), 2)
    assert stream.feed(scores[:1]) is None

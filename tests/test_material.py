"""The classes that scenes are given."""

import numpy as np
import pytest

from tchmm.speech.material import with_whole_words

OFFSETS = np.array([0, 4, 7])  # the first word has the classes 2 to 5, and the second 6 to 8


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        pytest.param([[0, 2, 3, 3, 4, 5, 1]], [0, 2, 3, 3, 4, 5, 1], id="whole"),
        pytest.param([[4, 4, 4, 4, 4, 0]], [2, 3, 4, 4, 5, 0], id="trimmed"),
        pytest.param([[2, 3, 4, 4, 7, 7, 7, 6, 7, 7]], [2, 3, 4, 5, 6, 7, 8, 6, 7, 8], id="joined"),
        pytest.param([[7, 7, 7], [], [7, 7, 7]], [6, 7, 8, 6, 7, 8], id="in two scenes"),
        pytest.param([[0, 3, 4, 0]], [0, 3, 4, 0], id="too short for its states"),
    ],
)
def test_a_word_runs_from_its_first_state_to_its_last(scenes, expected):
    classes, starts = np.concatenate(scenes).astype(np.int32), np.cumsum([0, *map(len, scenes)])
    assert with_whole_words(classes, starts, OFFSETS).tolist() == expected

import numpy as np
import pytest
from ctc_forced_aligner.ctc_aligner import align_sequences
from ctc_scores import read_scores

import tchmm

CASES = {  # the scores, the line or all of them, and the goal
    "`align`, a sentence of `chapter`, 11 s": ("chapter", 2, 5),
    "`align`, a sentence of `learners`, 4 s": ("learners", 1, 5),
    "`align`, `chapter`, 8 min": ("chapter", None, 200),
    "`align`, `learners`, 6 min": ("learners", None, 30),
}


@pytest.mark.parametrize("side", ["tchmm", "ctc-forced-aligner"])
@pytest.mark.parametrize("work", CASES)
def test_alignment(timed, data, work, side):
    name, line, goal = CASES[work]
    reading = read_scores(data, name) if line is None else read_scores(data, name).sentence(line)
    scores, tokens = reading.scores, reading.tokens
    if side == "tchmm":
        score = timed(work, side, lambda: tchmm.align(scores, tokens), goal).score
    else:
        score = timed(work, side, lambda: align_sequences(scores[None], tokens[None], 0), goal)[1].sum(dtype=np.float64)
    # The peer adds in float32, and at a tie may take a worse path.
    assert score == pytest.approx(tchmm.align(scores, tokens, exact=True).score, rel=1e-9 if side == "tchmm" else 0.02)

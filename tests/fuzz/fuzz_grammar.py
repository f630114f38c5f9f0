"""Fuzz the way from JSGF text to a graph. Any exception but a TchmmError is a finding, and so is an unsound graph.

Run as `python tests/fuzz/fuzz_grammar.py -max_total_time=600`.
"""

import sys

import atheris
import numpy as np

with atheris.instrument_imports(include=["tchmm.hmm", "tchmm.spelling"]):
    from tchmm.errors import TchmmError
    from tchmm.hmm.grammar import read_grammar

VOCABULARY = ["a", "b", "a b", "turn on", "café"]
# Bytes from 128 up stand for these pieces, so that short inputs make whole rules.
PIECES = [" a ", " b ", " turn ", " on ", '"turn on"', " CAFE\u0301 ", "<r>", "<s>", "<g.s>", "<NULL>", "<VOID>", "{t}"]
PIECES += ["|", "|/2/", "|/0/", "/1e-300/", "(a|b)", "[a]", "[<r>]", "*", "+", ";<s>=", ";public<t>=", ";grammar g;"]
PIECES += ["#JSGF V1.0;", "import", "/*", "*/", "\u200f", "\ud800", "“", "\u00a8"]


def check(data):
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    try:
        grammar = read_grammar(f"public <r> = {text};", VOCABULARY)
    except TchmmError:
        return
    sources, targets, words, weights, ends = grammar.graph
    assert np.isfinite(weights).all() and weights.max() <= 0 and ends.max() <= 0
    assert set(sources) | set(np.flatnonzero(np.isfinite(ends))) == set(range(len(ends)))
    sentences = {0: []}
    for _ in ends:
        for source, target, word in zip(sources, targets, words, strict=True):
            if source in sentences and target not in sentences:
                sentences[target] = [*sentences[source], word]
    assert len(sentences) == len(ends)
    for node in np.flatnonzero(np.isfinite(ends)):
        assert all(isinstance(tag, str) for tag in grammar.tags(sentences[node]))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()

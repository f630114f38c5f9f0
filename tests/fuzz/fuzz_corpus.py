"""Fuzz the corpus reader with tables and file names. Any exception but a TchmmError is a finding.

Run as `python tests/fuzz/fuzz_corpus.py -max_total_time=600`.
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tchmm.corpus", "tchmm.spelling"]):
    from tchmm.corpus.reading import read_corpus
    from tchmm.errors import TchmmError
    from tchmm.experiments.dataset import Dataset

# Bytes from 128 up stand for these pieces, so that short inputs reach the rules. The others stand for themselves.
COMMON = [b"a.wav", b"b.wav", b".wav", b".m4a", b"yes", b"YES", b"no", b"_noise", b"_unknown", b"e\xcc\x81", b"\xff"]
TABLE_PIECES = [*COMMON, b"file,word\n", b"file;word;speaker\n", b"a.wav,yes,jo\n", b"b.wav,yes,al\n", b"\xef\xbb\xbf"]
TABLE_PIECES += [b"file,word,start,end,split\n", b"a.wav,no,0:01,2.5,test\n", b"\xff\xfe"]
NAME_PIECES = [*COMMON, b"train/", b"test/", b"dev/", b"yes/", b"no/", b"_NO", b"_jo", b"_al", b"_1.wav\n", b".csv\n"]


def expand(data, pieces):
    return b"".join(bytes([byte]) if byte < 128 else pieces[byte % len(pieces)] for byte in data)


def make_table(root, data):
    for name in ("a.wav", "b.wav", "a.m4a"):
        (root / name).touch()
    (root / "list.csv").write_bytes(expand(data, TABLE_PIECES))
    return root / "list.csv"


def make_folders(root, data):
    for line in expand(data, NAME_PIECES).split(b"\n")[:20]:
        # Without empty and dotted steps, every path stays under the root.
        path = root.joinpath(*[step for step in os.fsdecode(line).split("/") if step.strip(".")][:6])
        with suppress(OSError, ValueError):  # a name that the file system refuses
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir() if line.endswith(b"/") else path.touch()
    return root


def check(data):
    with tempfile.TemporaryDirectory() as root:
        path = (make_table if data and data[0] % 2 else make_folders)(Path(root), data[1:])
        with suppress(TchmmError):
            corpus = read_corpus(path, "test")
            assert len(set(corpus.files)) == len(corpus.words) == len(corpus.speakers or corpus.words) > 0
            assert all(word.encode() for word in corpus.words)
        with suppress(TchmmError):
            train, test = Dataset.of_corpus(read_corpus(path, "train")).split(0)
            assert train.items and test.items and not set(train.items) & set(test.items)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()

"""Fuzz the model loader. A file must be refused with a ModelFileError, or work in every way.

Run as `python tests/fuzz/fuzz_model.py -max_total_time=600`.
"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["tchmm", "zipfile"]):
    from model_edits import RELEASED, mutated

    from tchmm.audio.reading import read_clip
    from tchmm.cli.train import describe
    from tchmm.errors import ModelFileError
    from tchmm.speech.explanation import explain
    from tchmm.speech.recognizer import load

CLIP = read_clip(RELEASED / "clip.wav")


def try_model(path, plan):
    if len(plan) < 4:
        return
    if plan[0] < 200:
        content = mutated(plan[:13])
    else:  # damage the archive's own records, which lie at both ends
        content = bytearray(mutated(plan[:1]))
        for high, low, byte in zip(plan[1::3], plan[2::3], plan[3::3], strict=False):
            content[(high % 16 - 12) * 256 + low] = byte
    path.write_bytes(content)
    try:
        recognizer = load(path)
    except ModelFileError:
        return
    assert 0 <= explain(recognizer, *CLIP).result.confidence <= 1
    stream = recognizer.stream(CLIP.rate)
    assert all(result.word in recognizer.words for result in stream.feed(CLIP.samples) + stream.flush())
    assert describe(recognizer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda plan: try_model(Path(folder, "model"), plan))
        atheris.Fuzz()

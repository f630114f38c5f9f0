"""Fuzz the model loader. A file must be refused with a ModelFileError, or work in every way.

Run as `python tests/fuzz/fuzz_model.py -max_total_time=600`.
"""

import sys
import tempfile
import zlib
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
# atheris never frees the result of a comparison that it traces, and these modules compare large arrays in loops.
UNTRACED = ["tchmm.speech.head_training", "tchmm.speech.material", "tchmm.audio.variation", "tchmm.audio.noise_bank"]
with atheris.instrument_imports(include=["tchmm", "zipfile"], exclude=UNTRACED):
    from model_edits import RELEASED, SMALL_MODELS, assert_it_learns, assert_it_works, mutated
    from voices import RATE, synthetic

    from tchmm.audio.reading import read_clip
    from tchmm.cli.reports import describe
    from tchmm.errors import InputError, ModelFileError
    from tchmm.speech.explanation import explain
    from tchmm.speech.recognizer import load
    from tchmm.speech.training import train

CLIP = read_clip(RELEASED / "clip.wav")
LEARN_EVERY = 30  # plans, by their checksum: learning takes seconds


def try_model(path, models, plan):
    if len(plan) < 4:
        return
    if plan[0] < 200:
        content = mutated(plan[:13], models)
    else:  # damage the archive's own records, which lie at both ends
        content = bytearray(mutated(plan[:1], models))
        for high, low, byte in zip(plan[1::3], plan[2::3], plan[3::3], strict=False):
            content[(high % 16 - 12) * 256 + low] = byte
    path.write_bytes(content)
    try:
        recognizer = load(path)
    except ModelFileError:
        return
    assert_it_works(recognizer, *CLIP)
    assert describe(recognizer)
    try:
        assert 0 <= explain(recognizer, *CLIP).result.confidence <= 1
    except InputError as error:  # the slots may outlast the clip
        assert "too short" in str(error)
    if zlib.crc32(plan) % LEARN_EVERY == 0 and getattr(recognizer.engine, "memory", None):
        assert_it_learns(recognizer, *CLIP)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train(*synthetic("train"), RATE).save(trained := Path(folder, "trained"))
        models = [*SMALL_MODELS, trained, trained]
        atheris.Setup(sys.argv, lambda plan: try_model(Path(folder, "model"), models, plan))
        atheris.Fuzz()

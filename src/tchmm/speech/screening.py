"""Leave out, and name, the takes that would spoil a model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tchmm import limits
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.errors import CorpusError
from tchmm.speech.takes import Take

REPEAT_LENGTH = 1.9  # times the word's median length
REPEAT_DIP_DB = 20.0


def _median_frames(takes: Sequence[Take]) -> dict[int, float]:
    lengths = defaultdict(list)
    for take in takes:
        lengths[take.word].append(take.speech.shape[1])
    return {word: float(np.median(own)) for word, own in lengths.items()}


def _looks_repeated(take: Take, usual_frames: float) -> bool:
    """Far too long, with a pause between two loud parts."""
    power = take.speech.sum(axis=0)
    if len(power) < REPEAT_LENGTH * usual_frames:
        return False
    loud_both_sides = np.minimum(np.maximum.accumulate(power), np.maximum.accumulate(power[::-1])[::-1])
    dips = (power < loud_both_sides * 10 ** (-REPEAT_DIP_DB / 10)) & (loud_both_sides > power.max() / 10)
    return bool(dips.sum() > 5) or len(power) > 1.5 * REPEAT_LENGTH * usual_frames


def screen(takes: Sequence[Take], texts: Sequence[tuple[str, ...]]) -> tuple[list[Take], list[str]]:
    """The takes to train on, and a sentence about each of the others. Features are band powers."""
    problems: dict[int, str] = {}

    def sound() -> list[int]:
        kept = [i for i in range(len(takes)) if i not in problems]
        if missing := set().union(*texts).difference(*(texts[takes[i].word] for i in kept)):
            causes = [f"{takes[i].name} {why}" for i, why in problems.items() if missing & set(texts[takes[i].word])]
            names = ", ".join(map(repr, sorted(missing)))
            raise CorpusError("\n  ".join([f"no usable recording of {names}; record again:", *causes]))
        return kept

    first_seen: dict[tuple[int, int, int], Take] = {}
    for index, take in enumerate(takes):
        longest, what = (
            (limits.TAKE_SECONDS, "a word or phrase")
            if len(texts[take.word]) == 1
            else (limits.SENTENCE_SECONDS, "a sentence")
        )
        if take.span is None:
            problems[index] = "holds no speech"
        elif (take.span.stop - take.span.start) * HOP_SECONDS > longest:
            problems[index] = f"holds more than {longest} s of speech, the limit for {what}"
        elif (original := first_seen.setdefault((take.word, *take.fingerprint), take)) is not take:
            problems[index] = f"is a copy of {original.name}"
    kept = sound()
    usual = _median_frames([takes[i] for i in kept])
    for index in kept:
        text = texts[takes[index].word]
        if len(text) == 1 and _looks_repeated(takes[index], usual[takes[index].word]):
            problems[index] = f"is much longer than the other takes of {text[0]!r}; is it repeated?"
    return [takes[i] for i in sound()], [f"{takes[i].name} {problem}" for i, problem in sorted(problems.items())]

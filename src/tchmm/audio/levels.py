"""How loud a recording is, and whether it is silent or clipped."""

import numpy as np

from tchmm.audio.sound import Audio

SILENT_DB = -84.0  # two steps of 16 bits: any live microphone has more noise
FULL_SCALE, LOWEST_CEILING, CLIPPED_SECONDS = 0.985, 0.2, 0.001


def peak_db(audio: Audio) -> float:
    """Against full scale, without any constant offset."""
    return 20 * float(np.log10(max(np.ptp(audio.samples) / 2 if len(audio.samples) else 0, 1e-10)))


def is_silent(audio: Audio) -> bool:
    return peak_db(audio) < SILENT_DB


def is_clipped(audio: Audio) -> bool:
    """Whether it dwells at its ceiling, which a mixer or an idle second channel may have brought below full scale."""
    sizes = np.abs(audio.samples)
    ceiling = min(0.999 * float(sizes.max(initial=0)), FULL_SCALE)
    return ceiling > LOWEST_CEILING and bool(np.count_nonzero(sizes >= ceiling) > CLIPPED_SECONDS * audio.rate)


class SilenceWatch:
    """Tells once for each stretch of dead input. Noise gates make some between words, so later ones may last longer."""

    FIRST_SECONDS, LATER_SECONDS = 0.5, 5.0

    def __init__(self) -> None:
        self._left = self.FIRST_SECONDS

    def has_gone_silent(self, block: Audio) -> bool:
        before = self._left
        self._left = before - len(block.samples) / block.rate if is_silent(block) else self.LATER_SECONDS
        return before > 0 >= self._left

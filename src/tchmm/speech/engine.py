"""What the two presets have in common: samples to scores once, then scores to evidence at any α."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from tchmm.arrays import Floats, Ints

WIDE_RATE, NARROW_RATE = 16_000, 8_000  # the two that models work at


class Evidence(NamedTuple):
    """One row for each clip, or for each word of a sentence."""

    probabilities: Floats  # (rows, words)
    confidence: Floats
    faults: Sequence[str | None]  # why the clip cannot hold exactly one word, whatever the confidence
    start: Floats  # seconds
    end: Floats
    log_additions: Ints
    gaussians: Ints  # densities evaluated; or the head's scores, which take their place


class Heard(NamedTuple):
    """A sentence, which may be one word."""

    words: Evidence
    numbers: list[int]  # of its words; a grammar may rule out the best-ranked
    said: Floats  # the chance of each against other sound
    confidence: float


class Loads(NamedTuple):
    """Log-additions for each clip, against which those of a pruned search are measured."""

    conventional: Ints
    nominal: Ints


class Alignment(NamedTuple):
    path: Ints
    score: float
    log_additions: int


class Trellis(NamedTuple):
    """One clip in one word's states."""

    times: Floats  # (steps + 1,): the seconds at which the steps start, and the last one ends
    emissions: Floats  # (steps, states)
    slots: Ints  # (states, 2), in steps
    constrained: Alignment
    conventional: Alignment


class Listener(Protocol):
    def feed(self, samples: Floats, last: bool) -> list[Heard]:
        """Mono samples at the model's rate. Times count from the first. It takes none after the `last`."""


class Engine(Protocol):
    """A frozen dataclass. `model_schema` names the fields that a model file holds."""

    @property
    def sample_rate(self) -> int: ...
    @property
    def alpha(self) -> float | None: ...
    @property
    def threshold(self) -> float: ...

    def check(self) -> None:
        """Raise ValueError unless the parts fit each other."""

    def prepare(self, clips: Sequence[Floats]) -> Any:
        """Mono samples at the model's rate to what the search reads."""

    def judge(self, prepared: Any, alpha: float | None, beam: float | None = None) -> Evidence: ...

    def loads(self, prepared: Any) -> Loads: ...

    def open_load(self, prepared: Any) -> Ints:
        """Log-additions with nothing ruled out but the cells that no path can reach."""

    def slots_of(self, word: int) -> Floats:
        """(states, 2): when each may be entered, in the preset's own unit."""

    def trellis(self, samples: Floats, word: int, alpha: float) -> Trellis: ...

    def listener(self, alpha: float | None) -> Listener: ...

"""What the two presets have in common: samples to sequences once, then sequences to evidence at any α."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from tchmm.arrays import Floats, Ints
from tchmm.hmm.words import WordModels

WIDE_RATE, NARROW_RATE = 16_000, 8_000  # the two that models work at


class Evidence(NamedTuple):
    """One row for each clip."""

    probabilities: Floats  # (clips, words)
    confidence: Floats
    faults: list[str | None]  # why the clip cannot hold exactly one word, whatever the confidence
    start: Floats  # seconds
    end: Floats
    log_additions: Ints
    gaussians: Ints


class Engine(Protocol):
    """A frozen dataclass. `model_schema` names the fields that a model file holds."""

    @property
    def sample_rate(self) -> int: ...
    @property
    def models(self) -> WordModels: ...
    @property
    def alpha(self) -> float | None: ...
    @property
    def threshold(self) -> float: ...
    @property
    def sharpness(self) -> float: ...
    @property
    def pause(self) -> float:
        """Seconds of quiet that end an utterance."""

    @property
    def longest(self) -> float:
        """Seconds that no word outlasts."""

    def check(self) -> None:
        """Raise ValueError unless the parts fit each other."""

    def speech_spans(self, samples: Floats) -> Floats:
        """(spans, 2): the seconds in which someone seems to speak, in order."""

    def prepare(self, clips: Sequence[Floats]) -> Any:
        """Mono samples at the model's rate to the `sequences` that the words decode, and `first_pass_additions`."""

    def timeline(self, prepared: Any) -> tuple[float, float]:
        """When the first clip's sequence starts, and how long each of its steps lasts, in seconds."""

    def judge(self, prepared: Any, alpha: float | None, beam: float | None = None) -> Evidence: ...

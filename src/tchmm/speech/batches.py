"""Many clips through one function of their samples, in batches and on several threads."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from tchmm.arrays import Floats
from tchmm.audio.reading import Clip, as_clips, read_clip
from tchmm.errors import TchmmError
from tchmm.parallel import count_threads, map_threads, pieces

BATCH_CLIPS = 32
BATCH_SAMPLES = 1 << 20
BATCHES_A_THREAD = 32  # between two yields


def map_batches[Value](
    function: Callable[[list[Floats]], Sequence[Value]],
    clips: Sequence[Clip],
    sample_rate: float | None,
    rate: int,
    n_jobs: int | None,
) -> Iterator[Value | TchmmError]:
    """`function` takes mono samples at `rate`. Values come in order, with the error in a bad clip's place."""
    clips, n_threads = as_clips(clips), count_threads(n_jobs)

    def attempt(indices: Sequence[int]) -> list[Value | TchmmError]:
        outcomes: dict[int, Value | TchmmError] = {}
        waiting: dict[int, Floats] = {}
        n_samples = 0
        for index in indices:
            try:
                waiting[index] = read_clip(clips[index], sample_rate, index).at(rate)
                n_samples += len(waiting[index])
            except TchmmError as error:
                outcomes[index] = error
            if waiting and (index == indices[-1] or n_samples > BATCH_SAMPLES):
                outcomes.update(zip(waiting, function(list(waiting.values())), strict=True))
                waiting, n_samples = {}, 0
        return [outcomes[index] for index in indices]

    stages = pieces(range(len(clips)), BATCH_CLIPS * (BATCHES_A_THREAD * n_threads if n_threads > 1 else 1))
    done = (map_threads(attempt, list(pieces(stage, BATCH_CLIPS)), n_jobs) for stage in stages)
    return chain.from_iterable(chain.from_iterable(done))

"""Transcribe many files, in batches and on several threads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from tchmm.arrays import Floats
from tchmm.audio.reading import read_clip
from tchmm.errors import LimitError, TchmmError
from tchmm.parallel import count_threads, map_threads, pieces
from tchmm.speech.recognizer import BATCH_SAMPLES, GrammarSource, Recognizer
from tchmm.speech.result import Sentence

PIECE_FILES = 16  # about one batch of sentences
PIECES_A_THREAD = 8  # between two reports


def _read(file: str, rate: int) -> Floats | TchmmError:
    try:
        return read_clip(file).at(rate)
    except LimitError as error:
        return LimitError(str(error).replace("`tchmm spot`", "`tchmm spot`, for sentences `tchmm spot --grammar`,"))
    except TchmmError as error:
        return error


def _batches(files: Sequence[str], rate: int) -> Iterator[list[Floats | TchmmError]]:
    batch: list[Floats | TchmmError] = []
    for file in files:
        if sum(len(clip) for clip in batch if not isinstance(clip, TchmmError)) > BATCH_SAMPLES:
            yield batch
            batch = []
        batch.append(_read(file, rate))
    yield batch


def transcribe_each(
    recognizer: Recognizer,
    files: Sequence[str],
    grammar: GrammarSource | None,
    alpha: float | str | None,
    threshold: float | str,
    n_jobs: int | None,
) -> Iterator[Sentence | TchmmError]:
    """Sentences as they come; a bad file yields its error. Bad settings fail in this call, before any file is read."""
    settings = None if grammar is None else recognizer.grammar(grammar), *recognizer.settings(alpha, threshold)
    recognizer.transcribe([0.0], recognizer.sample_rate)  # not every model can

    def transcribe(piece: Sequence[str]) -> list[Sentence | TchmmError]:
        outcomes: list[Sentence | TchmmError] = []
        for batch in _batches(piece, recognizer.sample_rate):
            clips = [clip for clip in batch if not isinstance(clip, TchmmError)]
            sentences = iter(recognizer.sentences_in(clips, *settings) if clips else [])
            outcomes += [clip if isinstance(clip, TchmmError) else next(sentences) for clip in batch]
        return outcomes

    stages = pieces(files, PIECE_FILES * PIECES_A_THREAD * count_threads(n_jobs))
    done = (map_threads(transcribe, list(pieces(stage, PIECE_FILES)), n_jobs) for stage in stages)
    return chain.from_iterable(chain.from_iterable(done))

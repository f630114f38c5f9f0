import tracemalloc

import numpy as np
import pytest
import soxr
from voices import RATE, hiss, in_a_row, synthetic

import tchmm

CLIPS, SAID = (column[::3] for column in synthetic("test")[:2])
RECORDING, SPANS = in_a_row(CLIPS, 0.3)


def spot(recognizer, samples, size, rate=RATE):
    stream = recognizer.stream(rate)
    return [
        result for i in range(0, len(samples), size) for result in stream.feed(samples[i : i + size])
    ] + stream.flush()


@pytest.mark.parametrize("rate", [RATE, 44100, 11025])
def test_the_chunk_size_changes_nothing(recognizer, rate):
    samples = soxr.resample(RECORDING, RATE, rate)
    whole = spot(recognizer, samples, len(samples), rate)
    assert [result.word for result in whole] == SAID
    for size in (7, 320, 4999):
        assert spot(recognizer, samples, size, rate) == whole


@pytest.mark.parametrize("rate", [RATE, 8000, 48000])
def test_each_word_comes_within_400_ms_with_its_times(recognizer, rate):
    stream, samples, size = recognizer.stream(rate), soxr.resample(np.pad(RECORDING, (0, RATE)), RATE, rate), rate // 50
    buffer, found = np.zeros(size, np.float32), []
    for start in range(0, len(samples) - size, size):
        buffer[:] = samples[start : start + size]  # as a sound card reuses its own
        found += [(result, (start + size) / rate) for result in stream.feed(buffer)]
    for (result, when), (start, end) in zip(found, SPANS, strict=True):
        assert start - 0.05 <= result.start < result.end <= end + 0.05
        assert when - result.end <= 0.4


@pytest.mark.parametrize("gains", [[1], [1, 1], [1, -1], [0, 1, -1]])
@pytest.mark.parametrize(("size", "axes"), [(32, (0, 1)), (32, (1, 0)), (320, (1, 0))])
def test_channels_may_come_first_or_last_and_may_oppose_each_other(recognizer, gains, size, axes):
    frames, stream = np.outer(RECORDING[: 150 * 320 + 2], gains), recognizer.stream(RATE)
    found = [r for i in range(0, len(frames), size) for r in stream.feed(frames[i : i + size].transpose(axes))]
    assert found + stream.flush() == spot(recognizer, frames, len(frames))
    assert [result.word for result in found[:2]] == SAID[:2]


@pytest.mark.parametrize(("chunk", "message"), [(np.zeros((2, 6)), "2 channels or 6"), (bytearray(640), "frombuffer")])
def test_a_chunk_that_could_be_misread_is_refused(recognizer, chunk, message):
    with pytest.raises(tchmm.InputError, match=message):
        recognizer.stream(RATE).feed(chunk)


def test_it_follows_a_changing_noise_floor(recognizer):
    swell = np.geomspace(1e-4, 0.02, len(RECORDING), dtype=np.float32)
    noisy = RECORDING + hiss(len(RECORDING) / RATE, 1) * swell
    assert [
        result.word for result in spot(recognizer, np.concatenate([noisy, hiss(3, 0.05), RECORDING / 30]), 1000)
    ] == SAID * 2


def test_flush_ends_a_word_and_the_stream_goes_on(recognizer):
    stream, cut = recognizer.stream(RATE), CLIPS[0][: -RATE // 20]
    assert stream.flush() == stream.feed(np.zeros(0)) == stream.feed(cut) == []
    (first,), _, (second,) = stream.flush(), stream.feed(cut), stream.flush()
    assert (first.word, second.word) == (SAID[0], SAID[0])
    assert second.start - first.start == pytest.approx(len(cut) / RATE, abs=0.03)


@pytest.mark.parametrize("endless_talk", [False, True])
def test_memory_stays_flat(recognizer, endless_talk):
    samples = np.concatenate([clip[2000:-2000] for clip in CLIPS]) if endless_talk else RECORDING
    stream, held = recognizer.stream(RATE), []
    tracemalloc.start()
    for _ in range(30):
        stream.feed(samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 500_000

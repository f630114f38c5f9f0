"""Random compositions for every General MIDI instrument, played by FluidSynth."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np

from pretraining.shelf import RATE
from pretraining.speech import read

SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10], list(range(12)))
PIECE_SECONDS = 6
TICKS_A_SECOND = 960  # at MIDI's default tempo
DRUMS = 9

Events = Iterator[tuple[float, mido.Message]]


def _note(channel: int, pitch: int, start: float, length: float, rng: np.random.Generator) -> Events:
    pitch = int(np.clip(pitch, 21, 108))
    yield start, mido.Message("note_on", channel=channel, note=pitch, velocity=int(rng.integers(55, 127)))
    yield min(start + length, PIECE_SECONDS), mido.Message("note_off", channel=channel, note=pitch)


def _part(channel: int, beat: float, scale: list[int], key: int, rng: np.random.Generator) -> Events:
    """A melody, a bass line or chords; some slide and waver as a voice does."""
    yield 0, mido.Message("program_change", channel=channel, program=int(rng.integers(128)))
    for control, value in ((7, rng.integers(70, 127)), (1, rng.choice([0, 0, 60, 127])), (91, rng.integers(127))):
        yield 0, mido.Message("control_change", channel=channel, control=control, value=int(value))
    time, degree, octave, slides = 0.0, 0, int(rng.integers(3, 7)), rng.random() < 0.2
    chord, pace, held = [0, 2, 4][: rng.choice([1, 1, 2, 3])], rng.choice([0.5, 1, 1, 2]), rng.uniform(0.4, 1.2)
    rests = rng.uniform(0, 0.5)
    while time < PIECE_SECONDS:
        length, degree = beat * pace * rng.choice([0.5, 0.5, 1, 1, 2]), degree + int(rng.integers(-3, 4))
        for step in chord if rng.random() > rests else []:
            up, place = divmod(degree + step, len(scale))
            yield from _note(channel, key + 12 * (octave + up) + scale[place], time, length * held, rng)
        bends = np.linspace(*rng.integers(-8000, 8000, 2), 12) if slides else [0]
        for moment, bend in zip(np.linspace(time, time + length, 12), bends, strict=False):
            yield min(moment, PIECE_SECONDS), mido.Message("pitchwheel", channel=channel, pitch=int(bend))
        time += length


def _piece(rng: np.random.Generator) -> Events:
    beat, scale, key = 60 / rng.uniform(55, 170), SCALES[rng.integers(len(SCALES))], int(rng.integers(12))
    for channel in range(rng.integers(1, 6)):
        yield from _part(channel, beat, scale, key, rng)
    yield 0, mido.Message("program_change", channel=DRUMS, program=int(rng.choice([0, 8, 16, 24, 25, 32, 40])))
    for drum in rng.integers(35, 82, rng.choice([0, 0, 2, 4, 6])):
        bar = rng.random(16) < rng.uniform(0.1, 0.6)
        for tick in np.flatnonzero(np.resize(bar, int(4 * PIECE_SECONDS / beat))):
            yield from _note(DRUMS, drum, tick * beat / 4, 0.1, rng)


def compose(minutes: float, rng: np.random.Generator) -> np.ndarray:
    track, now = mido.MidiTrack(), 0
    for piece in range(round(minutes * 60 / PIECE_SECONDS)):
        for time, message in sorted(_piece(rng), key=lambda event: event[0]):
            tick = round((piece * PIECE_SECONDS + time) * TICKS_A_SECOND)
            track.append(message.copy(time=tick - now))
            now = tick
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.wav")
        mido.MidiFile(tracks=[track]).save(score)
        command = ["fluidsynth", "-niq", "-r", str(RATE), "-O", "float", "-F", sound, SOUND_FONT, score]
        subprocess.run(command, check=True, capture_output=True)
        return read(sound)

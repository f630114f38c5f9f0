import os
import select
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from microphones import with_alsa_devices, with_virtual_microphone
from voices import RATE, command, hiss, synthetic

import tchmm
from tchmm.audio.levels import is_clipped
from tchmm.audio.reading import read_clip
from tchmm.audio.sound import Audio
from tchmm.corpus.writing import TakeWriter
from tchmm.speech import live_takes
from tchmm.speech.live_takes import RoomEar, TakeEar

NO, SEVEN = ([0.3 * clip / np.abs(clip).max() for clip in synthetic("test", (word,))[0]] for word in ("no", "seven"))


def said(*clips, pause=1.5):
    sound = np.concatenate(
        [part for clip in clips for part in (np.zeros(int(pause * RATE)), clip)] + [np.zeros(2 * RATE)]
    )
    return (sound + hiss(len(sound) / RATE, 5e-4)).astype("<f4")


def first_heard(ear, samples, rate=RATE):
    blocks = (Audio(samples[i : i + rate // 50], rate) for i in range(0, len(samples), rate // 50))
    return next(filter(None, map(ear.feed, blocks)), None)


class Terminal:
    """`tchmm record` in a pseudo-terminal, with a microphone that hears what the test says, and quiet in between."""

    def __init__(self, folder, *arguments):
        os.mkfifo(folder / "air")
        environment = with_virtual_microphone(folder, folder / "air")
        self.air, self.unsaid, self.screen, self.seen = os.open(folder / "air", os.O_RDWR), b"", b"", 0
        self.ours, self.theirs = os.openpty()
        self.rng, self.noise, self.steps_left = np.random.default_rng(0), 5e-4, 3000
        line = [sys.executable, "-m", "tchmm", "record", "--device", "virtual", *map(str, arguments)]
        self.process = subprocess.Popen(
            line, stdin=self.theirs, stdout=self.theirs, stderr=self.theirs, cwd=folder, env=environment,
            start_new_session=True, preexec_fn=self._own_the_terminal,
        )  # fmt: skip

    @staticmethod
    def _own_the_terminal():
        import fcntl
        import signal
        import termios

        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a suite that runs in the background ignores it

    def _step(self):
        readable, writable, _ = select.select([self.ours], [self.air], [], 0.2)
        if readable:
            self.screen += os.read(self.ours, 1 << 16)
            return True
        self.steps_left -= 1  # three minutes of sound, or ten without any, so that a fault cannot hang the suite
        assert self.steps_left, self.screen.decode()[-2000:]
        if writable:
            sound, self.unsaid = self.unsaid[:3840], self.unsaid[3840:]
            os.write(self.air, sound + self.rng.normal(0, self.noise, 960 - len(sound) // 4).astype("<f4").tobytes())
        return bool(writable)

    def expect(self, text, then_say=None, then_type=""):
        while (place := self.screen.find(text.encode(), self.seen)) < 0:
            assert self._step() or self.process.poll() is None, (text, self.screen.decode()[-2000:])
        self.seen = place + len(text.encode())
        os.write(self.ours, then_type.encode())
        if then_say is not None:
            self.unsaid = said(then_say, pause=0.3)[: -2 * RATE].tobytes()

    def status(self):
        while self._step() or self.process.poll() is None:
            pass
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for descriptor in (self.air, self.ours, self.theirs):
            with suppress(OSError):
                os.close(descriptor)


def test_from_nothing_to_a_live_recognizer(tmp_path):
    with Terminal(tmp_path, "words", "não", "7/8", "--takes", 3, "--speaker", "Zoë") as terminal:
        terminal.expect("(1/3) Say: não", then_say=SEVEN[0])
        terminal.expect("Say: 7/8", then_type="r")
        terminal.expect("removed words/não/Zoë_NO_01.wav")
        terminal.expect("(1/3) Say: não", then_say=np.clip(NO[0] * 20, -1, 1))
        terminal.expect("CLIPPED")
        for take in range(3):
            terminal.expect(f"({take + 1}/3) Say: não", then_say=NO[take])
            terminal.expect(f"({take + 1}/3) Say: 7/8", then_say=SEVEN[take])
        terminal.expect("Stay quiet")
        terminal.expect("Train words.tchmm now? [Y/n]", then_type="\n")
        terminal.expect("Listen now?", then_type="y\n")
        terminal.expect("confidence  word", then_say=SEVEN[1])
        terminal.expect("  7/8", then_type="\x03")
        assert terminal.status() in (0, 130)
    corpus = tchmm.read_corpus(tmp_path / "words", "train")
    assert (corpus.words, corpus.speakers) == (["7/8"] * 3 + ["não"] * 3, ["Zoë"] * 6)
    assert [file.name for file in corpus.noise] == ["room_01.wav"]
    assert not any(is_clipped(read_clip(file)) for file in corpus.files)


def test_silence_is_told_and_ctrl_c_keeps_the_takes(tmp_path):
    import termios

    earlier = TakeWriter(tmp_path / "words", ["No"], None).add("No", Audio(NO[1], RATE))
    content = earlier.read_bytes()
    with Terminal(tmp_path, "words", "seven", "no") as terminal:
        terminal.noise = 0
        terminal.expect("the input is silent")
        terminal.noise = 5e-4
        terminal.expect("", then_type="s")
        terminal.expect("Say: No", then_say=NO[0])
        terminal.expect("(2/5) Say: seven", then_type="\x03")
        terminal.expect("added 1 take(s) to words: No (1)")
        assert terminal.status() == 130
        assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO
    corpus = tchmm.read_corpus(tmp_path / "words", "train")
    assert ([file.name for file in corpus.files], earlier.read_bytes()) == (["take_01.wav", "take_02.wav"], content)


def test_without_a_terminal_it_asks_nothing(tmp_path):
    np.concatenate([said(NO[0], NO[1]), hiss(9, 5e-4)]).tofile(tmp_path / "sound.raw")
    environment = with_virtual_microphone(tmp_path, tmp_path / "sound.raw")
    done = command("record", "my words", "no", "--takes", 2, "--device", "virtual", cwd=tmp_path, env=environment)
    assert (done.returncode, done.stdout) == (0, "added 2 take(s) to my words: no (2)\n")
    assert done.stderr.endswith("tchmm train 'my words' -o 'my words.tchmm'\n")


def test_a_missing_microphone_leaves_nothing_behind(tmp_path):
    done = command("record", "words", "no", "--device", "absent", cwd=tmp_path, env=with_alsa_devices(tmp_path, ""))
    assert (done.returncode, "microphone" in done.stderr, "Say" in done.stderr) == (1, True, False)
    assert not (tmp_path / "words").exists()


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_a_phrase_is_one_take_with_its_pause(rate):
    phrase = np.concatenate([NO[0], np.zeros(RATE // 2), SEVEN[0]])
    heard = first_heard(TakeEar("no seven", []), Audio(said(phrase, pause=4), RATE).at(rate), rate)
    assert (heard.fault, heard.audio.rate) == (None, rate)
    assert np.square(heard.audio.samples).sum() / rate == pytest.approx(np.square(phrase).sum() / RATE, rel=0.01)
    assert len(heard.audio.samples) / rate < len(phrase) / RATE + 0.8


def test_bad_takes_have_their_fault():
    usual = [first_heard(TakeEar("no", []), said(NO[0])).level]
    click = np.random.default_rng(0).normal(0, 0.3, 400) * np.exp(-np.arange(400) / 60)
    assert first_heard(TakeEar("no", usual), said(click, click)) is None
    assert first_heard(TakeEar("no", usual), said(NO[0] / 20)).fault == live_takes.FAINT
    assert first_heard(TakeEar("no", usual), np.clip(said(NO[0] * 9), -1, 1) / 2).fault == live_takes.CLIPPED
    assert first_heard(TakeEar("no", usual), said(*SEVEN * 3, pause=0)).fault == live_takes.TOO_LONG
    assert first_heard(RoomEar(usual), said(NO[0], NO[1])).fault == live_takes.SPEECH
    assert first_heard(RoomEar(usual), said(click, click)).fault is None

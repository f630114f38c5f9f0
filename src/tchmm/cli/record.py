"""`tchmm record`."""

import shlex
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tchmm import checks
from tchmm.audio.levels import SilenceWatch, is_silent
from tchmm.audio.sound import Audio
from tchmm.audio.sources import microphone_blocks
from tchmm.cli.arguments import build_parser
from tchmm.cli.messages import say
from tchmm.cli.output import printable
from tchmm.cli.terminal import Meter, confirm, is_interactive, keys
from tchmm.corpus.entries import NOISE, UNKNOWN
from tchmm.corpus.writing import TakeWriter
from tchmm.outputs import check_target
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.live_takes import CLIPPED, ROOM, Heard, RoomEar, TakeEar
from tchmm.speech.model_file import MODEL

AGAIN, SKIP, FINISH = "r", "s", "q"
_KEYS = {AGAIN: AGAIN, "\x7f": AGAIN, "\b": AGAIN, SKIP: SKIP, FINISH: FINISH}
TRIES = 3  # then a clipped take is kept, and the room is given up


class _Saved(NamedTuple):
    word: str
    file: Path
    level: float


class _Prompter:
    """Asks for the words in turn, so that a session that is cut short has about as many takes of each."""

    def __init__(self, writer: TakeWriter, n_takes: int, meter: Meter) -> None:
        self._writer, self._n_takes, self._meter, self._silence = writer, n_takes, meter, SilenceWatch()
        self.saved: dict[int, _Saved] = {}  # by turn

    def run(self, blocks: Iterator[Audio], key: Callable[[], str]) -> None:
        words, turn, n_faults = self._writer.words, 0, 0
        next(blocks, None)  # the microphone opens, or fails, before the first prompt
        if is_interactive():
            self._meter.say(f"keys: {AGAIN} says the last take again, {SKIP} skips one, {FINISH} finishes")
        while turn <= (last := len(words) * self._n_takes):
            word = words[turn % len(words)] if turn < last else NOISE
            heard = self._hear(self._prompt(word, turn // len(words)), blocks, key)
            if heard == AGAIN:
                turn = self._take_back(turn)
            elif heard == FINISH:
                turn = max(turn + 1, last) if self.saved else last + 1
            elif isinstance(heard, str) or self._keep(turn, word, heard, last_try=n_faults + 1 >= TRIES):
                turn += 1
            else:
                n_faults += 1
                continue
            n_faults = 0

    def _prompt(self, word: str, round_number: int) -> TakeEar | RoomEar:
        levels = [take.level for take in self.saved.values()]
        if word == NOISE:
            self._meter.say(f"Stay quiet for {ROOM:g} s, to record the room")
            return RoomEar(levels)
        text = "anything but your words" if word == UNKNOWN else word
        self._meter.say(f"({round_number + 1}/{self._n_takes}) Say: {text}")
        return TakeEar(word, levels)

    def _hear(self, ear: TakeEar | RoomEar, blocks: Iterator[Audio], key: Callable[[], str]) -> Heard | str:
        """What the ear heard, or the key that came first."""
        for block in blocks:
            if pressed := _KEYS.get(key()):
                return pressed
            if self._silence.has_gone_silent(block):
                self._meter.say("  the input is silent: unmute the microphone, or choose another with --device")
            self._meter.show(block)
            if heard := ear.feed(block):
                return heard
        raise KeyboardInterrupt  # nothing else ends a microphone's blocks

    def _keep(self, turn: int, word: str, heard: Heard, last_try: bool) -> bool:
        """Whether this turn is over."""
        if word == NOISE and (is_silent(heard.audio) or (heard.fault and last_try)):
            self._meter.say(f"  {heard.fault or 'it was silent'}, so the room is left out")
            return True
        if heard.fault and not (heard.fault == CLIPPED and last_try):
            advice = ": lower the input's volume or move back" * (heard.fault == CLIPPED)
            self._meter.say(f"  {heard.fault}{advice}. Once more")
            return False
        if file := self._writer.add(word, heard.audio):
            self.saved[turn] = _Saved(word, file, heard.level)
            self._meter.say(f"  saved {file}{', though it is clipped' * bool(heard.fault)}")
        else:
            self._meter.say("  the folder already has this very sound")
        return True

    def _take_back(self, turn: int) -> int:
        """The turn to go on from."""
        if not self.saved:
            return turn
        turn, take = self.saved.popitem()
        self._writer.take_back(take.word, take.file)
        self._meter.say(f"  removed {take.file}")
        return turn


def _offer_to_train(arguments: Namespace, model: str) -> None:
    from tchmm.cli import listen, train

    replaces = Path(model).exists()
    if not confirm(printable(f"Train {model} now{', replacing that file' * replaces}?"), default=not replaces):
        return say(f"to train later: {_training_command(arguments.folder, model)}")
    train.run(build_parser().parse_args(["train", f"--output={model}", "--", arguments.folder]))
    if confirm("Listen now?", default=True):
        listening = build_parser().parse_args(["listen", "--", model])
        listening.device = arguments.device
        listen.run(listening)


def _training_command(folder: str, model: str) -> str:
    return shlex.join(["tchmm", "train", folder, "-o", model])


def run(arguments: Namespace) -> None:
    writer, meter = TakeWriter(arguments.folder, arguments.words, arguments.speaker), Meter()
    prompter = _Prompter(writer, checks.whole_number(arguments.takes, "--takes"), meter)
    if arguments.output:
        check_target(arguments.output, MODEL)
    try:
        with keys() as key, closing(microphone_blocks(arguments.device, WIDE_RATE, None, meter.say)) as blocks:
            prompter.run(blocks, key)
    finally:
        meter.clear()
        if counts := Counter(take.word for take in prompter.saved.values() if take.word != NOISE):
            each = ", ".join(f"{word} ({count})" for word, count in counts.items())
            print(printable(f"added {counts.total()} take(s) to {arguments.folder}: {each}"), flush=True)
    if not counts:
        return say("no takes were recorded")
    folder = Path(arguments.folder)
    model = arguments.output or f"{folder if folder.name.strip('.') else folder.resolve()}.tchmm"
    if is_interactive():
        _offer_to_train(arguments, model)
    else:
        say(f"to train: {_training_command(arguments.folder, model)}")

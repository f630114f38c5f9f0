"""Make the encoder. Each stage keeps its result in the work folder, so a run that was stopped goes on from there."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pretraining import clarity, details, export, other_sound, rest, sounds, speech, teacher, training
from pretraining.scenes import N_FRAMES, N_STEPS, Scenes, Source
from pretraining.shelf import Shelf, shelve
from tchmm.speech.encoder import N_BANDS, NEVER_AT_REST, PRETRAINED, Encoder

SHARES = {"readers": 0.24, "learners": 0.42, "piper": 0.17, "flite": 0.05, "espeak": 0.12}  # of the scenes
REAL = ("readers", "learners")
N_DESCRIBED = 10_000  # scenes, from which the finished encoder's features are described
HELD_OUT_EVERY = 25  # voices
# A shallow network learns the early part sooner.
ROUNDS = (training.Round(7, 42_000, 1.0, 0), training.Round(10, 22_000, 0.6, 42_000))

Arrays = dict[str, np.ndarray]


def kept(path: Path, make: Callable[[], Arrays]) -> Arrays:
    if not path.exists():
        draft = path.with_suffix(".tmp.npz")
        np.savez(draft, **make())
        draft.replace(path)
    with np.load(path) as arrays:
        return dict(arrays)


def gather_speech(data: Path, work: Path) -> dict[str, Shelf]:
    voices = {
        "readers": partial(speech.readers, data),
        "learners": partial(speech.learners, data),
        "piper": partial(speech.piper, hours=1.6),
        "flite": partial(speech.flite, hours=0.8),
        "espeak": partial(speech.espeak, hours=2.0),
    }
    return {
        name: Shelf(**kept(work / f"{name}.npz", lambda make=make: shelve(make())._asdict()))
        for name, make in voices.items()
    }


def label(shelves: dict[str, Shelf], work: Path) -> Arrays:
    described = [
        kept(work / f"{name}-teacher.npz", lambda shelf=shelf: {"vectors": teacher.describe(shelf)})["vectors"]
        for name, shelf in shelves.items()
    ]
    targets, units = teacher.summarise(described, list(shelves.values()))
    return {**dict(zip(shelves, targets, strict=True)), "units": units}


def gather_sounds(data: Path, shelves: dict[str, Shelf]) -> Arrays:
    rng = np.random.default_rng(0)
    rooms = sounds.make_rooms(data, rng)
    return {"rooms": rooms, **sounds.make_sounds(data, [shelves[name] for name in REAL], rooms, rng)}


def prepare(data: Path, work: Path) -> tuple[Scenes, Scenes, np.ndarray]:
    """Scenes to learn from, scenes of voices that are held out, and the teacher's units."""
    shelves = gather_speech(data, work)
    others = kept(work / "sounds.npz", lambda: gather_sounds(data, shelves))
    labels, rooms = kept(work / "targets.npz", lambda: label(shelves, work)), others.pop("rooms")

    def source(name: str, held_out: bool) -> Source:
        chosen = (shelves[name].voices % HELD_OUT_EVERY == 0) == held_out
        return Source(shelves[name], labels[name], np.flatnonzero(chosen), SHARES[name])

    heard, unheard = [source(name, False) for name in SHARES], [source(name, True) for name in REAL]
    return Scenes(heard, others, rooms, seed=0), Scenes(unheard, others, rooms, seed=1), labels["units"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m pretraining", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds talk/, sounds/ and rooms/")
    parser.add_argument("work", type=Path, help="for 5 GB of intermediate results")
    parser.add_argument("-o", "--output", type=Path, default=PRETRAINED, help="(default: the package's own file)")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    scenes, unheard, units = prepare(arguments.data, arguments.work)
    held_out = [unheard.lesson(training.SCENES_AN_UPDATE) for _ in range(20)]
    trained = None
    for plan in ROUNDS:
        trained = training.train(scenes, held_out, units, plan, trained, arguments.work / f"{plan.n_blocks}-blocks.pt")
    scenes.rng = np.random.default_rng(0)
    dry = np.zeros((N_DESCRIBED, N_FRAMES, N_BANDS), np.float32)
    sample = [scenes.scene(np.zeros((N_STEPS, units.shape[1])), alone).T for alone in dry]
    arrays = export.arrays_of(trained, units.shape[1]) | NEVER_AT_REST
    arrays |= details.principal(arrays, sample[: N_DESCRIBED // 5])
    arrays |= rest.fit(trained, Encoder(arrays), sample[: N_DESCRIBED // 5])
    arrays |= clarity.fit(Encoder(arrays), sample[::2], [alone.T for alone in dry[::2]])
    generated = [source.shelf for name, source in zip(SHARES, scenes.sources, strict=True) if name not in REAL]
    np.savez_compressed(arguments.output, **arrays, **other_sound.describe(Encoder(arrays), sample, generated))


if __name__ == "__main__":
    main()

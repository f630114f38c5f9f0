"""Phrases joined from takes of single words; and near misses, which differ from one of them in a word."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from recordings import RATE, Part

from tchmm.audio.noise import word_span

N_PHRASES, N_SAID_WORDS, N_TESTED = 8, 12, 320
MOST_GAP, MARGIN = 0.12, 0.25  # seconds


class Phrases(NamedTuple):
    known: Part
    tested: Part
    near_misses: list  # clips, in which one word is another or is left out


def make_phrases(known, tested, n_words, own_voice, seed):
    """From two parts of many words. In their `own_voice`, one speaker of `tested` gives four takes of each phrase."""
    rng, takes_of_each = np.random.default_rng([seed, n_words]), 2 * len(set(known.speakers))
    words = rng.permutation(sorted(set(known.words))).tolist()
    texts = sorted({tuple(rng.choice(words[:N_SAID_WORDS], n_words, replace=False)) for _ in range(N_PHRASES)})
    if own_voice:
        own = tested.where(np.equal(tested.speakers, rng.choice(tested.speakers)).__getitem__)
        known, tested, takes_of_each = own.where(lambda i: i % 2 == 0), own.where(lambda i: i % 2), 4

    def say(part, said):
        names, clips, speakers = cycle(sorted(set(part.speakers))), [], []
        for text in said:
            speakers.append(next(names))
            own, pieces = part.where(lambda i: part.speakers[i] == speakers[-1]), []
            for word in text:
                takes = own.saying(word).clips
                take = takes[rng.integers(len(takes))]
                pieces += [take[word_span(take, RATE)], np.zeros(int(max(rng.uniform(-1, 1), 0) * MOST_GAP * RATE))]
            clip = np.pad(np.concatenate(pieces), int(MARGIN * RATE))
            clips.append((clip + rng.normal(0, clip.max() / 1000, len(clip))).astype(np.float32))
        return Part(clips, [" ".join(text) for text in said], speakers)

    def changed(text):
        place = rng.integers(n_words)
        return (*text[:place], *[rng.choice(words)] * (rng.random() > 0.15), *text[place + 1 :])

    said = [text for text in texts for _ in range(N_TESTED // len(texts))]
    return Phrases(
        say(known, [text for text in texts for _ in range(takes_of_each)]),
        say(tested, said),
        say(tested, [text for text in map(changed, said) if text not in texts]).clips,
    )

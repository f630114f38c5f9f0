"""Where names can be read in more than one way, the sound decides."""

import random
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pytest
import soundfile
import soxr
from voices import RATE, command, hiss, synthetic

import tchmm
from tchmm.audio.noise import word_span
from tchmm.corpus.entries import Entry
from tchmm.corpus.listening import as_heard

VOICE = {(word, speaker): clip[word_span(clip, RATE)] for clip, word, speaker in zip(*synthetic("train"), strict=True)}
WORDS, PEOPLE = ["five", "no", "stop"], ["andy", "annie", "david"]


def record(root, pattern, words=WORDS, people=PEOPLE, n_takes=2):
    """Write each person's takes of each word or phrase, and return each file's word and speaker."""
    truth, rng = {}, np.random.default_rng(0)
    for word in words:
        for speaker in people:
            for take in range(1, n_takes + 1):
                path = root / pattern.format(word=word, speaker=speaker, take=take, number=len(truth))
                path.parent.mkdir(parents=True, exist_ok=True)
                speech = np.pad(np.concatenate([VOICE[part, speaker] for part in word.split("_")]), 3000)
                speech = soxr.resample(speech, RATE, RATE * rng.uniform(0.97, 1.03))
                soundfile.write(path, speech + hiss(len(speech) / RATE, seed=len(truth)), RATE)
                truth[path] = (word, speaker)
    return truth


def labels(corpus):
    return dict(zip(corpus.files, zip(corpus.words, corpus.speakers, strict=True), strict=True))


@pytest.mark.parametrize(
    "pattern",
    [
        "{word}/{speaker}_{take}.wav",
        "{word}/{speaker}/{take}.wav",
        "{word}_{speaker}_{take}.wav",
        "{speaker}/{word}_{take}.wav",
        "{speaker}/{word}/{take}.wav",
        "{speaker}/{word}{take}.wav",
        "{speaker}/{word} ({take}).wav",
        "{speaker}_{word}_{take}.wav",
    ],
)
def test_words_and_speakers_may_come_in_either_order(tmp_path, pattern):
    truth = record(tmp_path, pattern)
    assert labels(tchmm.read_corpus(tmp_path, "train")) == truth


@pytest.mark.parametrize(
    ("patterns", "options"),
    [
        (["{word}_{take}.wav"], {"words": ["seven_five", "seven_no"], "people": ["andy"], "n_takes": 3}),
        (["{word}_{number}.wav"], {"words": ["seven_five", "seven_no", "stop_five", "stop_no"]}),
        (["{word}_{take}.wav"], {"words": ["seven_five", "seven_no", "stop_five"], "people": ["andy"], "n_takes": 4}),
        (["{speaker}/{word}_{take}.wav"], {"people": ["andy"]}),
        (["{speaker}/rec{number}.wav"], {}),
        (["dataset/{word}/{speaker}_{take}.wav", "raw/{word}/{speaker}_{take}.wav"], {}),
        (["dataset/{word}/{speaker}_{take}.wav", "raw/{number}.wav"], {}),
    ],
    ids=[
        "phrases",
        "crossed phrases",
        "half crossed",
        "one person's folder",
        "people's folders",
        "download",
        "download, flat raw",
    ],
)
def test_takes_that_disagree_with_each_other_are_no_vocabulary(tmp_path, patterns, options):
    for pattern in patterns:
        record(tmp_path, pattern, **options)
    with pytest.raises(tchmm.CorpusError, match=r"give the words .* sound .* CSV file"):
        tchmm.read_corpus(tmp_path, "train")


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("{word}/{speaker}_{take}.wav", {"words": ["seven_five", "seven_no"]}),
        ("{word}/{speaker}_{take}.wav", {"words": ["seven"]}),
        ("{word}_{speaker}_{take}.wav", {"words": ["seven"]}),
        ("{word}/{take}.wav", {"people": ["andy"], "n_takes": 3}),
        ("{word}/{number}.wav", {}),
    ],
)
def test_small_vocabularies_raise_no_alarm(tmp_path, pattern, options):
    truth = record(tmp_path, pattern, **options)
    corpus = tchmm.read_corpus(tmp_path, "train")
    assert corpus.words == [truth[file][0] for file in corpus.files]


def test_a_table_is_taken_as_it_stands(tmp_path):
    truth = record(tmp_path, "{speaker}/rec{number}.wav")
    (tmp_path / "who.csv").write_text("".join(f"{file},{speaker}\n" for file, (_, speaker) in truth.items()))
    assert sorted(set(tchmm.read_corpus(tmp_path / "who.csv", "train").words)) == PEOPLE


def test_every_command_reads_a_corpus_by_ear(tmp_path, model_file):
    record(tmp_path / "people", "{speaker}/{word}_{take}.wav")
    assert [row["word"] for row in tchmm.evaluate(tchmm.load(model_file), tmp_path / "people")[0]["by_word"]] == WORDS
    said = command("train", "people", "-o", "model", "--preset", "paper", cwd=tmp_path).stderr
    assert "five (6), no (6), stop (6)\n  said by andy, annie, david" in said
    record(tmp_path / "one", "{speaker}/{word}_{take}.wav", people=["andy"])
    for line in (["train", "-o", "model"], ["compare"], ["compare", "--folds", 2], ["evaluate", model_file]):
        done = command(*line, "one", cwd=tmp_path)
        assert (done.returncode, "sound like several words" in done.stderr) == (1, True)


@pytest.mark.parametrize("name", ["arabic14", "english10", "fsdd"])
def test_three_takes_of_real_people_are_read_either_way(data, name):
    takes, rng, n_right = defaultdict(list), random.Random(0), 0
    for file, label in labels(tchmm.read_corpus(data / name, "train")).items():
        takes[label].append(file)
    for _ in range(5):
        words = rng.sample(sorted({word for word, _ in takes}), 4)
        people = sorted({person for _, person in takes if all(len(takes.get((w, person), ())) > 2 for w in words)})
        entries = [Entry(file, w, p) for p in rng.sample(people, 3) for w in words for file in takes[w, p][:3]]
        assert as_heard(entries, data) == entries
        with suppress(tchmm.CorpusError):  # where it is in doubt
            assert as_heard([Entry(file, person, word) for file, word, person, _ in entries], data) == entries
            n_right += 1
    assert n_right >= 4


def test_real_phrases_of_unknown_speakers(data):
    assert len(set(tchmm.read_corpus(data / "wake-words", "train").words)) == 2

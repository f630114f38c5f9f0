"""Folder layouts, names and splits. What cannot be heard goes by its name, so empty files will do."""

import os
import sys
from collections import Counter

import numpy as np
import pytest
import soundfile

from tchmm.corpus.reading import read_corpus, read_parts, synthetic_corpus_path
from tchmm.errors import CorpusError, FileError
from tchmm.experiments.dataset import Dataset

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs links, or names that only Linux allows")


@pytest.fixture
def make(tmp_path):
    def make(*names):
        for name in names:
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.mkdir() if name.endswith("/") else path.touch()
        return tmp_path

    return make


def read_split(path, seed=0):
    """As `compare` does."""
    train, test = read_parts(path)
    return (train, test) if test else Dataset.of_corpus(train).split(seed)


def names(files):
    return [file.name for file in files]


def test_word_folders_are_listed_in_order_without_stray_files(make):
    stray = [".DS_Store", "README", "notes.csv", "yes/._a.wav", "yes/Thumbs.db", "__MACOSX/yes/a.wav", ".git/x.wav"]
    root = make("yes/b.WAV", "yes/a.Flac", "불 켜/1.mp3", "cafe\u0301/1.ogg", "zoom in/1.wav", *stray)
    corpus = read_corpus(str(root), "train")
    assert corpus.words == ["caf\u00e9", "yes", "yes", "zoom in", "불 켜"]
    assert corpus.files[1:3] == [root / "yes/a.Flac", root / "yes/b.WAV"]
    assert (corpus.speakers, corpus.synthetic) == (None, False)
    assert read_corpus(root, "test") == corpus


@pytest.mark.parametrize(
    "pattern",
    [
        "{speaker}/{take}.wav",
        "{speaker}_NO_0{take}.wav",
        "{speaker}_nohash_{take}.wav",
        "{speaker}_{take}.wav",
        "{speaker}-{take}.wav",
        "{speaker}_take{take}.wav",
        "{word}_{speaker}_{take}.wav",
        "{word}_{speaker}_nohash_{take}.wav",
        "{speaker}_{word}_{take}.wav",
    ],
)
@pytest.mark.parametrize("speakers", [("anna", "no\u00e9"), ("00000002", "20240101"), ("ann_lee", "speaker_2")])
def test_speakers_come_from_subfolders_or_names(make, pattern, speakers):
    clips = [(word, speaker, take) for word in ("light_on", "no") for speaker in speakers for take in (1, 2)]
    root = make(*(f"{w}/" + pattern.format(word=w, speaker=s, take=t) for w, s, t in clips))
    corpus = read_corpus(root, "train")
    assert list(zip(corpus.words, corpus.speakers, strict=True)) == [clip[:2] for clip in clips]


@pytest.mark.parametrize(
    "pattern",
    [
        "{take}.wav",
        "take_{take}.wav",
        "take_{take}_1.wav",
        "{word}_{take}.wav",
        "{word}{take}.wav",
        "{word}{word}_{take}.wav",
        "{word}{take}x_1.wav",
        "rec_2024010{take}_1200.wav",
        "2024010{take}_120000.wav",
        "Aufnahme 2024-01-0{take} 12-00-00.wav",
        "Recording ({take}).wav",
        "New Recording {take}.wav",
    ],
)
def test_names_that_tell_of_no_person_give_no_speakers(make, pattern):
    root = make(*(f"{word}/" + pattern.format(word=word, take=take) for word in ("yes", "no") for take in (1, 2, 3)))
    assert read_corpus(root, "train").speakers is None


def test_speakers_that_differ_in_case_are_one_person(make):
    assert read_corpus(make("no/Anna/1.wav", "yes/anna/1.wav"), "train").speakers == ["Anna", "Anna"]


def test_flat_names(make):
    root = make("0_george_10.wav", "light on_anna_1.WAV", "bed_bed06fac_nohash_0.flac", "_noise/fan.wav", "docs/a.md")
    corpus = read_corpus(root, "train")
    assert corpus.words == ["0", "bed", "light on"]
    assert corpus.speakers == ["george", "bed06fac", "anna"]
    assert names(corpus.noise) == ["fan.wav"]


def test_each_part_takes_its_own_and_training_takes_what_is_beside_them(make):
    parts = ["Train/yes/a.wav", "Train/_noise/b.wav", "TEST/yes/c.wav", "TEST/_unknown_/d.wav", "dev/yes/e.wav"]
    root = make(*parts, "_unknown/cat/f.wav", "_background_noise_/g.wav", "docs/index.md")
    train, test = read_split(root)
    assert (train, test) == (read_corpus(root, "train"), read_corpus(root, "test"))
    assert (names(train.files), names(train.unknown), names(train.noise)) == (["a.wav"], ["f.wav"], ["b.wav", "g.wav"])
    assert (names(test.files), names(test.unknown), test.noise) == (["c.wav"], ["d.wav"], [])


@pytest.mark.parametrize(("present", "absent"), [("train", "test"), ("test", "train")])
@pytest.mark.parametrize("clip", ["{}/1.wav", "{}_anna_1.wav"])
def test_a_lone_part_is_not_a_word(make, present, absent, clip):
    root = make(*(f"{present}/{clip.format(word)}" for word in ("no", "yes")))
    assert read_corpus(root, present).words == ["no", "yes"]
    with pytest.raises(CorpusError, match=f"no {absent}/"):
        read_corpus(root, absent)


def test_a_lone_training_part_is_split(make):
    train, test = read_split(make("train/yes/1.wav", "train/yes/2.wav"))
    assert sorted(names(train.items + test.items)) == ["1.wav", "2.wav"]


def test_train_and_test_can_be_words(make):
    root = make("bus/1.wav", "train/train_anna_1.wav", "test/1.wav", "dev/1.wav")
    assert read_corpus(root, "train").words == ["bus", "dev", "test", "train"]


@pytest.mark.parametrize("clips", [["hey/anna_1.wav", "hey/bo_1.wav"], ["hey/anna/1.wav", "hey/bo/1.wav", "_noise/"]])
def test_a_corpus_of_one_word(make, clips):
    assert read_corpus(make(*clips), "train").words == ["hey", "hey"]


def test_the_original_of_a_converted_recording_may_stay(make):
    assert names(read_corpus(make("yes/1.m4a", "yes/1.wav", "yes/2.WEBM"), "train").files) == ["1.wav", "2.WEBM"]


def test_spaces_that_cannot_be_seen_make_no_new_word(make):
    root = make("light on/1.wav", "light  on/2.wav", "light\u00a0on\u200b/3.wav", "\u200dlight on/4.wav")
    assert read_corpus(root, "train").words == ["light on"] * 4


def test_a_joiner_that_is_part_of_the_spelling_stays(make):
    word = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    assert read_corpus(make(f"{word}/1.wav"), "train").words == [word]
    with pytest.raises(CorpusError, match="joiner"):
        read_corpus(make(word.replace("\u200c", "") + "/1.wav"), "train")


@pytest.mark.parametrize(
    ("clips", "told"),
    [
        ([], ["no recordings", "folder per word"]),
        (["_noise/a.wav"], ["no recordings"]),
        (["light_on_a_1.wav", "yes_1.wav", "no_a_1.wav"], ["light_on_a_1.wav", "yes_1.wav", "two underscores"]),
        (["anna_NO_01.wav"], ["anna_NO_01.wav", "folder above"]),
        (["rec_20240101_1200.wav"], ["rec_20240101_1200.wav"]),
        (["1.wav", "labels.csv"], ["labels.csv lists the recordings"]),
        (["clips/1.wav", "labels.csv"], ["labels.csv", "Give the table"]),
        (["Yes_a_1.wav", "yes_a_2.wav"], ["'Yes' and 'yes'", "only in case"]),
        (["train/Yes/1.wav", "test/yes/1.wav"], ["'Yes' and 'yes'"]),
        (["yes/1.wav", "no/", "stop/.DS_Store"], ["no\n", "stop\n", "hold no recordings"]),
        (["yes/1.wav", "stray.wav"], ["stray.wav", "beside the word folders"]),
        (["yes/1.wav", "_unkown/1.wav"], ["_unkown", "underscore"]),
        (["train/yes/1.wav", "test/yes/1.wav", "stray.wav"], ["stray.wav", "in no part"]),
        (["train/yes/1.wav", "noise/1.wav"], ["part of the corpus or a word", "_noise/"]),
        (["train/no_a_1.wav", "train/yes_a_1.wav", "noise/1.wav"], ["part of the corpus or a word"]),
        (["train/yes/1.wav", "training/yes/1.wav"], ["Merge"]),
        (["unzipped/yes/1.wav", "unzipped/no/1.wav"], ["unzipped could be the corpus itself"]),
        (["recordings/0_jo_1.wav", "recordings/1_jo_1.wav"], ["recordings could be the corpus itself"]),
        (["a/train/yes/1.wav", "b/train/yes/1.wav"], ["deeper than"]),
        (["yes/1.wav", "no/1.wav"], ["only one example"]),
        (["yes_anna_1.wav", "yes_anna_2.wav", "no_bo_1.wav"], ["only ones with some word"]),
        pytest.param(["caf\udce9/1.wav"], ["not valid Unicode"], marks=linux_only),
        pytest.param([" /1.wav"], ["blank"], marks=linux_only),
    ],
)
def test_a_doubtful_corpus_is_refused_with_its_cause(make, clips, told):
    with pytest.raises(CorpusError) as error:
        read_split(make(*clips))
    assert [text for text in told if text not in str(error.value)] == []


def test_a_path_that_is_no_corpus(make):
    root = make("yes.wav")
    with pytest.raises(CorpusError, match="does not exist"):
        read_corpus(root / "absent", "train")
    with pytest.raises(CorpusError, match="single recording"):
        read_corpus(root / "yes.wav", "train")


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    def forbid(path):
        raise PermissionError(13, "Permission denied", "locked")

    with monkeypatch.context() as patch, pytest.raises(FileError, match="locked: Permission denied"):
        patch.setattr(os, "scandir", forbid)
        read_corpus(tmp_path, "train")


@linux_only
def test_links_are_followed_but_not_in_circles(make):
    root = make("corpus/yes/1.wav", "elsewhere/1.wav") / "corpus"
    (root / "no").symlink_to("../elsewhere")
    (root / "yes/up").symlink_to("..")
    assert read_corpus(root, "train").words == ["no", "yes"]


def test_subset_keeps_labels_with_their_files(make):
    corpus = read_corpus(make("a_x_1.wav", "b_y_1.wav", "c_z_1.wav", "_noise/n.wav"), "train")
    subset = corpus.subset(np.array([2, 0]))
    assert (names(subset.files), subset.words, subset.speakers) == (["c_z_1.wav", "a_x_1.wav"], ["c", "a"], ["z", "x"])
    assert subset.noise == corpus.noise


def test_a_split_shares_no_speaker_and_keeps_every_word_in_training(make):
    root = make(*(f"{word}_s{speaker}_1.wav" for word in "abc" for speaker in range(8)), "z_s0_1.wav", "_noise/n.wav")
    held_out = set()
    for seed in range(20):
        train, test = read_split(root, seed)
        assert (train, test) == read_split(root, seed)
        assert not set(train.groups) & set(test.groups)
        assert set(train.labels) == set("abcz")
        assert (len(train.items), len(test.items), len(train.noise)) == (19, 6, 1)
        held_out.add(frozenset(test.groups))
    assert len(held_out) > 5


def test_a_split_keeps_the_main_speaker_in_training(make):
    root = make(*(f"yes_anna_{take}.wav" for take in range(9)), "yes_bo_1.wav")
    assert {read_split(root, seed)[1].groups[0] for seed in range(10)} == {"bo"}


@pytest.mark.parametrize("prefix", ["", "anna_"])
def test_a_split_without_several_speakers_takes_a_quarter_of_each_word(make, prefix):
    takes = {"a": 8, "b": 2, "c": 1}
    train, test = read_split(make(*(f"{word}/{prefix}{take}.wav" for word in takes for take in range(takes[word]))))
    assert (Counter(train.labels), Counter(test.labels)) == ({"a": 6, "b": 1, "c": 1}, {"a": 2, "b": 1})
    assert not set(train.items) & set(test.items)


def test_the_packaged_corpus_is_small_readable_and_marked_synthetic():
    train, test = read_split(synthetic_corpus_path())
    assert train.synthetic and test.synthetic and test.subset([0]).synthetic
    assert len(set(train.words)) == len(set(test.words)) == 14
    assert (len(set(train.speakers)), len(set(test.speakers) - set(train.speakers))) == (20, 8)
    assert sum(file.stat().st_size for file in train.files + test.files) < 1_800_000
    for file in test.files:
        samples, rate = soundfile.read(file)
        assert rate == 16_000
        for margin in (samples[:800], samples[-800:]):
            assert 0 < margin.std() < 0.02 * samples.std()


@pytest.mark.parametrize(
    ("name", "part", "clips", "words", "speakers"),
    [
        ("arabic14", "train", 1260, 14, 18),
        ("arabic14", "test", 840, 14, 6),
        ("arabic26", "train", 1404, 26, 18),
        ("english10", "train", 1906, 10, 146),
        ("english10", "test", 965, 10, 51),
        ("english-other-words", "test", 100, 25, 38),
        ("fsdd", "train", 3000, 10, 6),
    ],
)
def test_public_corpora(data, name, part, clips, words, speakers):
    corpus = read_corpus(data / name, part)
    assert (len(corpus.files), len(set(corpus.words)), len(set(corpus.speakers))) == (clips, words, speakers)

"""Corpora of sentences: their words, and telling them from phrases."""

import itertools
import random

import pytest

import tchmm
from tchmm.sentence_texts import plainly_sentences, sentences_of
from tchmm.sentence_words import read_transcripts

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
PAIRS = [" ".join(pair) for pair in itertools.product(DIGITS[:5], DIGITS[4:])]


def table(folder, texts):
    for number in range(len(texts)):
        (folder / f"{number}.wav").touch()
    rows = [f'{number}.wav,"{text}"' for number, text in enumerate(texts)]
    (folder / "all.csv").write_text("\n".join(["file,text", *rows]), encoding="utf-8")
    return folder / "all.csv"


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (["Move left.", "MOVE, RIGHT!", "left,right… “stop”"], ["move left", "move right", "left right stop"]),
        (["Call Anna", "Anna: 'call me'", "CALL ANNA"], ["call Anna", "Anna call me", "call Anna"]),
        (["Don’t re-do 3.5", "don't + #1 1,000 dogs'"], ["don't re-do 3.5", "don't + #1 1,000 dogs'"]),
        (["¿Sí o no?", "« Oui ! » — sí"], ["sí o no", "oui sí"]),
        (["İki ışık", "Işık iki", "IŞIK İKİ", "Ilık"], ["iki ışık", "ışık iki", "ışık iki", "ılık"]),
        (["ΔΥΟ ΦΩΣ", "Δύο φως;", "ποτέ πότε"], ["δύο φως", "δύο φως", "ποτέ πότε"]),
        (["die Straße", "DIE STRASSE", "die Maße Masse"], ["die Straße", "die Straße", "die Maße Masse"]),
        (["نعم، لا؟", "左、右。", "हाँ नहीं।", "?"], ["نعم لا", "左 右", "हाँ नहीं", "?"]),
    ],
)
def test_a_word_is_spelled_one_way(written, plain):
    assert [" ".join(words) for words in read_transcripts(written)] == plain


def test_a_models_spelling_stands():
    assert read_transcripts(["Go ok.", "LIGHT go"], ["OK", "Light on"]) == [("go", "OK"), ("Light", "go")]


@pytest.mark.parametrize(
    "text", ["go [noise] left", "<s> go </s>", "go (an4-12)", "five - two", "**go** on", "ΠΟΤΕ ποτέ πότε"]
)
def test_what_could_be_read_two_ways_is_refused(text):
    with pytest.raises(tchmm.CorpusError, match="could be"):
        read_transcripts([text])


def test_sentences_are_told_from_phrases():
    for seed, n_words in itertools.product(range(10), (6, 10)):
        rng = random.Random(seed)
        assert plainly_sentences([" ".join(rng.choices(DIGITS[:n_words], k=2)) for _ in range(30)])
    assert plainly_sentences(PAIRS + DIGITS * 100)
    assert plainly_sentences([" ".join(f"w{i}x{j}" for j in range(8)) for i in range(20)])
    phrases = [" ".join(words) for words in itertools.product(["on", "off"], DIGITS, DIGITS)]
    for texts in (phrases * 3, phrases * 2 + PAIRS[:9], PAIRS[:10], [f"a{i} b{i}" for i in range(99)], DIGITS):
        assert not plainly_sentences(texts)
    assert not plainly_sentences(PAIRS, known=PAIRS)
    assert sentences_of(DIGITS, PAIRS[:2])
    assert not sentences_of(DIGITS, DIGITS + PAIRS[:1])
    assert not sentences_of(["yes", "no"], PAIRS)


def test_sentences_are_not_read_as_phrases_in_silence(tmp_path):
    path = table(tmp_path, [f"{text.capitalize()}." for text in PAIRS] + ["Six", "_noise"])
    with pytest.raises(tchmm.CorpusError, match=r"--sentences.*sentences=True.*--phrases"):
        tchmm.read_corpus(path, "train")
    with pytest.raises(tchmm.CorpusError, match="compare tests isolated words"):
        tchmm.compare(path)
    with pytest.raises(tchmm.CorpusError, match="compare tests isolated words"):
        tchmm.compare(["a.wav", "b.wav"], [["go", "on"], ["stop"]])
    assert "Zero four." in tchmm.read_corpus(path, "train", sentences=False).words
    corpus = tchmm.read_corpus(path, "train", sentences=True)
    assert (corpus.words, len(corpus.noise)) == (sorted(map(str.split, [*PAIRS, "six"])), 1)
    assert [int(file.stem) for file in corpus.files[:2]] == [PAIRS.index("four eight"), PAIRS.index("four five")]


def test_labels_have_the_same_guard(tmp_path):
    (tmp_path / "talk.wav").touch()
    (tmp_path / "talk.txt").write_text("".join(f"{i}.0\t{i}.9\t{text}\n" for i, text in enumerate(PAIRS)))
    with pytest.raises(tchmm.CorpusError, match="--sentences"):
        tchmm.read_corpus(tmp_path, "train")
    assert tchmm.read_corpus(tmp_path, "train", sentences=True).words == sorted(map(str.split, PAIRS))


def test_sentences_without_spaces_are_refused(tmp_path):
    path = table(tmp_path, [f"向{side}走{count}步。" for side in "左右前后" for count in "一二三四五"])
    with pytest.raises(tchmm.CorpusError, match="--sentences"):
        tchmm.read_corpus(path, "train")
    with pytest.raises(tchmm.CorpusError, match="no spaces between their words"):
        tchmm.read_corpus(path, "train", sentences=True)


def test_an4(data):
    if not (data / "an4").is_dir():
        pytest.skip("needs AN4 in TCHMM_DATA")
    with pytest.raises(tchmm.CorpusError, match=r"train\.csv lists the recordings, give that file"):
        tchmm.read_corpus(data / "an4", "train", sentences=True)
    with pytest.raises(tchmm.CorpusError, match="--sentences"):
        tchmm.read_corpus(data / "an4/train.csv", "train")
    sentences = tchmm.read_corpus(data / "an4/train.csv", "train", sentences=True).words
    assert (len(sentences), len(set().union(*sentences))) == (948, 99)

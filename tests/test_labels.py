import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
from praatio import textgrid
from voices import RATE, command, hiss, in_a_row, synthetic

import tchmm
from tchmm.audio.reading import read_noise
from tchmm.corpus.labels import Label
from tchmm.experiments.spotting import score_words

LABELS = [(0.5, 1.25, "light on"), (2.0, 2.5, "não"), (3.0, 4.0, "_noise")]
AUDACITY = "".join(f"{start:.6f}\t{end:.6f}\t{word}\n" for start, end, word in LABELS)


def write_grid(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid(0, 60)
    for name, labels in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, labels, 0, 60))
    grid.save(str(path), form, includeBlankSpaces=True)


def read_back(path):
    corpus = tchmm.read_corpus(path, "train")
    clips = zip(corpus.files + corpus.noise, corpus.words + ["_noise"] * len(corpus.noise), strict=True)
    return [(clip.start, clip.end, word) for clip, word in clips]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "talk.wav").touch()
    return tmp_path


@pytest.mark.parametrize(
    "content",
    [
        AUDACITY.encode(),
        AUDACITY.replace("\n", "\r\n").encode("utf-16"),
        AUDACITY.replace(".", ",").replace("\n", "\r").encode("cp1252"),
        AUDACITY.replace("\n", "\n\\\t100.0\t4000.0\n").encode("utf-8-sig"),
        f"Session 2\n\nstart\tend\tlabel\n{AUDACITY}\t\t\n{AUDACITY}".encode(),
        AUDACITY.replace("\t", "  ").encode(),
        AUDACITY.replace("\t", ",").encode(),
        AUDACITY.replace("\t", ", ").encode(),
        AUDACITY.replace("\t", ";").replace("light on", '"light on"').encode(),
    ],
    ids=["plain", "utf-16", "decimal commas", "frequencies", "title", "spaces", "commas", "spaced commas", "quotes"],
)
def test_audacity_labels_as_people_save_them(folder, content):
    (folder / "Talk.TXT").write_bytes(content)
    assert [read_back(folder / name) for name in (".", "talk.wav", "Talk.TXT")] == [LABELS] * 3


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_textgrid_gives_its_words_tier(folder, form, encoding):
    file = folder / "talk.TextGrid"
    write_grid(file, {"phones": [(0.5, 0.6, "l")], "Words": LABELS}, form)
    file.write_text(file.read_text("utf-8").strip(), encoding, newline="\r\n")
    assert read_back(folder) == LABELS
    file.write_text(file.read_text(encoding).partition('"não"')[0] + '"não"\n', encoding)
    with pytest.raises(tchmm.CorpusError, match="damaged"):
        read_back(folder)


def test_tiers_may_name_speakers_but_not_leave_a_doubt(folder):
    write_grid(folder / "talk.TextGrid", {"anna - words": LABELS[:1], "ben - words": LABELS[1:]})
    assert tchmm.read_corpus(folder, "train").speakers == ["anna", "ben"]
    write_grid(folder / "talk.TextGrid", {"Mary": LABELS, "John": []})
    assert read_back(folder) == LABELS
    write_grid(folder / "talk.TextGrid", {"Mary": LABELS, "John": LABELS})
    with pytest.raises(tchmm.CorpusError, match="'Mary' or 'John'"):
        read_back(folder)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"talk.txt": AUDACITY + "5\tlate\tyes"}, "line 4 is not"),
        ({"talk.txt": "0.1\tyes\n" + AUDACITY}, "line 1 is not"),
        ({"talk.txt": "n/a\t0.4\tyes\n" + AUDACITY}, "line 1 is not"),
        ({"talk.txt": AUDACITY + "5\t6\t"}, "line 4 has no word"),
        ({"talk.txt": "2\t1\tyes"}, "ends before it starts"),
        ({"talk.txt": "1\t1\tyes"}, "marks a point"),
        ({"talk.txt": "1\t2\tyes\n1\t2\tno"}, "the same stretch"),
        ({"talk.txt": AUDACITY, "other.wav": ""}, "other.wav"),
        ({"talk.txt": AUDACITY, "talk.TextGrid": "x"}, "could be in"),
        ({"talk.TextGrid": "ooBinaryFile"}, "Save as text file"),
    ],
)
def test_labels_that_cannot_serve_are_named(folder, files, message):
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    with pytest.raises(tchmm.CorpusError, match=message):
        read_back(folder)


def test_a_transcript_is_no_label_and_a_labelled_folder_is_no_word(tmp_path):
    (tmp_path / "anna").mkdir()
    for name in ("anna/a.wav", "yes_ben_1.wav"):
        (tmp_path / name).touch()
        (tmp_path / name).with_suffix(".txt").write_text("yes")
    (tmp_path / "anna/a.wav").rename(tmp_path / "no_ben_1.wav")
    assert tchmm.read_corpus(tmp_path, "train").words == ["no", "yes"]
    for file in tmp_path.glob("*.wav"):
        file.replace(tmp_path / "anna/a.wav")
    (tmp_path / "anna/a.txt").write_text(AUDACITY, "utf-8")
    with pytest.raises(tchmm.CorpusError, match="from the labels in"):
        tchmm.read_corpus(tmp_path, "train")


def test_a_label_of_noise_may_be_longer_than_a_clip(tmp_path):
    soundfile.write(tmp_path / "talk.wav", hiss(50, 0.1), 1000)  # 800 s at this rate
    (tmp_path / "talk.txt").write_text("0\t1\tyes\n2\t132\t_noise\n140\t790\t_noise")
    noises = tchmm.read_corpus(tmp_path, "train").noise
    assert [len(read_noise(noise, None, 1000)) for noise in noises] == [130_000, 600_000]


def test_each_label_and_each_found_word_counts_once():
    said = [Label((1, 2), "yes"), Label((2, 3), "No"), Label((5, 5), "yes"), Label((7, 8), "no"), Label((9, 10), "no")]
    heard = [(1.2, 2.1, "no"), (4.6, 4.9, "yes"), (5.1, 5.5, "yes"), (7, 8, "yes"), (12, 13, "no")]
    found = [SimpleNamespace(start=start, end=end, word=word, confidence=1) for start, end, word in heard]
    assert [record["outcome"] for record in score_words(found, said)] == [
        *("miss", "hit", "hit", "false", "wrong", "miss", "false")
    ]


def test_labels_train_a_model(tmp_path):
    clips, words, _ = synthetic("train", ("no", "seven"))
    samples, spans = in_a_row(clips)
    soundfile.write(tmp_path / "session.flac", samples, RATE)
    write_grid(
        tmp_path / "session.TextGrid", {"a": [(*span, word) for span, word in zip(spans.tolist(), words, strict=True)]}
    )
    corpus = tchmm.read_corpus(tmp_path, "train")
    recognizer = tchmm.train(corpus.files, corpus.words, preset="paper")
    clips, words, _ = synthetic("test", ("no", "seven"))
    assert [recognizer.recognize(clip, RATE).ranking[0][0] for clip in clips] == words


def test_spot_scores_several_recordings(model_file, tmp_path):
    clips, words = (column[::8] for column in synthetic("test")[:2])
    samples, spans = in_a_row(clips)
    for name in ("a.wav", "b.wav"):
        soundfile.write(tmp_path / name, samples, RATE)
    write_grid(
        tmp_path / "a.TextGrid", {"a": [(*span, word) for span, word in zip(spans.tolist(), words, strict=True)]}
    )
    labels = zip([*spans[:3], (20, 21)], ["FIVE", "stop", "maybe", "no"], strict=True)
    (tmp_path / "b.txt").write_text("".join(f"{start}\t{end}\t{word}\n" for (start, end), word in labels))
    done = command("spot", model_file, "a.wav", "b.wav", "--score", cwd=tmp_path)
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[-3:]] == [
        "a.wav 4 4 0 0 0",
        "b.wav 3 1 1 1 2",
        "all 7 5 1 1 2",
    ]
    assert "maybe" in done.stderr
    done = command("spot", model_file, "a.wav", "missing.wav", "b.wav", "--json", cwd=tmp_path)
    found = [(record["file"], record["word"]) for record in map(json.loads, done.stdout.splitlines())]
    assert (done.returncode, found) == (1, [(name, word) for name in ("a.wav", "b.wav") for word in words])


def test_a_recording_without_words_or_labels_has_its_row_of_scores(tmp_path):
    for name, labels in (("a", "0.1\t0.5\tno"), ("b", "")):
        soundfile.write(tmp_path / f"{name}.wav", hiss(1), RATE)
        (tmp_path / f"{name}.txt").write_text(labels)
    model = Path(__file__).parent / "released" / "version-2-robust.tchmm"
    lines = command("spot", model, "a.wav", "b.wav", "--score", cwd=tmp_path).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[-3:]] == ["a.wav 1 0 1 0 0", "b.wav 0 0 0 0 0", "all 1 0 1 0 0"]

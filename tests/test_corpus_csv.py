"""Corpora listed in a CSV file, as spreadsheets and people write them."""

import pickle

import numpy as np
import pytest
import soundfile

from tchmm.audio import excerpts
from tchmm.audio.reading import read_clip
from tchmm.cli.output import write_csv
from tchmm.corpus.reading import read_corpus
from tchmm.errors import CorpusError, InputError

PLAIN = "file,word,speaker\nclips/a.wav,yes,anna\nclips/b.wav,s\u00ed,bo\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.wav", "b.wav", "c.m4a", "\u00e9.wav"):
        (tmp_path / "clips" / name).touch()

    def read(content):
        (tmp_path / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(tmp_path / "list.csv", "train")

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\n,,,,\n\n"),
        PLAIN.replace("/", "\\"),
        PLAIN.replace("\u00ed", "i\u0301"),
        PLAIN.replace("file,word,speaker", "File Name,LABEL,speaker_id"),
        PLAIN.replace("file,word,speaker\n", ""),
        PLAIN.replace("file,word,speaker", "My words,,"),
        PLAIN + PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.replace("yes", "y\u200bes\ufeff"),
        *(PLAIN.encode(encoding) for encoding in ("cp1252", "utf-16", "utf-32")),
        ("\ufeff" + PLAIN.replace(",", "\t").replace("\n", "\r\n")).encode("utf-16-be"),
        "file,word,speaker,set,duration\nclips/a.wav,yes,anna,A,1.5\nclips/b.wav,s\u00ed,bo,B,2",
        "Recorded in May, at home\n\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
        ',Speaker,text,Word,Path\n1,anna,"two\nlines, here",yes,./clips/a.wav\n2,"bo",,"s\u00ed",clips/b.wav',
    ],
)
def test_every_spelling_of_a_table_gives_the_same_corpus(read, tmp_path, text):
    corpus = read(text)
    assert corpus.files == [tmp_path / "clips/b.wav", tmp_path / "clips/a.wav"]
    assert (corpus.words, corpus.speakers) == (["s\u00ed", "yes"], ["bo", "anna"])


@pytest.mark.parametrize(
    "text", ["file,word\nclips/a.wav,yes", "clips/a.wav;yes", "file,word,speaker\nclips/a.wav,yes,"]
)
def test_speakers_are_optional(read, text):
    corpus = read(text)
    assert (corpus.words, corpus.speakers) == (["yes"], None)


def test_accents_in_a_path_may_be_composed_either_way(read):
    assert read("clips/e\u0301.wav,yes").files[0].is_file()


def test_rows_can_give_noise_and_speech_to_ignore(read):
    corpus = read("clips/a.wav,yes,anna\nclips/b.wav,_unknown\nclips/\u00e9.wav,_noise")
    assert (corpus.speakers, corpus.unknown[0].name, corpus.noise[0].name) == (["anna"], "b.wav", "\u00e9.wav")


@pytest.mark.parametrize("word", ["=1+1", "007", "NA", "-1", "@home", "'em", "'=x", "''+", 'say "a, b"; c', "word"])
def test_a_word_stays_the_same_text_out_and_in(read, tmp_path, word):
    with (tmp_path / "out.csv").open("w", encoding="utf-8") as stream:
        write_csv([{"file": "clips/a.wav", "word": word}], stream, ["file", "word"])
    assert read_corpus(tmp_path / "out.csv", "train").words == [word]


def test_an_unguarded_formula_is_text(read):
    assert read("clips/a.wav,=1+1").words == ["=1+1"]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", ["not a table"]),
        ("file,word\n", ["no recordings"]),
        (PLAIN.replace("s\u00ed", "\u0434\u0430").encode("cp1251"), ["CSV UTF-8"]),
        (PLAIN.replace("s\u00ed", "\u306f\u3044").encode("shift_jis"), ["CSV UTF-8"]),
        (PLAIN.encode() + b"\xe9", ["CSV UTF-8"]),
        ("file,word,start,end\nclips/a.wav,yes,2,1\nclips/b.wav,no,soon,3", ["line 2: the end, 1 s", "'soon'"]),
        ("file,word,start_sample,end_sample\nclips/a.wav,yes,0,800", ["does not count seconds"]),
        ("file,word,Start (min),End (min)\nclips/a.wav,yes,1,2", ["does not count seconds"]),
        ('file,word,start_ms,end_ms\nclips/a.wav,yes,"1,500","2,250"', ["line 2", "'1,500'", "thousands"]),
        (PLAIN.replace("yes", "\u200b"), ["line 2 has no word"]),
        ("file,word,split\nclips/a.wav,yes,1\nclips/b.wav,no,", ["line 2: '1'", "line 3", "not train, test"]),
        ("file,word,split\nclips/a.wav,yes,test", ["no row", "'train'"]),
        ("file,word,split\nclips/a.wav,yes,train\nclips/a.wav,yes,test", ["'train' and 'test'"]),
        (PLAIN + "x.wav,no,bo\nC:\\y.wav,no,bo", ["line 4: x.wav", "line 5: C:\\y.wav", "do not exist"]),
        (PLAIN + "x" * 300 + ".wav,no,bo\nx\0.wav,no,bo", ["line 4", "line 5", "do not exist"]),
        (PLAIN + "clips/../clips/a.wav,no,anna", ["line 4", "'yes' and 'no'"]),
        (PLAIN + "clips/a.wav,yes,bo", ["line 4", "'anna' and 'bo'"]),
        (PLAIN.replace("s\u00ed", "YES"), ["only in case"]),
        (PLAIN.replace("s\u00ed", "yes."), ["a full stop"]),
        (PLAIN.replace("s\u00ed", "\uff59\uff45\uff53"), ["letter width"]),
        (PLAIN.replace("yes", "yes\0"), ["control characters"]),
        (PLAIN.replace("anna", ""), ["line 2", "no speaker"]),
        (PLAIN.replace("yes", "") + ",no,bo", ["line 2 has no word", "line 4 has no file"]),
        (PLAIN.replace("yes", "yes, please"), ["line 2 has 4 cells", "double quotes"]),
        (PLAIN.replace("anna", '"anna'), ["line 2", "quotation mark"]),
        (PLAIN.replace("yes", '"yes\nno"'), ["line 2", "line break"]),
        (PLAIN.replace("file,word,speaker", "Datei,Sprecher,Wort"), ["Sprecher", "file,word,speaker"]),
        (PLAIN.replace("word,speaker", "label,text"), ["'label' or 'text'"]),
        ("yes,clips/a.wav", ["line 1", "file,word,speaker"]),
        ("clips/a.wav\nclips/b.wav,no", ["line 1", "no word"]),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(read, content, told):
    with pytest.raises(CorpusError) as error:
        read(content)
    assert [text for text in told if text not in str(error.value)] == []


def test_a_folder_is_not_read_past_a_table_with_other_words(read, tmp_path):
    read(PLAIN)
    with pytest.raises(CorpusError, match="Give the table itself"):
        read_corpus(tmp_path, "train")


@pytest.mark.parametrize("word", ["arrêt", "não", "på", "señor", "é", "don’t", "più", "ääni", "5 €", "¿qué?", "ação"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_short_table_is_not_taken_for_another_code_page(read, word, encoding):
    assert read(f"file,word\nclips/a.wav,{word}".encode(encoding)).words == [word]


def test_a_split_column_divides_the_corpus(read, tmp_path):
    rows = ["a.wav,yes,Train", "b.wav,no,TEST", "c.m4a,no,dev", "\u00e9.wav,_noise,"]
    train = read("file,word,split\n" + "\n".join(f"clips/{row}" for row in rows))
    test = read_corpus(tmp_path / "list.csv", "test")
    assert (train.words, len(train.noise), test.words, test.noise) == (["yes"], 1, ["no"], [])


RAMP = np.linspace(-1, 1, 70 * 8000, dtype=np.float32)  # longer than the blocks that are read


@pytest.mark.parametrize(
    ("headings", "cells", "start", "end"),
    [
        ("start,end", "1.5,2.25", 1.5, 2.25),
        ("Start (s),End time", '"1,5","2,25"', 1.5, 2.25),
        ("start_ms,end_ms", "1500,2250", 1.5, 2.25),
        ("onset,offset", "0:32.5,00:01:06", 32.5, 66),
        ("Start (mm:ss),End [hh:mm:ss]", "0:32.5,00:01:06", 32.5, 66),
        ("tmin,finish", "1.5,2.25", 1.5, 2.25),
        ("offset,duration", "1.5,0.75", 1.5, 2.25),
        ("start,end", ",2", 0, 2),
        ("start,end", "69,", 69, 70),
        ("start,end", "69,70.04", 69, 70),
        ("start,end", ",", 0, 70),
    ],
)
def test_times_give_that_stretch_of_the_recording(read, tmp_path, headings, cells, start, end):
    soundfile.write(tmp_path / "long.wav", RAMP, 8000, "FLOAT")
    (clip,) = read(f"file,word,{headings}\nlong.wav,yes,{cells}").files
    for copy in (clip, clip, pickle.loads(pickle.dumps(clip))):
        assert np.array_equal(read_clip(copy).samples, RAMP[int(start * 8000) : int(end * 8000)])


def test_a_recording_is_decoded_once_for_all_its_rows(read, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.flac", RAMP, 8000)
    corpus = read("file,word,start,end\n" + "".join(f"long.flac,w{9 - i},{i},{i + 1}\n" for i in range(9)))
    opened, calls = excerpts.opened, []
    monkeypatch.setattr(excerpts, "opened", lambda *place: calls.append(place) or opened(*place))
    assert [read_clip(clip).samples[0] for clip in corpus.files] == pytest.approx(RAMP[64000::-8000], abs=1e-4)
    assert len(calls) == 1


@pytest.mark.parametrize("cells", ["69,71", "1500,2250"])
def test_times_past_the_end_are_refused(read, tmp_path, cells):
    soundfile.write(tmp_path / "long.wav", RAMP, 8000)
    with pytest.raises(InputError, match=r"long\.wav from .* past the recording's end at 70\.00 s"):
        read_clip(read(f"file,word,start,end\nlong.wav,yes,{cells}").files[0])

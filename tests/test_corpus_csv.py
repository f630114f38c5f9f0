"""Corpora listed in a CSV file, as spreadsheets and people write them."""

import pytest

from tchmm.cli.output import write_csv
from tchmm.errors import CorpusError
from tchmm.experiments.corpus import read_corpus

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
        (PLAIN.encode("cp1252"), ["CSV UTF-8"]),
        (PLAIN.encode("utf-16"), ["CSV UTF-8"]),
        (PLAIN + "x.wav,no,bo\nC:\\y.wav,no,bo", ["line 4: x.wav", "line 5: C:\\y.wav", "do not exist"]),
        (PLAIN + "x" * 300 + ".wav,no,bo\nx\0.wav,no,bo", ["line 4", "line 5", "do not exist"]),
        (PLAIN + "clips/../clips/a.wav,no,anna", ["line 4", "'yes' and 'no'"]),
        (PLAIN + "clips/a.wav,yes,bo", ["line 4", "'anna' and 'bo'"]),
        (PLAIN + "clips/c.m4a,no,bo", ["c.m4a", "ffmpeg"]),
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

"""From a written text to tokens, and from their frames to files."""

import html
import json

import numpy as np
import pysubs2
import pytest
from praatio import textgrid

import tchmm

LABELS = "-|ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
AWKWARD = 'Say "<i>no</i>" --> {\\an8} C:\\new &amp;\tgo'


def spelled(text, labels=LABELS):
    return "".join(labels[token] for line in tchmm.Transcript(text, labels).tokens for token in line)


def timeline_of(text, n_spoken=None):
    """Each token of the first lines has a frame of 0.1 s, and a blank follows it."""
    transcript = tchmm.Transcript(text, LABELS)
    labels = [label for line in transcript.tokens[:n_spoken] for token in line for label in (token, 0)]
    return transcript.timed(tchmm.align(20 * np.eye(len(LABELS))[labels], transcript.tokens), 0.1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“Don’t,” she said—'twice'.", "DON'T|SHE|SAID|TWICE|"),
        ("Naïve cafe\u0301, Straße, Œuvre, ﬁn, Łódź", "NAIVE|CAFE|STRASSE|OEUVRE|FIN|LODZ|"),
        ("well-known a|b 1803 🙂 £5 co\u00adop", "WELL|KNOWN|A|B|COOP|"),
        ("Москва", "MOSKVA|"),
    ],
)
def test_characters_that_the_model_lacks(text, expected):
    assert spelled(text) == expected


def test_a_model_keeps_the_characters_that_it_has():
    assert spelled("Été 2", "_ éet2") == "été 2 "
    assert tchmm.Transcript("a-b", {"a": 0, "b": 1, "-": 2}, blank=-1).tokens == [[0, 1]]


def test_pieces_of_words_need_their_tokenizer():
    with pytest.raises(tchmm.InputError, match="tokenizer's function"):
        tchmm.Transcript("the", ["<blk>", "▁the", "t", "h", "e"])
    assert tchmm.Transcript(["a bc", "", "d"], lambda word: [len(word)]).tokens == [[1, 2], [], [1]]


def test_a_tokenizer_itself_and_a_blank_by_its_label_are_refused():
    with pytest.raises(tchmm.InputError, match="get_vocab"):
        tchmm.Transcript("the", lambda word: {"input_ids": [1]})
    with pytest.raises(tchmm.InputError, match="number of a column"):
        tchmm.Transcript("the", LABELS, blank="-")


def test_words_and_lines_in_seconds():
    timeline = timeline_of("— Oh, 12 up!\n\n* * *\nNever said", 1)
    assert [word[:3] for word in timeline.words] == [("— Oh,", 0, 0.3), ("12", 0.3, 0.6), ("up!", 0.6, 0.9)]
    assert [word.confidence for word in timeline.words] == [pytest.approx(1), None, pytest.approx(1)]
    assert [line[:3] for line in timeline.lines] == [("— Oh, 12 up!", 0, 0.9)]
    assert (timeline.missing, timeline.seconds) == ([(1, "* * *"), (2, "Never said")], 1.2)


def test_long_lines_are_cut_at_punctuation_and_lose_nothing():
    timeline = timeline_of("One two three four, five six seven eight nine\nTen").wrapped(30)
    assert [line.text for line in timeline.lines] == ["One two three four,", "five six seven eight nine", "Ten"]
    assert timeline.lines[1][1:3] == (timeline.words[4].start, timeline.words[8].end)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \r\n\r\n"])
def test_a_text_file_however_it_was_saved(tmp_path, encoding, newline):
    lines = ["“Café” au lait", "It’s naïve"]
    (tmp_path / "text.txt").write_bytes((newline.join(lines) + newline).encode(encoding))
    assert tchmm.Transcript.read(tmp_path / "text.txt", LABELS).lines == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot read"), (b"PK\3\4\0\0\x81", "not plain text"), (b"{\\rtf1 a}", "not plain"), (b"", "can spell")],
)
def test_a_file_without_a_text_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(tchmm.TchmmError, match=message):
        tchmm.Transcript.read(tmp_path / "text.txt", LABELS)


def test_subtitles():
    timeline = timeline_of("Oh up\nGo")
    assert (
        timeline.to_text("srt") == "1\n00:00:00,000 --> 00:00:00,900\nOh up\n\n2\n00:00:01,200 --> 00:00:01,500\nGo\n\n"
    )
    assert timeline.to_text("vtt", "words").startswith("WEBVTT\n\n1\n00:00:00.000 --> 00:00:00.300\nOh\n\n2\n")
    assert timeline.to_text("audacity") == "0.000000\t0.900000\tOh up\n1.200000\t1.500000\tGo\n"


def test_text_stays_text_in_every_format(tmp_path):
    timeline, text = timeline_of(AWKWARD), AWKWARD.replace("\t", " ")
    for suffix in ("srt", "vtt", "TextGrid", "json", "txt") * 2:  # each may replace a file of its own kind
        timeline.save(tmp_path / f"a.{suffix}")
    srt, vtt, in_json, labels = ((tmp_path / f"a.{end}").read_text("utf-8") for end in ("srt", "vtt", "json", "txt"))
    assert (srt.count("-->"), vtt.count("-->"), "<" in vtt) == (1, 1, False)
    assert not any(markup in srt for markup in ("<i>", "</i>", "{\\", "\\n", "&amp;"))
    assert srt.splitlines()[2].replace("\u2060", "") == html.unescape(vtt.splitlines()[4]).replace("\u2060", "") == text
    assert len(pysubs2.load(str(tmp_path / "a.srt"))) == 1
    grid = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False)
    assert [tuple(entry) for entry in grid.getTier("words").entries] == [
        (w.start, w.end, w.text) for w in timeline.words
    ]
    assert grid.getTier("lines").entries[0].label == json.loads(in_json)["lines"][0]["text"] == text
    assert labels.split("\t")[2:] == [text + "\n"]


def test_no_file_of_another_kind_is_replaced(tmp_path):
    (tmp_path / "book.txt").write_text("Oh up")
    with pytest.raises(tchmm.FileError, match="Audacity's labels"):
        timeline_of("Oh up").save(tmp_path / "book.txt")
    assert (tmp_path / "book.txt").read_text() == "Oh up"
    with pytest.raises(tchmm.InputError, match=r"one of \.srt"):
        tchmm.Timeline.check_path(tmp_path / "book.doc")


def test_an_alignment_of_another_text_is_refused():
    with pytest.raises(tchmm.InputError, match="align its own"):
        tchmm.Transcript("Oh", LABELS).timed(tchmm.align(np.zeros((5, 29)), [1]), 0.02)

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from tchmm.cli.output import format_table, printable, write_audacity_labels, write_csv, write_json, write_json_lines


def written(write, records, *arguments):
    """What has reached the file, through a strict and buffered UTF-8 stream."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    write(records, stream, *arguments)
    return stream.buffer.getvalue().decode()


def test_a_table_aligns_its_first_column_left_and_the_rest_right():
    assert format_table(["word", "n"], iter([["no", "100"], ["seven", "7"]])) == "word     n\nno     100\nseven    7"


def test_a_table_takes_an_alignment_and_may_be_empty():
    assert format_table(["n", "word"], [["10", "no"]], align="rl") == " n  word\n10  no"
    assert format_table(["n", "word"], []) == "n  word"


@pytest.mark.parametrize(("word", "width"), [("はい", 4), ("e\u0301", 1), ("\u1112\u1161\u11ab", 2), ("か\u3099", 2)])
def test_a_table_measures_terminal_columns(word, width):
    assert format_table(["words", "n"], [[word, "1"]]).splitlines()[1] == word + " " * (7 - width) + "1"


def test_control_characters_are_shown_and_other_text_is_kept():
    assert printable("a\x1b[2J\n\x9b\u202e\udcff") == r"a\x1b[2J\n\x9b\u202e\udcff"
    assert printable("می\u200cروم C:\\é") == "می\u200cروم C:\\é"
    assert format_table(["a", "b"], [["\t", "1"]]) == "a   b\n\\t  1"


@pytest.mark.parametrize("count", [0, 1, 3])
def test_json_is_one_array(count):
    records = [{"n": n} for n in range(count)]
    assert json.loads(written(write_json, iter(records))) == records


def test_json_is_strict_and_keeps_text():
    record = {"word": "네", "file": Path("\udcff.wav"), "n": np.int64(3), "deep": [("a", np.nan), np.float32("-inf")]}
    text = written(write_json_lines, [record])
    assert "네" in text
    assert json.loads(text) == {"word": "네", "file": "\udcff.wav", "n": 3, "deep": [["a", None], None]}


@pytest.mark.parametrize(
    ("write", "arguments"),
    [(write_json, []), (write_json_lines, []), (write_csv, [["word"]]), (write_audacity_labels, [])],
)
def test_each_record_is_out_before_the_next_is_made(write, arguments):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")

    def records():
        yield {"word": "first", "start": 0, "end": 1}
        assert b"first" in stream.buffer.getvalue()
        yield {"word": "second", "start": 1, "end": 2}

    write(records(), stream, *arguments)
    assert b"second" in stream.buffer.getvalue()


def test_csv_has_a_header_without_records():
    assert written(write_csv, [], ["file", "word"]) == "file,word\n"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *[(text, "'" + text) for text in ("=1+1", "+a", "-1", "@a", "\ta", " =a", "'=a")],
        *[(text, text) for text in ("007", "NA", "'em", 'a,"b"', "a\rb", "a\nb", "네")],
        (Path("=a.wav"), "'=a.wav"),
        ("\udcff", r"\udcff"),
        (-5, "-5"),
        (np.float64(-0.15), "-0.15"),
        (None, ""),
        (float("nan"), ""),
    ],
)
def test_csv_guards_formulas_but_not_numbers(value, cell):
    text = written(write_csv, [{"a": value, "left out": 1}], ["a", "absent"])
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["a", "absent"], [cell, ""]]


def test_audacity_labels_have_three_fields_a_line():
    records = [{"start": 0.5, "end": 1.25, "word": "a\tb"}, {"start": 2, "end": 3, "word": None}]
    assert written(write_audacity_labels, records) == "0.500000\t1.250000\ta\\tb\n2.000000\t3.000000\t\n"

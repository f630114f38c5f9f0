"""From JSGF to a graph of words: syntax, size, tags, files and refusals."""

import doctest
import math
import pickle

import numpy as np
import pytest
from grammars import sentences_of

import tchmm
from tchmm import limits
from tchmm.hmm import grammar as grammar_module
from tchmm.hmm.grammar import read_grammar

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
DIGIT = f"<digit> = {' | '.join(DIGITS)};"
WORDS = ["a", "b", "c", "public", "café", "привет", "左", "it's", *DIGITS]
LAMP = ["turn on", "turn off", "light", "the"]


def said(text, vocabulary=WORDS, longest=3):
    found = sentences_of(read_grammar(text, vocabulary).graph, longest)
    return {",".join(vocabulary[word] for word in words): weight for words, weight in found.items()}


def tags(text, sentence, vocabulary=WORDS):
    return " ".join(read_grammar(text, vocabulary).tags([vocabulary.index(word) for word in sentence.split(",")]))


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("#JSGF V1.0 UTF-8 en; grammar x.g; public <s> = <g.t> <x.g.t>; <t> = a;", "a,a"),
        ("/** doc\n* <x> = ; */ public <s> = a // b |\n /* c | */ b;\n# a remark\n", "a,b"),
        ("public <s> = a; public <t> = b; <unused> = nonsense;", "a b"),
        ("public <s> = a <NULL> | b <VOID> | /0/ c;", "a"),
        ("public <s> = <VOID> nonsense | a;", "a"),
        ("PUBLIC<s>=public|A|CAFE\u0301|ПРИВЕТ|左|ｂ|It's;\u200f", "public a café привет 左 b it's"),
        ('public <s> = "a  b" | “b c” | "" c;', "a,b b,c c"),
        ("public <s> = a <t> | c; <t> = b [<s>];", "c a,b a,b,c"),
        ("public <s> = <t> a | c; <t> = [<s>] b;", "c b,a c,b,a"),
    ],
)
def test_syntax(text, sentences):
    assert said(text) == dict.fromkeys(sentences.split(), 0)


def test_weights_are_relative_to_the_likeliest_alternative():
    found = said("public <s> = /8f/ a | / 2e0 / b (/.5/ a | b) | c;")
    assert {words: math.exp(weight) for words, weight in found.items()} == pytest.approx(
        {"a": 1, "b,a": 1 / 8, "b,b": 1 / 4, "c": 1 / 8}
    )


@pytest.mark.parametrize(
    ("body", "n_arcs"),
    [
        ("<digit> <digit> <digit> <digit>", 40),
        ("<digit>+", 20),
        ("<digit> [<s>]", 20),
        ("<digit>*", 10),
        ("a <digit>+ {x} | b <digit>+ {y}", 22),
        ("a b c | a b a | a c", 5),
    ],
)
def test_graphs_are_small(body, n_arcs):
    assert len(read_grammar(f"public <s> = {body}; {DIGIT}", WORDS).graph.words) == n_arcs


def test_a_loop_of_many_tagged_words_is_within_the_limits():
    words = [f"w{i}" for i in range(2000)]
    grammar = read_grammar(f"public <s> = ({' | '.join(f'{word} {{{word}}}' for word in words)})+;", words)
    assert len(grammar.graph.words) == 4000
    assert grammar.tags([1999, 7]) == ("w1999", "w7")


def test_phrases():
    lamp = "public <s> = turn <how> [the] light; <how> = on {1} | off {0};"
    assert set(said(lamp, LAMP)) == {f"turn {how},{the}light" for how in ("on", "off") for the in ("", "the,")}
    assert tags(lamp, "turn off,light", LAMP) == "0"
    assert set(said('public <s> = "Turn on the light";', LAMP)) == {"turn on,the,light"}
    both = ["turn on", "turn", "on"]
    assert set(said("public <s> = turn on;", both)) == {"turn on", "turn,on"}
    assert set(said('public <s> = "turn on";', both)) == {"turn on"}
    either = 'public <s> = "turn on" {whole} | turn on {apart};'
    assert [tags(either, words, both) for words in ("turn on", "turn,on")] == ["whole", "apart"]


@pytest.mark.parametrize(
    ("body", "sentence", "expected"),
    [
        ("(a {1} b {2} {3}) {4}", "a,b", "1 2 3 4"),
        ("a {1} | a {2}", "a", "1"),
        ("/1/ a {1} | /2/ a {2}", "a", "2"),
        ("[a {1}] [a {2}]", "a", "1"),
        ("(a {1})* [a {2}]", "a,a", "1 1"),
        ("[a {1}] [b] {2} c", "c", "2"),
        ("(a {1} <s>) {2} | b <s> {3} | c {4}", "a,b,c", "1 4 3 2"),
        ("<s> {1} a {2} | b {3}", "b,a,a", "3 1 2 1 2"),
        (r'a { {"x": 1\} \\ // ; }', "a", r'{"x": 1} \ // ;'),
    ],
)
def test_tags(body, sentence, expected):
    assert tags(f"public <s> = {body};", sentence) == expected


def test_tags_of_another_sentence():
    with pytest.raises(tchmm.InputError, match="no sentence 'a a'"):
        tags("public <s> = a;", "a,a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <s> = a\n| sevn\n| xyz sevn;", r"'sevn' in lines 2, 3; did you mean 'seven'\?\n  'xyz' in line 3\n"),
        ('public <s> = "a Q";', "'Q' in line 1"),
        ("public <s> = a\r\n\r\npublic <t> = b;", "line 3: syntax error at '='; a ';' may be missing"),
        ("\rpublic <s> = a", "line 2: .* ends inside a rule"),
        ("public <s> = (a | b;", "line 1: .* bracket"),
        ("public <s> = a {x;", "line 1: .* a tag"),
        ("public <s> = a /2/ b;", "a weight such as /2/ stands before an alternative"),
        ("public <s> = a; /* b", "needs its"),
        ("yes | no", "public <name> ="),
        *[(f"public <s> = /{weight}/ a | b;", "a weight is a number") for weight in ("-1", "0,5", "nan", "1e999")],
        ("public <s> = <Digit>;" + DIGIT, "<Digit> is not defined; did you mean '<digit>'"),
        ("grammar g; public <s> = <h.t>; <t> = a;", "<h.t> is not defined"),
        ("public <s> = a;\n<s> = b;", "line 2: .* already defined in line 1"),
        ("public <NULL> = a;", "built in"),
        ("#JSGF V1.0;\nimport <other.*>;", "line 2: imports are not supported"),
        ("public <s> = a <t> | c;\n<t> = <s> b;", "line 2: <s> leads back to itself"),
        ("public <s> = a [<s>] b;", "leads back to itself"),
        ("public <s> = (a <s>)*;", "leads back to itself"),
        *[(text, "no public rule") for text in ("", "<s> = a;", "#JSGF V1.0;")],
        *[(f"public <s> = {body};", "no word can be said") for body in ("<NULL>", "a <VOID>", "a <s>", "<s>", "/0/ a")],
    ],
)
def test_refusals(text, message):
    with pytest.raises(tchmm.GrammarError, match=message):
        read_grammar(text, WORDS)


@pytest.mark.parametrize(("body", "fragment"), [("turn [on]", "turn"), ("turn light", "turn"), ("[turn] on", "on")])
def test_a_part_of_a_phrase_is_refused(body, fragment):
    with pytest.raises(tchmm.GrammarError, match=f"'{fragment}' in line 1, as in 'turn o"):
        read_grammar(f"public <s> = {body};", LAMP)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("public <s> = a;" + " " * limits.GRAMMAR_BYTES, "bytes"),
        ("public <s> = " + "[" * 5000 + "a" + "]" * 5000 + ";", "nests deeper"),
        ("public <0> = a <1>; <60> = a;" + "".join(f"<{i}> = <{i + 1}> <{i + 1}>;" for i in range(1, 60)), "parts"),
        ("public <s> = " + "[<digit>] " * 45 + ";" + DIGIT, "10,350 arcs"),
    ],
    ids=["bytes", "depth", "parts", "arcs"],
)
def test_limits(text, message):
    with pytest.raises(tchmm.LimitError, match=message):
        read_grammar(text, WORDS)


def test_work_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "GRAMMAR_STEPS", 10_000)
    with pytest.raises(tchmm.LimitError, match="10,000 steps"):
        read_grammar("public <s> = " + "[b] " * 200 + ";", WORDS)


def test_a_long_chain_of_rules():
    chain = "".join(f"<{i}> = a <{i + 1}>;" for i in range(2000))
    assert len(read_grammar(f"public {chain} <2000> = b;", WORDS).graph.words) == 2001


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, line_end):
    path = tmp_path / "lr=1;x.gram"
    path.write_bytes(line_end.join(["#JSGF V1.0;", "// drinks", "public <s> = Café;"]).encode(encoding))
    assert said(path) == said(str(path)) == {"café": 0}


def test_a_file_is_compiled_again_only_when_it_changes(tmp_path):
    path = tmp_path / "g.gram"
    path.write_text("public <s> = a;")
    assert read_grammar(path, WORDS) is read_grammar(str(path), tuple(WORDS))
    path.write_text("public <s> = b;")
    assert said(path) == {"b": 0}
    path.write_text("public <s> = ;")
    with pytest.raises(tchmm.GrammarError, match=r"g\.gram, line 1"):
        read_grammar(path, WORDS)


def test_what_is_no_grammar(tmp_path):
    with pytest.raises(tchmm.FileError, match=r"comands\.gram: No such file"):
        read_grammar(str(tmp_path / "comands.gram"), WORDS)
    with pytest.raises(tchmm.InputError, match="not list"):
        read_grammar(["a"], WORDS)


def test_a_grammar_is_immutable_and_survives_pickling():
    grammar = read_grammar("public <s> = a <s> {1} | b;", WORDS)
    copy = pickle.loads(pickle.dumps(grammar))
    assert all(map(np.array_equal, copy.graph, grammar.graph, strict=True)) and copy.tags([0, 1]) == ("1",)
    assert not any(array.flags.writeable for array in (*grammar.graph, *copy.graph))
    with pytest.raises(AttributeError):
        grammar.graph = None


def test_the_docstring():
    assert tuple(doctest.testmod(grammar_module)) == (0, 2)

"""Random grammars against the enumeration of their derivations, and against pocketsphinx."""

import math
from collections import defaultdict
from itertools import product

import pytest
from grammars import keep_best, sentences_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tchmm
from tchmm.hmm.grammar import read_grammar

LONGEST = 4
MOST_TAGS = 5
RULES = ["<r>", "<s>", "<t>"]


def parts(leaves, operators):
    return st.recursive(
        st.sampled_from(leaves),
        lambda inner: st.one_of(
            st.tuples(st.just(" "), inner, inner),
            st.tuples(st.just("|"), inner, inner, st.sampled_from([1, 1, 0.25, 3])),
            st.tuples(st.sampled_from(operators), inner),
        ),
        max_leaves=6,
    )


def written(part):
    match part:
        case " ", first, second:
            return f"({written(first)} {written(second)})"
        case "|", first, second, weight:
            return f"(/1/ {written(first)} | /{weight}/ {written(second)})"
        case "?", inner:
            return f"[{written(inner)}]"
        case operator, inner:
            return f"({written(inner)} {operator})"
    return part


def as_jsgf(bodies):
    rules = "".join(f"{name} = {written(body)};\n" for name, body in zip(RULES, bodies, strict=True))
    return f"#JSGF V1.0;\ngrammar g;\npublic {rules}"


def either(*derivations):
    best = {}
    for some in derivations:
        for key, weight in some.items():
            keep_best(best, key, weight)
    return best


def joined(first, second):
    best = {}
    for ((words, tags), weight), ((more_words, more_tags), more) in product(first.items(), second.items()):
        if len(words + more_words) <= LONGEST:
            keep_best(best, (words + more_words, (tags + more_tags)[:MOST_TAGS]), weight + more)
    return best


def derived(part, known):
    """The best weight for each pair of words and first tags, both as strings of letters."""
    nothing = {("", ""): 0.0}
    match part:
        case " ", first, second:
            return joined(derived(first, known), derived(second, known))
        case "|", first, second, weight:
            shares = [{("", ""): math.log(share / max(weight, 1))} for share in (1, weight)]
            return either(*map(joined, shares, [derived(first, known), derived(second, known)], strict=True))
        case "?", inner:
            return either(nothing, derived(inner, known))
        case "*", inner:
            return derived(("?", ("+", inner)), known)
        case "+", inner:
            once = found = derived(inner, known)
            while (more := either(found, joined(found, once))) != found:
                found = more
            return found
        case tag, inner:
            return joined(derived(inner, known), {("", tag[1]): 0.0})
    return {"<NULL>": nothing, "<VOID>": {}, **known}.get(part, {(part, ""): 0.0})


def enumerated(bodies):
    """For each sentence of the first rule, the weight of each run of tags."""
    known = {name: {} for name in RULES}
    while (more := {**known, **dict(zip(RULES, [derived(body, known) for body in bodies], strict=True))}) != known:
        known = more
    sentences = defaultdict(dict)
    for (words, tags), weight in known[RULES[0]].items():
        sentences[words][tags] = weight
    return sentences


def check(bodies, vocabulary):
    try:
        grammar = read_grammar(as_jsgf(bodies), vocabulary)
    except tchmm.GrammarError as error:
        assume("leads back" not in str(error))
        assert "no word can be said" in str(error) and not any(enumerated(bodies))
        return
    sentences, letters = enumerated(bodies), [entry.replace(" ", "") for entry in vocabulary]
    spelled = {
        words: "".join(letters[word] for word in words)
        for length in range(LONGEST + 1)
        for words in product(range(len(letters)), repeat=length)
    }
    found = {
        words: weight
        for words, weight in sentences_of(grammar.graph, LONGEST).items()
        if len(spelled[words]) <= LONGEST
    }
    expected = {words: max(sentences[text].values()) for words, text in spelled.items() if text in sentences}
    assert found == pytest.approx(expected)
    for words, weight in found.items():
        assert sentences[spelled[words]]["".join(grammar.tags(words))[:MOST_TAGS]] == pytest.approx(weight)


OPERATORS = ["?", "*", "+", "{x}", "{y}"]
PLAIN = parts(["a", "b", "a", "b", "<NULL>", "<VOID>"], OPERATORS)
VOCABULARIES = st.sampled_from([["a", "b"], ["b a", "a", "b", "a a b"]])


@st.composite
def circles(draw):
    """Rules that refer to each other, all at their ends or all at their starts."""
    order, bodies = draw(st.sampled_from([1, -1])), []
    for _ in RULES:
        recurring = " ", *(draw(PLAIN), draw(parts(RULES, ["?", "{x}", "{z}"]).filter(has_no_series)))[::order]
        bodies.append(("|", draw(PLAIN), recurring, draw(st.sampled_from([1, 0.5, 2]))))
    return bodies


def has_no_series(part):
    return not isinstance(part, tuple) or (part[0] != " " and all(map(has_no_series, part[1:])))


@given(st.lists(parts(["a", "b", "a", "b", "<NULL>", *RULES], OPERATORS), min_size=3, max_size=3), VOCABULARIES)
def test_sentences_weights_and_tags_are_those_of_the_derivations(bodies, vocabulary):
    check(bodies, vocabulary)


@settings(max_examples=30)
@given(circles(), VOCABULARIES)
def test_the_same_with_recursion(bodies, vocabulary):
    check(bodies, vocabulary)


@pytest.fixture(scope="module")
def sphinx():
    return pytest.importorskip("pocketsphinx").Decoder(lm=None, loglevel="FATAL")


@settings(max_examples=50)
@given(parts(["a", "b", "<s>"], OPERATORS), parts(["a", "b"], OPERATORS))
def test_pocketsphinx_accepts_the_same_sentences(sphinx, public, private):
    text = as_jsgf([public, ("|", private, (" ", "a", "<s>"), 1)])
    theirs, ours = sphinx.parse_jsgf(text), sentences_of(read_grammar(text, ["a", "b"]).graph, LONGEST)
    for length in range(1, LONGEST + 1):
        for words in product(range(2), repeat=length):
            assert bool(theirs.accept(" ".join("ab"[word] for word in words))) == (words in ours)

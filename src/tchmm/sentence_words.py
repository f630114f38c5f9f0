"""The words of transcripts as people write them, with punctuation and capitals."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from tchmm.errors import CorpusError, refuse
from tchmm.spelling import spelling_key

Words = tuple[str, ...]

# Punctuation to Unicode, but said aloud or part of a word's spelling.
_WORD_SIGNS = "#%&*/@\\_§'-\u05f3\u0f0b"
# These part words even with no space after them. Elsewhere inside a word, as in "3.5" or "a.m", a sign stays.
_BREAK = re.compile(r"\s|(?<!\d),|,(?!\d)|\.\.+|--+|[;!?¡¿…–—、。，；：！？،؛؟।॥፡።]")
_SINGLE_QUOTES = re.compile(r"(?<!\w)['‘‚](\S.*?)['‘](?!\w)")
_SIGNS = str.maketrans(
    {"’": "'", "\u2010": "-", "\u2011": "-", **dict.fromkeys("\u055b\u055c\u055e")}
)  # and Armenian's
_PERHAPS_SAID = re.compile(r"\[.*?\]|<.*?>|\(.*?\)|\{.*?\}|（.*?）|\*[^\W\d][^*]*(?<!\s)\*|(?<!\S)-(?!\S)")
_LOST_IN_CAPITALS = re.compile("(?<=I)\u0307|(?<=[Α-Ω])\u0301")  # Turkish i's dot, and Greek's accent


def words_of(text: str) -> Words:
    """The words of a `clean` text without the punctuation around them. Punctuation alone is a word, as a key's name."""

    def bare(word: str) -> str:
        return word.strip("".join(s for s in word if unicodedata.category(s)[0] == "P" and s not in _WORD_SIGNS))

    words = map(bare, _BREAK.split(_SINGLE_QUOTES.sub(r"\1", text.translate(_SIGNS))))
    return tuple(filter(None, words)) or (text,)


def text_key(text: str) -> Words:
    """The same for texts that differ only in case and punctuation."""
    return tuple(map(spelling_key, words_of(text)))


def _in_capitals(word: str) -> str:
    return _LOST_IN_CAPITALS.sub("", unicodedata.normalize("NFD", spelling_key(word).upper()))


def _same_word(written: str, words: Sequence[str]) -> str | None:
    """Among `words`, which are alike in capitals. Capitals hide what tells ı from i, ß from ss and ύ from υ."""
    same = [word for word in words if spelling_key(word) == spelling_key(written)]
    if not same and written[0].isupper():
        same = [word for word in words if not word.isupper() and (written.isupper() or written[1:] == word[1:])]
    if len(same) > 1:
        raise CorpusError(f"{written!r} could be {' or '.join(map(repr, same))}. Write it without capitals.")
    return same[0] if same else None


def spelled_one_way(sentences: Sequence[Words], known: Iterable[str] = ()) -> list[Words]:
    """Each word as `known` has it, or else in lower case, unless it has capitals even inside sentences, like a name."""
    counts, known = Counter(word for sentence in sentences for word in sentence), dict.fromkeys(known)
    inside = {word for sentence in sentences if not "".join(sentence).isupper() for word in sentence[1:]}
    lower_i = "ı" if any("ı" in word or "İ" in word for word in counts) else "i"
    alike: dict[str, list[str]] = defaultdict(list)
    spelling = {word: word for word in known}
    for word in known:
        alike[_in_capitals(word)].append(word)
    for word in sorted(counts.keys() - known, key=lambda word: (sum(map(str.isupper, word)), -counts[word], word)):
        if same := _same_word(word, alike[_in_capitals(word)]):
            spelling[word] = spelling[same]
        else:
            alike[_in_capitals(word)].append(word)
            spelling[word] = word if word in inside else word.replace("İ", "i").replace("I", lower_i).lower()
    return [tuple(spelling[word] for word in sentence) for sentence in sentences]


def read_transcripts(texts: Sequence[str], known: Collection[str] = ()) -> list[Words]:
    """The words of each text, with one spelling for each word. `known`: a model's words and phrases."""
    refuse(
        "these parts of sentences could be said aloud, or be notes and dashes",
        dict.fromkeys(f"{doubt[0]!r} in {text!r}" for text in texts if (doubt := _PERHAPS_SAID.search(text))),
        "Delete them, or write them as the plain words that are said.",
    )
    return spelled_one_way(list(map(words_of, texts)), (word for entry in known for word in words_of(entry)))

"""Tell a corpus of sentences from one of phrases, by its texts alone."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from tchmm.errors import CorpusError
from tchmm.sentence_words import Words, text_key

FEWEST_CLIPS, FEWEST_TEXTS = 16, 8  # fewer are a handful of commands
SAID_ONCE = 0.25  # of the texts; people repeat phrases, so as to teach them
RECURRENCE = 2  # texts that a word is in, on average
LONGEST_PHRASES = 5  # words, on average
# Scripts without spaces, in runs longer than most words. Their letters stand in for words.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{4}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{10}")


def _of_several_words(texts: Sequence[str], known: Collection[str]) -> Counter[Words]:
    """The clips of each such text that is not `known` as a phrase."""
    phrases, clips = set(map(text_key, known)), Counter[Words]()
    for text, count in Counter(texts).items():
        if (key := text_key(text)) not in phrases:
            words = tuple(unit for word in key for unit in (word if _UNSPACED.search(word) else [word]))
            clips[words] += count * (len(words) > 1)
    return +clips


def plainly_sentences(texts: Sequence[str], known: Collection[str] = ()) -> bool:
    """Many texts of several words, often said only once, that share their words or are long."""
    clips = _of_several_words(texts, known)
    if clips.total() < FEWEST_CLIPS or len(clips) < FEWEST_TEXTS:
        return False
    words = [word for text in clips for word in text]
    shared_or_long = len(words) >= RECURRENCE * len(set(words)) or len(words) > LONGEST_PHRASES * len(clips)
    return shared_or_long and sum(count == 1 for count in clips.values()) >= SAID_ONCE * len(clips)


def sentences_of(known: Collection[str], texts: Sequence[str]) -> bool:
    """Whether the texts join a model's words, and are more than a stray phrase among single words."""
    clips, own = _of_several_words(texts, known), set(map(text_key, known))
    words = [word for text in clips.elements() for word in text]
    are_known = 2 * sum((word,) in own for word in words) > len(words)
    return are_known and (4 * clips.total() >= len(texts) or plainly_sentences(texts, known))


def _example(texts: Sequence[str]) -> str:
    return repr(max(texts, key=lambda text: (min(len(text.split()), 4), len(text) < 60, len(text))))


def refuse_as_phrases(texts: Sequence[str], known: Collection[str], place: object) -> None:
    if plainly_sentences(texts, known) or sentences_of(known, texts):
        raise CorpusError(
            f"the texts in {place} look like sentences, such as {_example(texts)}. To learn their words, give "
            "--sentences (in Python, sentences=True). To learn each text as one phrase, give --phrases "
            "(sentences=False)."
        )


def refuse_unspaced(words: Sequence[str], known: Collection[str], place: object) -> None:
    """Chinese, Japanese or Thai sentences would each pass for one word."""
    if plainly_sentences(words, known):
        raise CorpusError(
            f"the sentences in {place} have no spaces between their words, as in {_example(words)}. Put them in. "
            "To learn each text as one phrase, give --phrases (in Python, sentences=False)."
        )

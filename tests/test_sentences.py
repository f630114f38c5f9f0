"""Connected words, grammars and models that grow, through Python."""

import pickle

import numpy as np
import pytest
import soxr
from voices import RATE, WORDS, hiss, in_a_row, synthetic

import tchmm
from tchmm.audio.noise import word_span

GRAMMAR = "public <s> = (five {5} | seven {7}) (no {N} | stop {S}) [five];"


def voice(part, number=0, words=WORDS):
    clips, said, speakers = synthetic(part, words)
    name = sorted(set(speakers))[number]
    return {w: clip[word_span(clip, RATE)] for clip, w, who in zip(clips, said, speakers, strict=True) if who == name}


def say(text, sounds=None):
    return np.concatenate([(sounds or voice("train"))[word] for word in text.split()])


def streamed(recognizer, clips, **options):
    stream = recognizer.stream(RATE, **options)
    return stream.feed(in_a_row(clips, 1.0)[0]) + stream.flush()


def test_a_model_of_single_words_transcribes_them_joined(recognizer):
    text, beep = "five no no seven stop", np.sin(np.arange(4000) / 3, dtype=np.float32) / 9
    sentence = recognizer.transcribe(np.concatenate([beep, hiss(0.25), say(text), hiss(0.3)]), RATE)
    ends = 0.5 + np.cumsum([len(say(word)) for word in text.split()]) / RATE
    assert (sentence.text, sentence.tags) == (text, ())
    assert [result.end for result in sentence] == pytest.approx(ends, abs=0.12)
    assert 0 < sentence.log_additions < 4 * recognizer.transcribe(say(text), RATE, alpha=None).log_additions
    assert pickle.loads(pickle.dumps(sentence)) == sentence
    assert recognizer.transcribe(hiss(2, 0.1), RATE) == recognizer.transcribe(np.zeros(0), RATE) == []


def test_a_grammar_gives_its_sentences_with_their_tags_and_no_others(recognizer):
    texts = ["five stop", "stop", "seven no five", "no seven", "five no stop stop"]
    clips = [np.pad(say(text), 2000) for text in texts]
    heard = [recognizer.transcribe(clip, RATE, GRAMMAR) for clip in clips]
    expected = [("five stop", ("5", "S")), ("seven no five", ("7", "N"))]
    assert [(sentence.text, sentence.tags) for sentence in heard if sentence] == expected
    results = streamed(recognizer, clips, grammar=GRAMMAR)
    assert [(result.word, result.tags) for result in results] == expected
    assert [word.word for word in results[1].words] == ["seven", "no", "five"]


@pytest.mark.parametrize("text", ["stop five", "five five", "stop no no five", "seven seven stop five"])
def test_no_word_is_split_or_merged_to_fit_a_grammar(recognizer, text):
    grammar, clip = f"public <s> = <w> <w> <w>; <w> = {' | '.join(WORDS)};", np.pad(say(text), 2000)
    assert len(recognizer.transcribe(clip, RATE, grammar, threshold=0)) == 3
    assert recognizer.transcribe(clip, RATE, grammar) == streamed(recognizer, [clip], grammar=grammar) == []


def test_a_word_in_a_sentence_is_not_doubted_for_the_word_after_it(recognizer):
    for first in WORDS:
        sentence = recognizer.transcribe(say(" ".join(f"{first} {word}" for word in WORDS)), RATE)
        assert [result.ranking[0][0] for result in sentence] == sentence.text.split()
        assert min(result.confidence for result in sentence) > 0.8


def test_anywhere_finds_a_word_with_no_pause_around_it(recognizer):
    sounds = voice("train", words=(*WORDS, "two", "three", "eight"))
    found = streamed(recognizer, [say("two three seven eight two", sounds)], anywhere=True)
    assert [result.word for result in found] == ["seven"]


def test_thirty_sentences_of_one_voice_teach_their_words_and_the_rare_are_named():
    rng, sounds = np.random.default_rng(0), voice("train", words=(*WORDS, "two"))
    texts = [rng.choice(WORDS, 2).tolist() for _ in range(29)] + [["two", "stop"]]
    clips = [soxr.resample(say(" ".join(text), sounds), RATE, 8000 * rng.uniform(0.93, 1.07)) for text in texts]
    with pytest.warns(tchmm.TakeWarning, match=r"too seldom.*'two' \(1\)"):
        recognizer = tchmm.train(clips, texts, sample_rate=8000)
    assert recognizer.transcribe(say("seven five stop no"), RATE).text == "seven five stop no"


def test_a_saved_model_learns_a_word_and_keeps_the_others(model_file, tmp_path):
    base, clips = tchmm.load(model_file), synthetic("train", ("three",))[0]
    base.learn(clips, ["three"] * len(clips), RATE).save(tmp_path / "grown")
    grown, (clips, said, _) = tchmm.load(tmp_path / "grown"), synthetic("test", (*WORDS, "three"))
    assert (base.words, grown.words) == (WORDS, (*WORDS, "three"))
    assert np.mean([r.word == word for r, word in zip(grown.recognize_many(clips, RATE), said, strict=True)]) > 0.9
    with pytest.raises(tchmm.CorpusError, match="differ only in case"):
        base.learn(clips[:1], ["Stop"], RATE)

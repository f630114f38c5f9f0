"""Files of every format are read whole, from a disk or a pipe, or refused with the cause."""

import os
import shutil
import struct
import subprocess
import warnings

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile
from test_audio import vowel
from voices import RATE, hiss

import tchmm
from tchmm.audio.reading import read_clip

SOUND = vowel(2)


def stored_samples(path):
    """By SciPy, an independent reader; it does not know µ-law, which is expanded here."""
    content = path.read_bytes()
    if "ulaw" in path.name:
        start = content.index(b"data") + 8
        codes = ~np.frombuffer(content, np.uint8, struct.unpack_from("<I", content, start - 4)[0], start)
        size = ((((codes & 15).astype(int) << 3) + 132) << (codes >> 4 & 7)) - 132
        return np.where(codes & 128, -size, size) / 32768
    with warnings.catch_warnings(action="ignore"):
        frames = wavfile.read(path)[1]
    half = 1 if frames.dtype.kind == "f" else 2.0 ** (8 * frames.itemsize - 1)
    return (frames / half - (frames.dtype.kind == "u")).reshape(len(frames), -1).mean(axis=1)


def test_every_wav_encoding_gives_the_right_samples(data):
    files = sorted((data / "wav-formats").glob("*/*.wav"))
    assert len(files) > 20
    for file in files:
        assert read_clip(file).samples == pytest.approx(stored_samples(file), abs=1e-6), file.name


@pytest.mark.parametrize("name", ["clip.WAV", "clip.raw", "clip", "صوت 1.mp3"])
def test_the_content_decides_the_format(tmp_path, name):
    soundfile.write(tmp_path / name, vowel(0.1), RATE, "FLOAT", format="WAV")
    assert read_clip(tmp_path / name).samples.tolist() == vowel(0.1).tolist()


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "not readable"), (b"RIFF" * 9, "not readable")]
)
def test_an_unreadable_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "take.wav").write_bytes(content)
    with pytest.raises(tchmm.FileError, match=f"take.wav.*{cause}"):
        read_clip(tmp_path / "take.wav")


def test_an_mp3_read_in_blocks_has_no_seams(tmp_path):
    soundfile.write(tmp_path / "long.mp3", vowel(40), RATE)
    assert np.abs(read_clip(tmp_path / "long.mp3").samples - soundfile.read(tmp_path / "long.mp3")[0]).max() < 1e-4


@pytest.mark.skipif(os.name != "posix", reason="names a pipe as a file")
def test_a_pipe_whose_header_claims_any_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", vowel(0.1), RATE)
    content, (reader, writer) = bytearray((tmp_path / "a.wav").read_bytes()), os.pipe()
    content[40:44] = struct.pack("<I", 2**31 - 1)
    os.write(writer, content)
    os.close(writer)
    assert read_clip(f"/dev/fd/{reader}").samples == pytest.approx(vowel(0.1), abs=1e-4)
    os.close(reader)


@pytest.fixture
def encode(tmp_path):
    """The bytes of a file that ffmpeg makes."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg command")

    def encode(options, samples=SOUND):
        soundfile.write(tmp_path / "in.wav", samples, RATE)
        subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", "in.wav", *options.split()], cwd=tmp_path, check=True)
        return (tmp_path / options.split()[-1]).read_bytes()

    return encode


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path):
    def read(content):
        (tmp_path / "take").write_bytes(content)
        if request.param == "file":
            return read_clip(tmp_path / "take").at(RATE)
        if os.name != "posix":
            pytest.skip("names a pipe as a file")
        with subprocess.Popen(["cat", tmp_path / "take"], stdout=subprocess.PIPE) as cat:
            return read_clip(f"/dev/fd/{cat.stdout.fileno()}").at(RATE)

    read.is_piped = request.param == "pipe"
    return read


def assert_is_the_vowel(samples, seconds=2):
    """Codecs add a little at either end."""
    assert seconds - 0.04 <= len(samples) / RATE < seconds * 1.06
    assert np.abs(np.fft.rfft(samples[-RATE - 2000 : -2000]))[[150, 300]] / (RATE / 2) == pytest.approx(
        [0.1, 0.05], rel=0.2
    )


FORMATS = ["a.wav", "-rf64 always a.wav", "-c:a adpcm_ms a.wav", "a.aiff", "a.au", "a.w64", "a.caf", "a.flac", "a.mp3"]
FORMATS += ["-ac 2 -ar 44100 a.ogg", "a.opus", "a.webm", "a.m4a", "-movflags faststart a.m4a", "a.aac", "a.wma"]


@pytest.mark.parametrize("options", FORMATS)
def test_each_format_is_read_whole_and_refused_if_cut_short(encode, read, options):
    content = encode(options)
    samples = read(content)
    assert_is_the_vowel(samples * 2**0.5 if "-ac 2" in options else samples)
    if not (read.is_piped and options.endswith(("mp3", "ogg", "opus"))):  # there they state no length
        with pytest.raises(tchmm.FileError, match="cut short"):
            read(content[: len(content) * 4 // 5 + 1])


def test_a_film_may_outlast_its_sound(encode, read):
    assert_is_the_vowel(read(encode("-f lavfi -i color=s=16x16:d=4:r=5 -c:v mpeg4 a.mkv")))


@pytest.mark.parametrize("loud_start", [True, False])
def test_a_variable_rate_mp3_without_an_index(encode, read, loud_start):
    samples = np.concatenate([*[hiss(3, 0.2), np.zeros(6 * RATE)][:: 1 if loud_start else -1], SOUND])
    assert_is_the_vowel(read(encode("-q:a 2 -write_xing 0 a.mp3", samples)), 11)


@pytest.mark.parametrize("tag", [b"", b"ID3\x04\0\0\0\0\0\x20" + bytes(32)])
def test_an_mp3_with_padding_and_tags(encode, read, tag):
    assert_is_the_vowel(read(tag + bytes(5000) + encode("-id3v2_version 0 a.mp3") + b"TAG" + bytes(125)))


@pytest.mark.parametrize(("first", "second"), [("a.ogg",) * 2, ("a.opus",) * 2, ("a.mp3", "-ar 44100 b.mp3")])
def test_files_that_were_chained(encode, read, first, second):
    assert_is_the_vowel(read(encode(first, hiss(2, 0.01)) + encode(second)), 4)


def test_a_chain_that_changes_its_rate_is_read_whole_or_refused(encode, read):
    """Which of the two depends on the version of FFmpeg."""
    try:
        assert len(read(encode("a.ogg") + encode("-ar 44100 -ac 2 b.ogg"))) / RATE == pytest.approx(4, abs=0.1)
    except tchmm.FileError as error:
        assert "different sample rates" in str(error)


def wav_bytes(tmp_path, subtype="PCM_16", endian="FILE"):
    soundfile.write(tmp_path / "a.wav", np.outer(SOUND, [1, 1]), RATE, subtype, endian)
    return bytearray((tmp_path / "a.wav").read_bytes())


@pytest.mark.parametrize("length", [0, 24_000, 0x7FFF_F000, 0x8000_0000, 0xFFFF_FFFF])
@pytest.mark.parametrize(("subtype", "order"), [("PCM_16", "<"), ("PCM_24", ">"), ("FLOAT", "<")])
def test_a_wav_whose_length_was_never_set_right(tmp_path, read, length, subtype, order):
    content = wav_bytes(tmp_path, subtype, "BIG" if order == ">" else "FILE")
    struct.pack_into(f"{order}I", content, content.index(b"data") + 4, length)
    assert np.abs(read(content) - SOUND).max() < 1e-4


@pytest.mark.parametrize(
    "tag", [b"LIST\xf4\x01\0\0INFO" + b"words " * 83, b"ID3\x03" + b"\x7f" * 900, b"TAG" + b"a" * 125]
)
def test_tags_after_a_wavs_samples_are_not_sound(tmp_path, read, tag):
    assert len(read(wav_bytes(tmp_path) + tag)) == len(SOUND)


def test_wavs_end_to_end_are_refused(tmp_path, read):
    with pytest.raises(tchmm.FileError, match=r"several WAV files|RIFF"):
        read(wav_bytes(tmp_path) * 2)


@pytest.mark.parametrize(
    "text", ["ffconcat version 1.0\nfile a.wav\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.wav\n"]
)
def test_a_playlist_opens_no_other_file(tmp_path, read, monkeypatch, text):
    wav_bytes(tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tchmm.FileError, match="not readable audio"):
        read(text.encode())


def test_a_name_like_an_address_is_only_a_name(encode, tmp_path, monkeypatch):
    encode("a.flac")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tchmm.FileError, match="cannot read concat:a"):
        read_clip("concat:a.flac")


def test_opus_keeps_the_rate_that_it_was_recorded_at(encode, tmp_path):
    encode("-ar 8000 a.opus")
    assert read_clip(tmp_path / "a.opus").rate == 8000


def test_channels_are_averaged_unless_they_would_cancel():
    noise = np.stack([hiss(2, 0.1, seed) for seed in (1, 2)], axis=1)
    assert read_clip(noise, RATE).samples == pytest.approx(noise.mean(axis=1))
    assert np.array_equal(read_clip(np.outer(SOUND[:9999], [1, -1]), RATE).samples, SOUND[:9999])
    offsets = read_clip(SOUND[:, None] / 100 + [0.3, -0.3], RATE).samples
    assert np.abs(offsets - SOUND / 100).max() < 1e-6


def test_odd_files_from_real_programs(data):
    seconds = {"alexa-126": 1.94, "alexa-127": 2.14, "alexa-128": 2.22}
    files = list((data / "odd-files").iterdir())
    assert len(files) == 6
    for file in files:
        assert len(read_clip(file).at(RATE)) / RATE == pytest.approx(seconds.get(file.stem, 1), abs=0.05)

"""Subtitles from a long recording and its plain text, with a CTC model from Hugging Face.

pip install torch transformers
python examples/subtitles.py chapter.mp3 chapter.txt -o chapter.srt -o chapter.TextGrid
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from tqdm import tqdm

import tchmm
from tchmm.audio.reading import read_blocks
from tchmm.audio.resampling import Resampler

PIECE_FRAMES = 1000  # scored at a time: the model's time and memory grow with the square of this
CONTEXT_FRAMES = 50  # heard on either side of a piece, and then dropped


def read_recording(path, rate):
    """Any format, as mono samples at the model's rate."""
    blocks, resampler = [], None
    for block in read_blocks(path, path):
        resampler = resampler or Resampler(block.rate, rate)
        blocks.append(resampler.feed(block.samples))
    return np.concatenate([*blocks, resampler.flush()]) if blocks else np.zeros(0, np.float32)


def score(samples, model, extractor):
    """The model's logits. Pieces start on whole frames, so that times do not drift."""
    import torch

    hop, rate = model.config.inputs_to_logits_ratio, extractor.sampling_rate
    n_frames, pieces = len(samples) // hop, []
    with (
        tqdm(
            total=n_frames,
            unit="s",
            unit_scale=hop / rate,
            bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left",
        ) as progress,
        torch.inference_mode(),
    ):
        for first in range(0, n_frames, PIECE_FRAMES):
            start, count = max(first - CONTEXT_FRAMES, 0), min(PIECE_FRAMES, n_frames - first)
            heard = samples[start * hop : (first + count + CONTEXT_FRAMES) * hop]
            logits = model(**extractor(heard, sampling_rate=rate, return_tensors="pt").to(model.device)).logits[0]
            pieces.append(logits[first - start :][:count].float().cpu())
            progress.update(count)
    return torch.cat(pieces)


def make_subtitles(options):
    outputs = options.output or [Path(options.recording).with_suffix(".srt")]
    for path in outputs:
        tchmm.Timeline.check_path(path)
    if not options.output and outputs[0].exists():
        raise tchmm.FileError(f"{outputs[0]} exists; name it with -o to replace it")

    try:
        import torch
        from transformers import AutoModelForCTC, AutoProcessor
    except ImportError as error:
        sys.exit(f"error: {error}; this example needs: pip install torch transformers")

    processor = AutoProcessor.from_pretrained(options.model)
    blank, rate = processor.tokenizer.pad_token_id, processor.feature_extractor.sampling_rate
    transcript = tchmm.Transcript.read(options.text, processor.tokenizer.get_vocab(), blank)
    samples = read_recording(options.recording, rate)
    if len(samples) < rate // 10:
        raise tchmm.InputError(f"{options.recording} is shorter than 0.1 s")
    model = AutoModelForCTC.from_pretrained(options.model).to("cuda" if torch.cuda.is_available() else "cpu")

    found = tchmm.align(score(samples, model, processor.feature_extractor), transcript.tokens, blank)
    timeline = transcript.timed(found, model.config.inputs_to_logits_ratio / rate)
    if not timeline.lines:
        raise tchmm.InputError(f"no line of {options.text} is spoken in {options.recording}; check both, and the model")
    for _, text in timeline.missing:
        print(f"not found: {text}", file=sys.stderr)
    for path in outputs:
        is_subtitle = Path(path).suffix.lower() in (".srt", ".vtt")
        (timeline.wrapped(options.width) if is_subtitle and options.width > 0 else timeline).save(path)
    print(f"{len(timeline.lines)} lines found and {len(timeline.missing)} not; wrote", *outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording")
    parser.add_argument("text", help="a line for each subtitle, sentence or paragraph")
    parser.add_argument(
        "-o", "--output", action="append", help=".srt, .vtt, .TextGrid, .json or .txt (Audacity); may be repeated"
    )
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--width", type=int, default=84, help="characters in a subtitle; 0 keeps lines whole")
    try:
        make_subtitles(parser.parse_args())
    except (tchmm.TchmmError, OSError) as error:  # the latter, for a model that cannot be fetched
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

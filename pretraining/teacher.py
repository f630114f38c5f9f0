"""What the encoder learns to predict: Whisper-small's view of the clean speech, less what tells voices apart."""

from collections.abc import Iterator

import numpy as np
import torch
from sklearn.cluster import MiniBatchKMeans
from torch.nn.functional import gelu, normalize
from tqdm import tqdm

from pretraining.shelf import Shelf

MODEL = "openai/whisper-small"
LAYERS = (10, 12)  # where two people's readings of one sentence lie closest
LONGEST_WINDOW = 800  # frames; the encoder gets only as many positions as a window has
VOICE_SHARE = 0.85  # of a voice's mean that is removed; the rest is what it happened to say
N_TARGETS, N_UNITS = 128, 384


def _windows(shelf: Shelf) -> Iterator[tuple[int, int]]:
    """Runs of whole utterances of one voice."""
    first = 0
    for index, stop in enumerate(shelf.bounds[1:]):
        last = index + 1 == len(shelf.voices) or shelf.voices[index + 1] != shelf.voices[index]
        if last or shelf.bounds[index + 2] - first > LONGEST_WINDOW:
            yield first, stop
            first = stop


@torch.inference_mode()
def describe(shelf: Shelf) -> np.ndarray:
    """(frames, 768) float16."""
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder, extractor = WhisperModel.from_pretrained(MODEL).encoder.eval().bfloat16(), WhisperFeatureExtractor()
    positions = encoder.embed_positions.weight
    described = np.zeros((len(shelf.spoken), positions.shape[1]), np.float16)
    totals, counts, windows = np.zeros(positions.shape, np.float32), np.zeros(len(positions)), list(_windows(shelf))
    for first, stop in tqdm(windows, "teacher", mininterval=30):
        # Whole blocks of positions let the matrix products reuse their compiled code.
        n = stop - first
        wave = np.pad(shelf.wave(first, stop), (0, (-n % 64) * 320))
        bands = extractor(wave, sampling_rate=16_000, padding=False, return_tensors="pt").input_features
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(bands.bfloat16())))).transpose(1, 2).contiguous()
        hidden, mixed = hidden + positions[: hidden.shape[1]], 0
        for number, layer in enumerate(encoder.layers, 1):
            hidden = layer(hidden, None)
            if number in LAYERS:
                mixed = mixed + normalize(hidden[0, :n].float(), dim=1)
        described[first:stop] = mixed.numpy()
        totals[:n] += mixed.numpy() * shelf.spoken[first:stop, None]
        counts[:n] += shelf.spoken[first:stop]
    mean = totals.sum(axis=0) / counts.sum()
    by_position = (totals + 30 * mean) / (counts[:, None] + 30)
    for first, stop in windows:
        described[first:stop] = described[first:stop] - by_position[: stop - first]
    changes = shelf.bounds[[*np.unique(shelf.voices, return_index=True)[1], -1]]
    for own, spoken in zip(np.split(described, changes)[1:-1], np.split(shelf.spoken, changes)[1:-1], strict=True):
        own[:] = own - VOICE_SHARE * own[spoken].mean(axis=0, dtype=np.float32)
    return described


def summarise(described: list[np.ndarray], shelves: list[Shelf]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each shelf's (frames, N_TARGETS) unit vectors, and the (N_UNITS, N_TARGETS) centres of their clusters."""
    rng = np.random.default_rng(0)
    chosen = [np.sort(rng.choice(np.flatnonzero(shelf.spoken), 40_000)) for shelf in shelves]
    sample = np.concatenate([own[frames] for own, frames in zip(described, chosen, strict=True)], dtype=np.float32)
    spread = sample.std(axis=0)
    variances, axes = np.linalg.eigh(np.cov(sample / spread, rowvar=False))
    # Half whitened: the strongest axes would otherwise be all that the loss sees.
    projection = torch.tensor(axes[:, -N_TARGETS:] / variances[-N_TARGETS:] ** 0.25 / spread[:, None]).float()

    def project(vectors: np.ndarray) -> np.ndarray:
        parts = np.array_split(vectors, len(vectors) // 20_000 + 1)
        return np.concatenate([normalize(torch.tensor(part).float() @ projection).half().numpy() for part in parts])

    clusters = MiniBatchKMeans(N_UNITS, batch_size=4096, random_state=0).fit(project(sample).astype(np.float32))
    return [project(own) for own in described], normalize(torch.tensor(clusters.cluster_centers_)).numpy()

"""Sizes past which input is refused at once, with `LimitError`."""

CLIP_SECONDS = 120
TAKE_SECONDS = 10  # of speech in one training clip
NOISE_SECONDS = 600  # used of a noise recording; a longer one is not refused
LOWEST_SAMPLE_RATE = 1_000
HIGHEST_SAMPLE_RATE = 768_000
CHUNK_SAMPLES = 1_000_000_000  # fed to a stream at once
CHANNELS = 64
TRELLIS_CELLS = 1_000_000_000  # items x frames x states in one call
TRELLIS_STATES = 10_000
CODEWORDS = 4_096
MODEL_BYTES = 256 * 2**20  # unpacked

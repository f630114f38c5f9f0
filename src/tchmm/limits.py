"""Sizes past which input is refused at once, with `LimitError`."""

CLIP_SECONDS = 120
LOWEST_SAMPLE_RATE = 4_000
HIGHEST_SAMPLE_RATE = 768_000
CHANNELS = 64
TRELLIS_CELLS = 1_000_000_000  # items x frames x states in one call
TRELLIS_STATES = 10_000
CODEWORDS = 4_096
MODEL_BYTES = 256 * 2**20  # unpacked

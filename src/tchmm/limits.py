"""Sizes past which input is refused at once, with `LimitError`."""

CLIP_SECONDS = 120
TAKE_SECONDS = 10  # of speech in one training clip
SENTENCE_SECONDS = 30  # of speech in a sentence, for training or in a stream
NOISE_SECONDS = 600  # used of a noise recording; a longer one is not refused
LOWEST_SAMPLE_RATE = 1_000
HIGHEST_SAMPLE_RATE = 768_000
CHUNK_SAMPLES = 1_000_000_000  # fed to a stream at once
CHANNELS = 64
ARRAY_VALUES = 1_000_000_000  # in any one argument
TRELLIS_STATES = 100_000_000
TRANSITIONS = 200_000_000
TRELLIS_CELLS = 100_000_000_000  # live, in one sequence
TRELLIS_BYTES = 4 * 2**30  # each of: the transitions as laid out, the back-pointers, the posteriors
ALIGNED_FRAMES = 50_000_000  # of a CTC model, in one call
CTC_COLUMNS = 1_000_000
TEXT_TOKENS = 10_000_000
TEXT_BYTES = 100_000_000  # of a file of labels, or a transcript's
GRAMMAR_BYTES = 500_000
GRAMMAR_DEPTH = 100  # of sequences, alternatives, repeats and tags inside each other, in one rule
GRAMMAR_PARTS = 100_000  # words, references and operators, with each rule written out wherever it is used
GRAMMAR_STEPS = 3_000_000  # arcs looked at while the graph is made
GRAMMAR_ARCS = 10_000
WORD_STATES = 10_000
CODEWORDS = 4_096
MODEL_BYTES = 256 * 2**20  # unpacked

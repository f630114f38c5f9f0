"""Word models, slots, emissions and their training. Knows nothing of audio."""

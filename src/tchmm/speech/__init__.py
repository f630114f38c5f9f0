"""The recognizer: its training recipes, streaming and the model file."""

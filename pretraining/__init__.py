"""Trains the speech encoder. `README.md` has the recipe."""

"""Corpora: folders, names and tables to recordings with their words and speakers."""

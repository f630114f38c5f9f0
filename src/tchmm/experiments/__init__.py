"""Corpora, evaluation, the comparison of the two trellises, and plots."""

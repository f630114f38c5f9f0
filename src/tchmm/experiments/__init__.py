"""Evaluation, and the comparison of the two trellises."""

"""Labelled clips or sequences, and their division into training and test parts."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.audio.reading import as_clips
from tchmm.errors import InputError
from tchmm.experiments.corpus import Corpus
from tchmm.hmm.labels import encode_labels
from tchmm.hmm.tuning import held_out_folds


@dataclass(frozen=True)
class Dataset:
    items: list[Any]
    labels: list[Any]
    groups: list[Any] | None = None
    sample_rate: float | None = None
    unknown: list[Any] = field(default_factory=list)
    noise: list[Any] = field(default_factory=list)
    synthetic: bool = False

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> "Dataset":
        return cls(corpus.files, corpus.words, corpus.speakers, None, corpus.unknown, corpus.noise, corpus.synthetic)

    @classmethod
    def of_lists(
        cls, items: Any, labels: Iterable[Hashable] | None, groups: Iterable[Hashable] | None, sample_rate: float | None
    ) -> "Dataset":
        listed = as_clips(items, "the data")
        if not listed:
            raise InputError("there are no clips or sequences")

        def checked(values: Any, name: str) -> list[Any]:
            classes, numbers = encode_labels(values, len(listed), name)
            return list(classes[numbers].tolist())

        return cls(
            listed, checked(labels, "labels"), None if groups is None else checked(groups, "groups"), sample_rate
        )

    @property
    def is_audio(self) -> bool:
        return self.sample_rate is not None or isinstance(self.items[0], str | os.PathLike)

    def subset(self, indices: Sequence[int]) -> "Dataset":
        items, labels = ([column[i] for i in indices] for column in (self.items, self.labels))
        return replace(self, items=items, labels=labels, groups=self.groups and [self.groups[i] for i in indices])

    def folds(self, n_folds: int, seed: int) -> list[tuple["Dataset", "Dataset"]]:
        """(training, test) pairs that share no group, unless there are fewer than two groups."""
        labels = encode_labels(self.labels, len(self.items), "labels")[1]
        groups = encode_labels(self.groups, len(self.items), "groups")[1] if self.groups else None
        masks = held_out_folds(labels, groups, checks.whole_number(n_folds, "folds", 2), seed)[0]
        if not masks:
            raise InputError("nothing can be held out for testing: some label needs at least two examples")
        return [(self.subset(np.flatnonzero(~m).tolist()), self.subset(np.flatnonzero(m).tolist())) for m in masks]

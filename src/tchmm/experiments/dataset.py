"""Labelled clips or sequences, and their division into training and test parts."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.arrays import Bools, Ints
from tchmm.audio.reading import as_clips, is_stored
from tchmm.corpus.reading import Corpus
from tchmm.errors import CorpusError, InputError
from tchmm.hmm.holdout import held_out_folds, held_out_part, shares_groups
from tchmm.hmm.labels import encode_labels

TEST_FOLDS = 4  # of which one is tested, where there is no test part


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
    def of_corpus(cls, corpus: Corpus[Any]) -> Dataset:
        return cls(corpus.files, corpus.words, corpus.speakers, None, corpus.unknown, corpus.noise, corpus.synthetic)

    @classmethod
    def of_lists(
        cls, items: Any, labels: Iterable[Hashable] | None, groups: Iterable[Hashable] | None, sample_rate: float | None
    ) -> Dataset:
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
        return self.sample_rate is not None or is_stored(self.items[0])

    def subset(self, indices: Sequence[int]) -> Dataset:
        items, labels = ([column[i] for i in indices] for column in (self.items, self.labels))
        return replace(self, items=items, labels=labels, groups=self.groups and [self.groups[i] for i in indices])

    def _numbers(self) -> tuple[Ints, Ints | None]:
        groups = encode_labels(self.groups, len(self.items), "groups")[1] if self.groups else None
        return encode_labels(self.labels, len(self.items), "labels")[1], groups

    def _parted(self, masks: list[Bools]) -> list[tuple[Dataset, Dataset]]:
        if not any(mask.any() for mask in masks):
            raise CorpusError("nothing can be held out to test on: every label has only one example. Record more.")
        return [(self.subset(np.flatnonzero(~m).tolist()), self.subset(np.flatnonzero(m).tolist())) for m in masks]

    def folds(self, n_folds: int, seed: int) -> list[tuple[Dataset, Dataset]]:
        """(training, test) pairs. Whole groups are tested, as far as that leaves every label in training."""
        return self._parted(held_out_folds(*self._numbers(), checks.whole_number(n_folds, "folds", 2), seed)[0])

    def split(self, seed: int) -> tuple[Dataset, Dataset]:
        """One of those pairs, with about a quarter to test. It shares no group, unless there is only one."""
        labels, groups = self._numbers()
        held = held_out_part(labels, groups, TEST_FOLDS, seed)[0]
        if shares_groups(held, groups):
            raise CorpusError(
                "no speakers or groups can be held out to test on, as they are the only ones with some word or label. "
                "Record more, or give a test part."
            )
        return self._parted([held])[0]

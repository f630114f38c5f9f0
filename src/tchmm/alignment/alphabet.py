"""Written words, in the characters that a model has."""

import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Integral

from tchmm.errors import InputError

Labels = Mapping[str, int] | Iterable[str]
_APOSTROPHES = "'‘’ʼ`´"
_SUBWORD_MARKS = ("▁", "Ġ", "##")


class Alphabet:
    """A model whose tokens are characters, with "|" or " " between words if it has either."""

    def __init__(self, labels: Labels, blank: int | None) -> None:
        try:
            pairs = labels.items() if isinstance(labels, Mapping) else ((label, i) for i, label in enumerate(labels))
            ids = {str(label): int(column) for label, column in pairs}
        except TypeError, ValueError:
            raise InputError("labels must list the model's tokens in order, or map each to its id") from None
        if any(label.startswith(_SUBWORD_MARKS) and label not in _SUBWORD_MARKS for label in ids):
            raise InputError("these labels are pieces of words; pass the tokenizer's function from a word to its ids")
        if blank is None:
            blank = 0 if 0 in map(ids.get, "-_ε") else None
        elif not isinstance(blank, Integral):
            raise InputError(f"blank must be the number of a column, not {blank!r}")
        elif blank < 0:
            blank += max(ids.values(), default=0) + 1
        self._ids = {label: column for label, column in ids.items() if len(label) == 1 and column != blank}
        self.space = [self._ids.pop(label) for label in "| ▁" if label in self._ids][:1]

    def _forms(self, character: str) -> Iterable[str]:
        """From the most faithful to the least: as it is, without its accents, and in Latin letters."""
        yield character
        if character in _APOSTROPHES:
            yield "'"
        elif character.isalpha():
            from anyascii import anyascii

            parts = unicodedata.normalize("NFKD", character)
            yield parts
            yield "".join(part for part in parts if not unicodedata.combining(part))
            yield "".join(filter(str.isalpha, anyascii(character)))

    def _spell_character(self, character: str) -> list[int]:
        for form in self._forms(character):
            for cased in (form, form.lower(), form.upper()):
                if all(letter in self._ids for letter in cased):
                    return [self._ids[letter] for letter in cased]
        return []

    def spell(self, word: str) -> list[int]:
        """What has no spelling is left out. Inside a word, a dash or the like is a space."""
        parts: list[list[int]] = [[]]
        for i, character in enumerate(word):
            is_quote = character in _APOSTROPHES and not (word[i - 1 : i].isalnum() and word[i + 1 : i + 2].isalnum())
            spelled = [] if is_quote else self._spell_character(character)
            parts[-1] += spelled
            if not spelled and (unicodedata.category(character) == "Pd" or character in "/|_…"):
                parts.append([])
        return [token for part in parts if part for token in (*self.space, *part)][len(self.space) :]

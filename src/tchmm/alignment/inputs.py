"""Scores and tokens as models and tokenizers give them, to plain arrays."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from tchmm.arrays import AnyArray, Ints
from tchmm.errors import InputError

_NEEDS_IDS = "tokens must be a list of ids, or a list of lines of ids; tchmm.Transcript turns text into those"


def _as_array(value: Any, problem: str) -> AnyArray:
    if hasattr(value, "detach"):  # a PyTorch tensor, on any device
        value = value.detach().cpu()
        value = value.float() if str(value.dtype).endswith("bfloat16") else value
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error


def as_scores(log_probs: Any) -> AnyArray:
    """Without a batch axis of 1, whether first or, as in PyTorch's CTC loss, second."""
    scores = _as_array(log_probs, "log_probs must be a rectangular array of numbers")
    if scores.ndim == 3 and 1 in scores.shape[:2]:
        return scores.squeeze(scores.shape.index(1))
    return scores


def _as_ids(line: Any) -> Ints:
    ids = _as_array(line, _NEEDS_IDS)
    if ids.ndim == 2 and len(ids) == 1:
        ids = ids[0]
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise InputError(_NEEDS_IDS)
    return ids.astype(np.int64, copy=False)


def as_tokens(tokens: Any) -> tuple[Ints, Ints | None]:
    """All ids, and the offsets of their lines if they came in lines. An array of (1, n) is a batch of one list."""
    if hasattr(tokens, "__array__"):
        tokens = _as_array(tokens, _NEEDS_IDS)
        if tokens.dtype != object and (tokens.ndim < 2 or len(tokens) == 1):
            return _as_ids(tokens), None
    if isinstance(tokens, str | bytes | Mapping | Set) or not isinstance(tokens, Iterable):
        raise InputError(_NEEDS_IDS)
    items = list(tokens)
    if not items or isinstance(items[0], int) or getattr(items[0], "ndim", None) == 0:
        return _as_ids(items), None
    lines = [_as_ids(line) for line in items]
    return np.concatenate(lines), np.cumsum([0, *map(len, lines)], dtype=np.int64)

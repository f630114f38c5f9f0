"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np

type Floats = np.ndarray[Any, np.dtype[np.floating[Any]]]
type Ints = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
type Bools = np.ndarray[Any, np.dtype[np.bool_]]
type AnyArray = np.ndarray[Any, np.dtype[Any]]

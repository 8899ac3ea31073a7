"""The array type of every signature, and small helpers for indices."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def runs(labels: Array) -> list[slice]:
    """The stretches of equal neighbouring labels."""
    if len(labels) == 0:
        return []
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return list(map(slice, edges, edges[1:]))


def chunks(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def seeded(seed: int, *key: int) -> np.random.Generator:
    """A generator for one piece of work. Key it by chromosome and position, so that threads and shards agree."""
    return np.random.default_rng([seed, *key])


def labels_of(parts: Sequence[slice]) -> Array:
    """The reverse of `runs`: for each index, the number of its stretch."""
    return np.repeat(np.arange(len(parts)), [part.stop - part.start for part in parts])


def longest(parts: Sequence[slice]) -> int:
    return max(int(part.stop - part.start) for part in parts)

"""Shuffled batches from more data than fits in memory."""

from collections.abc import Callable, Iterator

import numpy as np

from gammasift.core.arrays import Numbers

_SHUFFLED_BYTES = 256 << 20


def shuffled_batches(
    load: Callable[[int], list[Numbers]], pieces: int, size: int, rng: np.random.Generator
) -> Iterator[list[Numbers]]:
    """Pieces are loaded in random order, and shuffled together until a buffer is full."""
    held: list[list[Numbers]] = []
    order = rng.permutation(pieces).tolist()
    for index in order:
        held.append(load(index))
        if index == order[-1] or sum(one[0].nbytes for one in held) > _SHUFFLED_BYTES:
            columns = [np.concatenate(column) for column in zip(*held, strict=True)]
            held.clear()
            shuffled = rng.permutation(len(columns[0]))
            for batch in np.array_split(shuffled, max(1, round(len(shuffled) / size))):
                if len(batch):
                    yield [column[batch] for column in columns]

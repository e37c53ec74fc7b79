"""The inputs of a digitiser: telling them apart, and choosing among them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gammasift.core.arrays import Flags, Numbers
from gammasift.core.checks import require
from gammasift.io.options import ALL_INPUTS

_INPUTS_PER_BOARD = 1 << 16
_MOST_INPUTS = 256


class Pulses(NamedTuple):
    ticks: Numbers
    height: Numbers
    """A channel, or an energy."""
    inputs: Numbers | None = None
    """Which input of a digitiser each came from."""

    def part(self, which: Flags) -> "Pulses":
        inputs = None if self.inputs is None else self.inputs[which]
        return Pulses(self.ticks[which], self.height[which], inputs)


def input_numbers(board: Numbers, channel: Numbers) -> Numbers:
    if not board.any():
        return channel
    return np.asarray(np.clip(board, -1, 2**16 - 1) * float(_INPUTS_PER_BOARD) + channel)


def input_name(number: int) -> str:
    board, channel = divmod(number, _INPUTS_PER_BOARD)
    return f"{board}:{channel}" if board else str(channel)


def by_input(piece: Pulses) -> Iterator[tuple[int, Flags | slice]]:
    inputs = piece.inputs
    if inputs is None:
        yield 0, slice(None)
        return
    low, high = inputs.min(), inputs.max()
    require(0 <= low <= high < 2**32, "an event's input number is missing or impossible")
    if low == high:
        yield int(low), slice(None)
        return
    numbers = np.unique(inputs).tolist()
    require(len(numbers) <= _MOST_INPUTS, f"the file has over {_MOST_INPUTS} inputs")
    for number in numbers:
        yield int(number), inputs == number


def picked(name: str, pieces: Iterable[Pulses]) -> Iterator[Pulses]:
    board, _, channel = name.rpartition(":")
    number = int(board or 0) * _INPUTS_PER_BOARD + int(channel)
    seen: set[int] = set()
    for piece in pieces:
        for one, own in by_input(piece):
            seen.add(one)
            if one == number:
                yield piece if isinstance(own, slice) else piece.part(own)
    names = ", ".join(map(input_name, sorted(seen)[:_MOST_INPUTS]))
    require(number in seen, f"--digitiser-channel names no input of the file, which has {names}")


def among(known: list[int], wanted: int | None, pieces: Iterable[Pulses]) -> Iterator[Pulses]:
    """The `wanted` input, or all, of a file that was found to have the `known` ones."""
    for piece in pieces:
        for number, own in by_input(piece):
            require(
                number in known,
                f"input {input_name(number)} appears only far into the file; give "
                f"--digitiser-channel with one input, or with {ALL_INPUTS}",
            )
            if number == wanted:
                yield piece if isinstance(own, slice) else piece.part(own)
        if wanted is None:
            yield piece


def alike(heights: list[Numbers]) -> bool:
    """Whether a chi-squared test finds one spectrum in all, so that summing blurs nothing."""
    if len(heights) == 1:
        return True
    pooled = np.concatenate(heights)
    bins = int(np.clip(len(pooled) / len(heights) / 20, 8, 512))
    edges = np.unique(np.quantile(pooled, np.linspace(0, 1, bins + 1)[1:-1], method="lower"))
    counts = np.array([np.bincount(edges.searchsorted(x), minlength=bins) for x in heights])
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(pooled)
    freedom = (len(counts) - 1) * (counts.shape[1] - 1)
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    return bool(chi_squared < freedom + 5 * (2 * freedom) ** 0.5 + 10)

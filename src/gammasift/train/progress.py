"""Progress on standard error: a line for each step done, and bars where there is a terminal."""

import logging
import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
log = logging.getLogger("gammasift.train")
_LINES = 10


def with_bar(items: Iterable[Item], label: str) -> Iterable[Item]:
    from tqdm import tqdm  # of the `train` extra

    shown = log.isEnabledFor(logging.INFO)
    bar: Iterable[Item] = tqdm(items, label, leave=False, disable=None if shown else True, delay=1)
    return bar


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int, label: str
) -> Iterator[Result]:
    """Results in order. A log that is no terminal gets a line for each tenth."""
    for done, result in enumerate(_mapped(partial(_on_one_thread, function), items, workers), 1):
        if done * _LINES // len(items) > (done - 1) * _LINES // len(items) and len(items) > _LINES:
            log.info("%s: %d of %d", label, done, len(items))
        yield result


def _mapped(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    if workers == 1 or len(items) < 2:
        yield from map(function, items)
        return
    # PyTorch's threads don't survive a fork.
    with multiprocessing.get_context("spawn").Pool(min(workers, len(items))) as pool:
        yield from pool.imap(function, items)


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with threadpool_limits(1):
        return function(item)

"""Work that is begun before its outcome is asked for, so that no core waits for another."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat, takewhile
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_ahead(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, depth: int) -> Iterator[Outcome]:
    """Like `map`, with up to `depth` further items in hand. Closing it waits only for those that have been begun."""
    pool, pending = ThreadPoolExecutor(threads, "downlook-ahead"), deque[Future[Outcome]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[Item], depth: int) -> Iterator[Item]:
    """`items`, none of which is None, made in another thread."""
    made = map_ahead(lambda rest: next(rest, None), repeat(iter(items)), 1, depth)
    yield from takewhile(lambda item: item is not None, made)

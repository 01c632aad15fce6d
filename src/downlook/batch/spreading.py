"""Keeps several workers busy with a batch's tasks, on this machine or on a cluster."""

from collections.abc import Generator, Iterable
from typing import Protocol

from downlook.batch.task import Outcome, Task


class Crew(Protocol):
    def size(self) -> int:
        """How many tasks it can take at once, just now."""

    def begin(self, number: int, task: Task) -> None: ...

    def collect(self) -> dict[int, Outcome]:
        """Those that have ended since the last call, by number. It waits a moment if there are none."""


def spread(steps: Iterable[Task | Outcome], crew: Crew) -> Generator[Outcome, None, None]:
    """Each step's outcome, in order.

    No more tasks are out than there are workers. So none waits behind another while a worker is idle, and none is
    blamed for the crash of a worker at which it only waited.
    """
    ahead, is_all_sent, turn, running = enumerate(steps), False, 0, 0
    ready: dict[int, Outcome] = {}
    while running or ready or not is_all_sent:
        if turn in ready:
            yield ready.pop(turn)
            turn += 1
        elif not is_all_sent and running < max(crew.size(), 1):
            number, step = next(ahead, (0, None))
            if step is None:
                is_all_sent = True
            elif isinstance(step, Task):
                crew.begin(number, step)
                running += 1
            else:
                ready[number] = step
        else:
            ended = crew.collect()
            ready, running = ready | ended, running - len(ended)

"""What every task offers, and the validation split that they share."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from downlook.records import Array, Labels, Warn
from downlook.training.job import Job
from downlook.training.verdict import Evaluation

Item = TypeVar("Item")
Part = Literal["train", "test"]


class Task(Protocol[Item]):
    noun: str
    """For its items, in the plural."""

    def default_method(self, data: Path, given: Mapping[str, object]) -> str | None:
        """The method that suits `data` and the `given` settings, or None where that is not this task's kind of data."""

    def read(self, data: Sequence[Path], part: Part, settings: Any, job: Job) -> list[Item]:
        """Checked as far as can be done quickly. Nothing of the other part is opened. `settings` are the method's."""

    def choices_in(self, items: Sequence[Item]) -> dict[str, object]:
        """What settings left at `auto` came to, so that `evaluate` reads the same data."""
        return {}

    def for_teacher(self, items: list[Item], job: Job) -> list[Item]:
        """What a method's teacher is trained on."""
        return items

    def labels(self, items: Sequence[Item]) -> Labels: ...

    def check_known(self, items: Sequence[Item], labels: Labels, warn: Warn) -> None:
        """Of test items that a model with these `labels` cannot get right."""
        return

    def hold_out(self, items: Sequence[Item], share: float, seed: int) -> list[int]:
        """Those for validation."""

    def judge(
        self,
        items: Sequence[Item],
        predictions: Sequence[Sequence[Array]],
        labels: Labels,
        thresholds: Mapping[str, float] | None,
    ) -> Evaluation:
        """`predictions` has those of each item's examples. Without `thresholds`, the best ones are chosen."""

    def builtin(self, items: Sequence[Item], data: Sequence[Path], job: Job) -> tuple[Labels, list[list[Array]]]:
        """What `analyze` uses untrained, on these items."""


def hold_out_groups(groups: Sequence[Hashable], tags: Sequence[Sequence[str]], share: float, seed: int) -> list[int]:
    """Whole groups, holding about `share` of each tag's items. Every tag keeps at least half of its items."""
    members, totals = defaultdict(list), Counter(tag for own in tags for tag in own)
    for index, group in enumerate(groups):
        members[group].append(index)
    shuffled = list(members.values())
    np.random.default_rng(seed).shuffle(shuffled)
    held: list[int] = []
    taken = Counter[str]()
    for indices in shuffled if share else ():
        brought = Counter(tag for index in indices for tag in tags[index])
        if any(2 * (taken[tag] + count) > totals[tag] for tag, count in brought.items()):
            continue
        # Taken where that brings the tags nearer to their shares, on the whole.
        if sum(count * (share * totals[tag] - taken[tag] - count / 2) for tag, count in brought.items()) > 0:
            held += indices
            taken += brought
    return sorted(held)

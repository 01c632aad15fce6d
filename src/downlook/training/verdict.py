"""How well predictions fit the truth."""

from dataclasses import dataclass, field

from downlook.records import Array


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    shares: Array
    """Of the items of each row's class, the share in which each column's class was reported: rightly on the
    diagonal, and wrongly elsewhere."""


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, float]
    """Fractions. The first one picks the checkpoint."""
    count: int
    """Of the clips or pictures that were judged."""
    per_class: list[dict[str, str | int | float | None]] = field(default_factory=list)
    confusion: Confusion | None = None
    thresholds: dict[str, float] = field(default_factory=dict)

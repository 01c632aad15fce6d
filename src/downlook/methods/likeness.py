"""`likeness`: learns which parts of the built-in descriptor tell a site's people apart, and which only its cameras."""

from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional
from torch.optim import Adam, Optimizer

from downlook.methods.method import Batch, Learner, MethodSettings, default
from downlook.models.metric import Metric
from downlook.people.likeness import LENGTH, Whitening, variations
from downlook.records import Labels, Progress

_TEMPERATURE = 0.1


class Settings(MethodSettings):
    epochs: int = default("epochs", 10)
    batch_size: int = default("batch_size", 128)
    refit: bool = default("refit", True)
    rank: int = Field(600, ge=1, le=1500)
    """How many directions of a person's variation are played down."""


class Likeness(Learner[Settings]):
    network: Metric

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = Metric(LENGTH, settings.rank)

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        views, identities = map(torch.cat, zip(*((batch["views"], batch["target"]) for batch in batches), strict=True))
        descriptors = views.flatten(0, 1).numpy()
        spread = variations(descriptors, identities.repeat_interleave(views.shape[1]).numpy())
        whitening = Whitening.fit(spread, descriptors.mean(0))
        axes, shrinkage = (
            torch.from_numpy(part[-self.settings.rank :]) for part in (whitening.axes, whitening.shrinkage)
        )
        self.network.center.copy_(torch.from_numpy(whitening.center))
        self.network.axes[: len(axes)] = axes
        self.network.log_kept.data[: len(axes)] = (1 - shrinkage).log()

    def optimizers(self) -> list[Optimizer]:
        return [Adam(self.parameters(), self.settings.learning_rate, weight_decay=self.settings.weight_decay)]

    def forward(self, batch: Batch, phase: int) -> Tensor:
        """Supervised contrast: a picture's fellows should stand out among the batch."""
        seen = functional.normalize(self.predict(batch), dim=1)
        is_self = torch.eye(len(seen), dtype=torch.bool, device=seen.device)
        is_fellow = (batch["target"][:, None] == batch["target"]) & ~is_self
        log_chances = (seen @ seen.T / _TEMPERATURE).float().masked_fill(is_self, -1e4).log_softmax(1)
        return -(log_chances * is_fellow).sum() / is_fellow.sum().clamp(min=1)

    def predict(self, batch: Batch) -> Tensor:
        with torch.autocast(batch["views"].device.type, enabled=False):  # what is kept is a small remainder
            return self.network(batch["views"].mean(1))

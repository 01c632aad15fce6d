"""`tubes`: each person in each window is an instance, described once by frozen networks and by their movement."""

from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor
from torch.optim import Adam, Optimizer

from downlook.actions.descriptions import PARTS
from downlook.errors import DownlookError
from downlook.methods.actions import ActionSettings
from downlook.methods.method import Batch, Learner, default
from downlook.models import multi_instance
from downlook.models.tube_head import TubeHead
from downlook.records import Array, Labels, Progress

_SAY_OF = {"look": 1.0, "pace": 0.4, "track": 0.4, "flow": 1.5, "company": 0.5, "pair": 0.7}
"""How large each part of a description is made, and so how readily it is learned from."""
_RIVALRY_DECAY = 0.05


class Settings(ActionSettings):
    epochs: int = default("epochs", 60)
    learning_rate: float = default("learning_rate", 0.1)
    weight_decay: float = default("weight_decay", 0.03)
    refit: bool = default("refit", True)
    r: float = Field(1.0, ge=0.001, le=1000)
    """How much LSE is like a maximum."""
    words: float = Field(1.0, ge=0, le=100)
    """How much the classes' names count at the start. 0 suits names that are codes."""


class Tubes(Learner[Settings]):
    network: TubeHead
    is_action: Tensor
    clip_count: Tensor

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = TubeHead(sum(PARTS.values()), len(labels.classes))
        self.register_buffer("is_action", torch.tensor([name != labels.background for name in labels.classes]))
        self.register_buffer("clip_count", torch.ones(()))

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        bags, missed = [], []
        for batch in batches:
            bags += [bag[present] for bag, present in zip(batch["tubes"], batch["present"], strict=True)]
            missed.append(batch["tags"][~batch["present"].any(1)])
        # Such clips are mostly empty, but some are too dark or too close. One imagined empty one steadies the count.
        tags, empty = (
            torch.cat(missed),
            ~self.is_action if self.labels.background else self.labels.exclusive / len(self.is_action),
        )
        self.network.without_tubes.copy_((tags.sum(0) + empty) / (len(tags) + 1))
        tubes, scales = torch.cat(bags), []
        if not len(tubes):
            raise DownlookError("--set validation", "everyone who is found is in the validation clips; set it to 0")
        for spread, name in zip(tubes.std(0, correction=0).split(list(PARTS.values())), PARTS, strict=True):
            # A number that hardly varies in training must not run away when it does vary.
            floor = max(0.3 * float(spread.mean()), 0.003 if name in ("look", "pair") else 0.02)
            scales.append(_SAY_OF[name] / len(spread) ** 0.5 / (spread + floor))
        self.network.center.copy_(tubes.mean(0))
        self.network.scale.copy_(torch.cat(scales))
        self.network.prior.copy_(self.settings.words * hints["weights_from_words"])
        self.network.bias.data.fill_(0 if self.labels.exclusive else -1)
        self.clip_count.fill_(len(bags))

    def optimizers(self) -> list[Optimizer]:
        return [Adam(self.parameters(), self.settings.learning_rate)]

    def forward(self, batch: Batch, phase: int) -> Tensor:
        scores, present = self._scores(batch), batch["present"]
        pooled = multi_instance.sum_pool(scores, present, self.settings.r) * self.is_action
        losses = multi_instance.tag_loss(pooled, batch["tags"], batch["known"], self.labels.exclusive)
        # A prior: the more clips there are, the less it counts.
        decay = self.settings.weight_decay * self.network.weight.square().sum()
        decay = decay + _RIVALRY_DECAY * self.network.rivalry.square().sum()
        return (losses * present.any(1)).mean() + decay / self.clip_count

    def predict(self, batch: Batch) -> Tensor:
        """A clip has what its most telling tube has."""
        best = multi_instance.max_pool(self._scores(batch), batch["present"]) * self.is_action
        chances = multi_instance.probabilities(best.double(), self.labels.exclusive)
        return chances.where(batch["present"].any(1, keepdim=True), self.network.without_tubes)

    def score_tube(self, description: Array) -> Array:
        return self.predict({"tubes": torch.from_numpy(description)[None, None], "present": torch.ones(1, 1).bool()})[
            0
        ].numpy()

    def _scores(self, batch: Batch) -> Tensor:
        """Padding is never touched, or one long clip would make its whole batch as dear."""
        tubes, present = batch["tubes"], batch["present"]
        with torch.autocast(tubes.device.type, enabled=False):  # descriptions differ in their third digit
            evidence = self.network(tubes[present])
            scores = evidence if self.labels.exclusive else self.network.log_odds(evidence)
        return multi_instance.in_bags(scores, present)

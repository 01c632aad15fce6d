"""`miml`: the 360Action paper's method."""

from collections.abc import Iterable, Mapping
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.optim import SGD, Optimizer

from downlook.methods.actions import ActionSettings
from downlook.methods.method import Batch, Learner, default
from downlook.models import multi_instance
from downlook.models.miml import MimlHead, Pooling, grad_cam, split_into_instances
from downlook.records import Array, Labels, Progress

TRUNK_FILE = "trunk.safetensors"


class Settings(ActionSettings):
    epochs: int = default("epochs", 50)
    batch_size: int = default("batch_size", 32)
    learning_rate: float = default("learning_rate", 0.01)
    halve_every: int = Field(10, ge=1)
    """Epochs after which the learning rate is halved."""
    depth: Literal[18, 34] = 34
    """Of the ImageNet ResNet that is inflated where no weights are given."""
    weights: str = ""
    """The path of a Kinetics checkpoint of 3D-ResNets-PyTorch."""
    height: int = Field(800, ge=64, le=1600)
    """Of the panorama, in pixels."""
    clip_every_s: float = Field(0.0, ge=0, le=2.5)
    """The least time from one 16-frame clip's start to the next one's."""
    mask: bool = True
    """Zero the features where there is nobody."""
    pooling: Pooling = "lse"
    """Of the blocks' scores; avg-pool and max-pool pool the whole feature map instead."""
    k: int = Field(8, ge=1, le=1000)
    """A block's width, in columns of the feature map."""
    r: float = Field(0.8, ge=0.001, le=1000)
    """How much LSE is like a maximum."""
    alpha: float = Field(0.001, ge=0)
    """The weight of the sparsity term."""
    standardize: bool = False
    """Scale each feature by its spread in the training data, which few clips need in order to be learned from."""


def small(count: int) -> Mapping[str, object]:
    """Blocks span the same angle as the paper's."""
    return {"depth": 18, "height": 384, "k": 4, "clip_every_s": 2.0, "standardize": True, "learning_rate": 0.1}


class Miml(Learner[Settings]):
    network: MimlHead

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = MimlHead(512, len(labels.classes), settings.pooling, settings.r)

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        if self.settings.standardize:
            instances = torch.cat([batch["instances"][batch["present"]] for batch in batches])
            spread = instances.std(0, correction=0)
            self.network.center.copy_(instances.mean(0))
            self.network.spread.copy_(2 * (spread + 0.3 * spread.mean()) + 1e-6)

    def optimizers(self) -> list[Optimizer]:
        return [SGD(self.parameters(), self.settings.learning_rate, 0.9, weight_decay=self.settings.weight_decay)]

    def rate(self, epoch: float) -> float:
        return 0.5 ** (epoch // self.settings.halve_every)

    def forward(self, batch: Batch, phase: int) -> Tensor:
        """Eq. 12."""
        pooled, scores = self.network(batch["instances"], batch["present"])
        loss = multi_instance.tag_loss(pooled, batch["tags"], batch["known"], self.labels.exclusive)
        if not self.settings.pooling.endswith("-pool"):
            loss = loss + self.settings.alpha * multi_instance.sparsity(scores, batch["present"])
        return loss.mean()

    def predict(self, batch: Batch) -> Tensor:
        pooled = self.network(batch["instances"], batch["present"])[0]
        return multi_instance.probabilities(pooled.double(), self.labels.exclusive)

    def localize(self, features: Array, mask: Array) -> tuple[Array, Array]:
        """Each action's probability in one clip, and its heat map.

        The gradient is that of the log-odds. It is eq. 13's over p (1 - p), and does not vanish when p rounds to 1.
        """
        with torch.enable_grad():
            masked = masked_features(features, mask, self.settings).requires_grad_()
            instances = split_into_instances(masked, self.settings.k, self.settings.pooling)[None]
            log_odds = self.network(instances, torch.ones(instances.shape[:2]).bool())[0][0].double()
            if self.labels.exclusive:
                log_odds = log_odds - log_odds.expand(len(log_odds), -1).masked_fill(
                    torch.eye(len(log_odds)).bool(), -1e9
                ).logsumexp(1)
            return log_odds.sigmoid().detach().numpy(), grad_cam(log_odds, masked).numpy()


def masked_features(features: Array, mask: Array, settings: Settings) -> Tensor:
    return torch.tensor(features * mask if settings.mask else features, dtype=torch.float32)

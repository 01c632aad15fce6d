"""`bag-of-tricks` and `pcb`: UAV-Human's Table 5."""

from collections.abc import Mapping
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import SGD, Adam, Optimizer

from downlook.methods.method import Batch, default, dropped_at, epochs_for, same_as
from downlook.methods.pictures import CropSettings, FineTuner, ResNet
from downlook.models.reid import BagOfTricks, Pcb, hard_triplet_loss
from downlook.records import Labels


class ReidSettings(CropSettings):
    batch_size: int = default("batch_size", 64)
    weight_decay: float = default("weight_decay", 0.0005)
    backbone: ResNet = "resnet50"
    """From timm."""
    each: int = Field(1, ge=1, le=64)
    """How many pictures of a person go into a batch together."""
    mirror: bool = False
    """Describe a picture together with its mirror image."""


class TricksSettings(ReidSettings):
    epochs: int = default("epochs", 120)
    learning_rate: float = default("learning_rate", 0.00035)
    shift: float = same_as(CropSettings, "shift", 10 / 128)
    erase: float = same_as(CropSettings, "erase", 0.5)
    each: int = same_as(ReidSettings, "each", 4)
    margin: float = Field(0.3, ge=0)
    """Of the triplet loss."""
    center_weight: float = Field(0.0005, ge=0)
    """Of the centre loss."""
    stem_relu: bool = False
    """The authors' ResNet lacks its first ReLU, which ImageNet weights take many steps to get over."""


class PcbSettings(ReidSettings):
    epochs: int = default("epochs", 60)
    learning_rate: float = default("learning_rate", 0.1)
    height: int = same_as(CropSettings, "height", 384)
    stripes: int = Field(6, ge=1, le=32)
    """From head to foot."""


def small_pictures(count: int) -> dict[str, object]:
    size = {
        "backbone": "resnet18",
        "height": 128,
        "width": 64,
        "batch_size": 32,
        "epochs": epochs_for(7_000, count, 40),
    }
    return size | {"recolour": 0.4, "shift": 0.1, "mirror": True}


def small_pcb(count: int) -> Mapping[str, object]:
    return small_pictures(count) | {"stripes": 4, "validation": 0.1}


def small_tricks(count: int) -> Mapping[str, object]:
    # With few people, those kept for validation are missed.
    return small_pictures(count) | {"learning_rate": 0.001, "stem_relu": True, "refit": count < 2_000}


class Tricks(FineTuner[TricksSettings]):
    network: BagOfTricks

    def __init__(self, settings: TricksSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = BagOfTricks(len(labels.classes), settings.backbone, settings.stem_relu)
        self.centers = nn.Parameter(torch.zeros(len(labels.classes), self.network.base.num_features))

    def optimizers(self) -> list[Optimizer]:
        # The centres have to keep up with the features, which the common rate is far too low for.
        groups: list[dict[str, Any]] = [
            {"params": self.network.parameters()},
            {"params": [self.centers], "lr": 0.02, "weight_decay": 0},
        ]
        return [Adam(groups, self.settings.learning_rate, weight_decay=self.settings.weight_decay, fused=True)]

    def paper_rate(self, epoch: float) -> float:
        warmth = min(0.01 + 0.99 * epoch / (self.settings.epochs * 10 / 120), 1)
        return warmth * dropped_at(epoch, self.settings.epochs, (40 / 120, 70 / 120))

    def forward(self, batch: Batch, phase: int) -> Tensor:
        identities, (features, normed) = batch["target"], self.network(batch["picture"])
        return (
            functional.cross_entropy(self.network.classifier(normed), identities, label_smoothing=0.1)
            + hard_triplet_loss(features, identities, self.settings.margin)
            + self.settings.center_weight * (features - self.centers[identities]).square().sum(1).mean()
        )

    def predict(self, batch: Batch) -> Tensor:
        return torch.stack([self.network(seen)[1] for seen in both_ways(batch, self.settings)]).mean(0)


class Stripes(FineTuner[PcbSettings]):
    network: Pcb

    def __init__(self, settings: PcbSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = Pcb(len(labels.classes), settings.backbone, settings.stripes)

    def optimizers(self) -> list[Optimizer]:
        rate, heads = (
            self.settings.learning_rate,
            [*self.network.reduce.parameters(), *self.network.classifiers.parameters()],
        )
        groups: list[dict[str, Any]] = [{"params": self.network.base.parameters(), "lr": rate / 10}, {"params": heads}]
        return [SGD(groups, rate, 0.9, weight_decay=self.settings.weight_decay)]

    def paper_rate(self, epoch: float) -> float:
        return dropped_at(epoch, self.settings.epochs, (40 / 60,))

    def forward(self, batch: Batch, phase: int) -> Tensor:
        logits = self.network.classify(self.network(batch["picture"]))
        return functional.cross_entropy(logits, batch["target"][:, None].expand(-1, logits.shape[2])) * logits.shape[2]

    def predict(self, batch: Batch) -> Tensor:
        stripes = torch.stack([self.network(seen) for seen in both_ways(batch, self.settings)]).mean(0)
        return functional.normalize(stripes, dim=1).flatten(1)


def both_ways(batch: Batch, settings: ReidSettings) -> list[Tensor]:
    return [batch["picture"], *[batch["picture"].flip(2)] * settings.mirror]

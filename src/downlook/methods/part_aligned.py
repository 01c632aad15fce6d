"""`part-aligned`, of UAV-Human's Table 5."""

from collections.abc import Mapping
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.optim import SGD, Adam, Optimizer

from downlook.methods.method import Batch, default, epochs_for, same_as
from downlook.methods.pictures import FineTuner
from downlook.methods.reid import ReidSettings, both_ways, small_pictures
from downlook.models.part_aligned import PartAligned, violating_triplet_loss
from downlook.records import Labels


class Settings(ReidSettings):
    epochs: int = default("epochs", 750)
    batch_size: int = default("batch_size", 180)
    weight_decay: float = default("weight_decay", 0.0002)
    height: int = Field(160, ge=32, le=2048, multiple_of=8, description=ReidSettings.model_fields["height"].description)
    width: int = Field(80, ge=32, le=2048, multiple_of=8, description=ReidSettings.model_fields["width"].description)
    each: int = same_as(ReidSettings, "each", 10)
    backbone: Literal["googlenet", "resnet18", "resnet34", "resnet50"] = "googlenet"  # type: ignore[assignment]
    """Of the appearance stream. GoogLeNet starts from nothing, and the ResNets come from timm."""
    part_width: float = Field(1.0, gt=0, le=4)
    """The share of OpenPose's channels that the part stream has."""
    margin: float = Field(0.2, ge=0)
    """Of the triplet loss."""


def small(count: int) -> Mapping[str, object]:
    size = {"height": 96, "width": 48, "part_width": 0.125, "each": 4, "epochs": epochs_for(3_500, count, 40)}
    return small_pictures(count) | size | {"learning_rate": 0.0005, "validation": 0.1 * (count >= 2_000)}


class Aligned(FineTuner[Settings]):
    network: PartAligned

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = PartAligned(settings.backbone, settings.part_width)

    def pretrained_part(self) -> nn.Module | None:
        return None if self.settings.backbone == "googlenet" else self.network.base

    def optimizers(self) -> list[Optimizer]:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        if self.settings.recipe == "small":
            return [Adam(self.parameters(), rate, weight_decay=decay, fused=True)]
        return [SGD(self.parameters(), rate, 0.9, weight_decay=decay)]

    def paper_rate(self, epoch: float) -> float:
        return 0.2 ** (epoch * 3.75 // self.settings.epochs)

    def forward(self, batch: Batch, phase: int) -> Tensor:
        return violating_triplet_loss(self.network(batch["picture"]), batch["target"], self.settings.margin)

    def predict(self, batch: Batch) -> Tensor:
        return torch.stack([self.network(seen) for seen in both_ways(batch, self.settings)]).mean(0)

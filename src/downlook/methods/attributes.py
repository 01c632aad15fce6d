"""`attributes`: UAV-Human's Table 6."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from downlook.methods.method import Batch, default, epochs_for, same_as
from downlook.methods.pictures import CropSettings, FineTuner
from downlook.models.attributes import AttributeNet
from downlook.records import ATTRIBUTES, Labels


class Settings(CropSettings):
    """The paper names its backbones and nothing else, so the rest is a usual fine-tuning."""

    epochs: int = default("epochs", 30)
    batch_size: int = default("batch_size", 64)
    learning_rate: float = default("learning_rate", 0.0005)
    weight_decay: float = default("weight_decay", 0.05)
    shift: float = same_as(CropSettings, "shift", 0.08)
    recolour: float = same_as(CropSettings, "recolour", 0.1)
    backbone: Literal["resnet18", "resnet34", "resnet50", "densenet121"] = "resnet50"
    """From timm."""


def small(count: int) -> Mapping[str, object]:
    size = {"backbone": "resnet18", "height": 128, "width": 64, "batch_size": 32, "learning_rate": 0.002}
    return size | {"epochs": epochs_for(15_000, count, 30)}


class Attributes(FineTuner[Settings]):
    network: AttributeNet

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = AttributeNet([len(values) for values in ATTRIBUTES.values()], settings.backbone)

    def optimizers(self) -> list[Optimizer]:
        return [
            AdamW(self.parameters(), self.settings.learning_rate, weight_decay=self.settings.weight_decay, fused=True)
        ]

    def forward(self, batch: Batch, phase: int) -> Tensor:
        pairs = zip(self.network(batch["picture"]), batch["target"].T, strict=True)
        return torch.stack(
            [functional.cross_entropy(*pair, ignore_index=-1, reduction="none") for pair in pairs]
        ).mean()

    def predict(self, batch: Batch) -> Tensor:
        return torch.cat([logits.softmax(1) for logits in self.network(batch["picture"])], 1)

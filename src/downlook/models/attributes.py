"""UAV-Human's baseline for attributes: one backbone, and a classifier for each."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize


class AttributeNet(nn.Module):
    def __init__(self, value_counts: Sequence[int], backbone: str = "resnet50") -> None:
        super().__init__()
        self.normalize, self._value_counts = Normalize(*IMAGENET), list(value_counts)
        self.base: Any = backbone_named(backbone, num_classes=0)
        self.classifiers = nn.Linear(self.base.num_features, sum(value_counts))

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        """uint8 (batch, height, width, 3) to logits for each attribute."""
        return self.classifiers(self.base(self.normalize(pictures))).float().split(self._value_counts, 1)

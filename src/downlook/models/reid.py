"""Networks that tell people apart: Bag of Tricks (Luo et al., 2019) and PCB (Sun et al., 2018)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize


def resnet_at_stride_16(backbone: str) -> Any:
    resnet: Any = backbone_named(backbone, num_classes=0, global_pool="")
    for layer in resnet.layer4[0].modules():
        if isinstance(layer, nn.Conv2d):
            layer.stride = (1, 1)
    return resnet


class BagOfTricks(nn.Module):
    def __init__(self, identities: int, backbone: str = "resnet50", stem_relu: bool = False) -> None:
        super().__init__()
        self.normalize, self.base = Normalize(*IMAGENET), resnet_at_stride_16(backbone)
        if not stem_relu:  # as in the authors' code
            self.base.act1 = nn.Identity()
        self.bottleneck = nn.BatchNorm1d(self.base.num_features)
        self.bottleneck.bias.requires_grad_(False)
        self.classifier = nn.Linear(self.base.num_features, identities, bias=False)
        nn.init.normal_(self.classifier.weight, std=1e-3)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 (batch, height, width, 3) to features before and after the batch norm."""
        features = self.base(self.normalize(pictures)).mean((2, 3))
        return features, self.bottleneck(features)


class Pcb(nn.Module):
    def __init__(self, identities: int, backbone: str = "resnet50", stripes: int = 6) -> None:
        super().__init__()
        self.normalize, self.base = Normalize(*IMAGENET), resnet_at_stride_16(backbone)
        reduce = nn.Conv1d(self.base.num_features, 256, 1, bias=False)
        self.reduce = nn.Sequential(nn.Dropout(0.5), reduce, nn.BatchNorm1d(256), nn.ReLU())
        self.classifiers = nn.ModuleList(nn.Linear(256, identities) for _ in range(stripes))

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 (batch, height, width, 3) to (batch, channels, stripes)."""
        return functional.adaptive_avg_pool2d(self.base(self.normalize(pictures)), (len(self.classifiers), 1))[..., 0]

    def classify(self, stripes: Tensor) -> Tensor:
        """(batch, identities, stripes)."""
        reduced = self.reduce(stripes).unbind(2)
        return torch.stack([head(stripe) for head, stripe in zip(self.classifiers, reduced, strict=True)], 2)


def hard_triplet_loss(features: Tensor, identities: Tensor, margin: float) -> Tensor:
    """Each picture's furthest fellow should be nearer, by `margin`, than its nearest stranger."""
    distances = (features.float()[:, None] - features.float()).square().sum(-1).clamp(min=1e-12).sqrt()
    is_same = identities[:, None] == identities
    return ((distances * is_same).amax(1) - distances.masked_fill(is_same, 1e9).amin(1) + margin).relu().mean()

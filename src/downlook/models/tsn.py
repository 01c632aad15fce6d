"""Temporal segment networks (Wang et al., 2016): one 2D network on a snippet from each part of a clip."""

from typing import Self

import torch
from torch import Tensor, nn

from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize


class Tsn(nn.Module):
    """uint8 (batch, frames, height, width, 3) to a map of logits, (batch, classes, height / 32, width / 32)."""

    def __init__(self, classes: int, backbone: str, dropout: float, is_motion: bool, freezes_norms: bool) -> None:
        """With `is_motion`, three frames in grey are one snippet's three colours."""
        super().__init__()
        self.is_motion, self.freezes_norms = is_motion, freezes_norms
        self.normalize, self.base = Normalize(*IMAGENET), backbone_named(backbone, num_classes=0)
        self.dropout, self.classifier = nn.Dropout(dropout), nn.Conv2d(self.base.num_features, classes, 1)
        nn.init.normal_(self.classifier.weight, std=0.001)
        for norm in self._frozen():
            norm.requires_grad_(False)

    def _frozen(self) -> list[nn.Module]:
        norms: list[nn.Module] = [layer for layer in self.base.modules() if isinstance(layer, nn.BatchNorm2d)]
        return norms[1:] * self.freezes_norms

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for norm in self._frozen():
            norm.eval()
        return self

    def forward(self, videos: Tensor) -> Tensor:
        snippets = videos.float().mean(-1).unflatten(1, (-1, 3)).movedim(2, -1) if self.is_motion else videos
        maps = self.base.forward_features(self.normalize(snippets.flatten(0, 1).contiguous()))
        logits = self.classifier(maps * self.dropout(torch.ones_like(maps[:, :, :1, :1])))
        return logits.unflatten(0, (len(videos), -1)).mean(1)

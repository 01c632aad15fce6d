"""MiCT-Net (Zhou et al., 2018): a 2D ResNet with a 3D convolution added at its stem and at each stage."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize


def _across_time(inputs: int, outputs: int, size: int, stride: tuple[int, int, int]) -> nn.Module:
    """Padded in time only at the end, so that it starts at the frame that the 2D path takes."""
    conv, norm = (
        nn.Conv3d(inputs, outputs, size, stride, (0, size // 2, size // 2), bias=False),
        nn.BatchNorm3d(outputs),
    )
    nn.init.constant_(norm.weight, 0.1)  # or it would drown what the 2D path has from ImageNet
    return nn.Sequential(nn.ZeroPad3d((0, 0, 0, 0, 0, size - 1)), conv, norm, nn.ReLU())


def _by_frame(layers: nn.Module, x: Tensor) -> Tensor:
    return layers(x.transpose(1, 2).flatten(0, 1)).unflatten(0, (len(x), -1)).transpose(1, 2)


class Mict(nn.Module):
    """uint8 (batch, frames, height, width, 3) to a map of logits, (batch, classes, height / 32, width / 32)."""

    def __init__(self, classes: int, backbone: str) -> None:
        super().__init__()
        self.normalize, self.base = Normalize(*IMAGENET), backbone_named(backbone, num_classes=0)
        self.stem = _across_time(3, 64, 7, (1, 2, 2))
        widths = itertools.pairwise((64, 64, 128, 256, 512))
        self.mixers = nn.ModuleList(_across_time(a, b, 3, (b // a,) * 3) for a, b in widths)
        self.dropout, self.classifier = nn.Dropout(0.5), nn.Conv2d(512, classes, 1)

    def forward(self, videos: Tensor) -> Tensor:
        x, base = self.normalize(videos).transpose(1, 2), self.base
        flat = _by_frame(nn.Sequential(base.conv1, base.bn1, base.act1, base.maxpool), x[:, :, ::2])
        x = flat + functional.max_pool3d(self.stem(x), 3, 2, 1)
        for number, mixer in enumerate(self.mixers):
            blocks = base.get_submodule(f"layer{number + 1}")
            x = _by_frame(blocks[1:], _by_frame(blocks[0], x[:, :, :: min(number + 1, 2)]) + mixer(x))
        return self.classifier(x.mean(2) * self.dropout(torch.ones_like(x[:, :, 0, :1, :1])))

"""HigherHRNet (Cheng et al., 2020): everyone's joints at two resolutions, and tags that say whose each is."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize

_WIDTH = 32


class _HrnetTrunk(nn.Module):
    """The stride-4 branch of HRNet-W32."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone: Any = backbone_named(backbone, head="")
        del self.backbone.stage4[-1].fuse_layers[1:]

    def forward(self, x: Tensor) -> Tensor:
        net = self.backbone
        return net.stages(net.bn2(net.conv2(net.bn1(net.conv1(x)).relu())).relu())[0]


class _PyramidTrunk(nn.Module):
    """A stand-in that a CPU can train: a ResNet whose first three stages are added up at stride 4."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone: Any = backbone_named(backbone, features_only=True, out_indices=(1, 2, 3))
        self.lateral = nn.ModuleList(_unit(count, 2 * _WIDTH, 1) for count in self.backbone.feature_info.channels())
        self.smooth = nn.ModuleList(_unit(2 * _WIDTH, count, 3) for count in (_WIDTH, 2 * _WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        *finer, x = (lateral(stage) for lateral, stage in zip(self.lateral, self.backbone(x), strict=True))
        for smooth, stage in reversed(list(zip(self.smooth, finer, strict=True))):
            x = smooth(stage + functional.interpolate(x, scale_factor=2))
        return x


def _unit(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class HigherHrnet(nn.Module):
    def __init__(self, backbone: str = "hrnet_w32", blocks: int = 4, joints: int = 17) -> None:
        from timm.models.resnet import BasicBlock

        super().__init__()
        self.normalize = Normalize(*IMAGENET)
        self.trunk = _HrnetTrunk(backbone) if backbone.startswith("hrnet") else _PyramidTrunk(backbone)
        self.coarse, self.fine = nn.Conv2d(_WIDTH, 2 * joints, 1), nn.Conv2d(_WIDTH, joints, 1)
        enlarge = nn.ConvTranspose2d(_WIDTH + 2 * joints, _WIDTH, 4, 2, 1, bias=False)
        residuals = (BasicBlock(_WIDTH, _WIDTH) for _ in range(blocks))
        self.deconv = nn.Sequential(enlarge, nn.BatchNorm2d(_WIDTH), nn.ReLU(), *residuals)
        for layer in (self.coarse, self.fine):
            nn.init.normal_(layer.weight, std=1e-3)
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (batch, height, width, 3) to heat maps and tags at a quarter of that size, and heat maps at half."""
        features = self.trunk(self.normalize(pictures))
        coarse = self.coarse(features)
        heat, tags = coarse.chunk(2, 1)
        return heat, tags, self.fine(self.deconv(torch.cat([features, coarse], 1)))


def tag_loss(tags: Tensor, is_labelled: Tensor) -> Tensor:
    """Pull plus push, for each picture. Both arguments are (batch, people, joints)."""
    counts, is_there = is_labelled.sum(-1), is_labelled.any(-1)
    means = (tags * is_labelled).sum(-1) / counts.clamp(min=1)
    people = is_there.sum(1)
    pull = (((tags - means[..., None]).square() * is_labelled).sum(-1) / counts.clamp(min=1)).sum(1) / people.clamp(
        min=1
    )
    closeness = (-(means[:, :, None] - means[:, None]).square()).exp() * is_there[:, :, None] * is_there[:, None]
    return pull + 0.5 * (closeness.sum((1, 2)) - people) / (people * (people - 1)).clamp(min=1)

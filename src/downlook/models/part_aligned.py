"""Part-aligned bilinear representations (Suh et al., 2018): appearance pooled under learned maps of body parts."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.backbones import backbone_named
from downlook.models.i3d import INCEPTION_WIDTHS
from downlook.models.pixels import IMAGENET, Normalize


def _convs(widths: Sequence[int], size: int, dilation: int = 1) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [conv := nn.Conv2d(inputs, outputs, size, 1, dilation * (size // 2), dilation), nn.ReLU()]
        nn.init.kaiming_normal_(conv.weight)  # there is no batch norm to keep the signal up
    return layers


class _Inception(nn.ModuleList):
    def __init__(self, inputs: int, widths: Sequence[int], dilation: int) -> None:
        plain, before_3, after_3, before_5, after_5, pooled = widths
        branches = [
            _convs([inputs, plain], 1),
            _convs([inputs, before_3], 1) + _convs([before_3, after_3], 3, dilation),
            _convs([inputs, before_5], 1) + _convs([before_5, after_5], 5, dilation),
            [nn.MaxPool2d(3, 1, 1), *_convs([inputs, pooled], 1)],
        ]
        super().__init__(nn.Sequential(*branch) for branch in branches)
        self.outputs = plain + after_3 + after_5 + pooled

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self], 1)


def _googlenet() -> tuple[nn.Module, int]:
    """To the end of its fourth stage, which is dilated and not pooled. I3D is the same network, inflated."""
    layers = nn.Sequential(nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    layers.extend([*_convs([64, 64], 1), *_convs([64, 192], 3), nn.MaxPool2d(3, 2, 1)])
    channels = 192
    for dilation, stage in enumerate(INCEPTION_WIDTHS[:2], 1):
        for widths in stage.values():
            layers.append(block := _Inception(channels, widths, dilation))
            channels = block.outputs
    return layers, channels


class _OpenPose(nn.Module):
    """VGG-19's first ten layers, and two stages of 38 limb maps and 19 joint maps."""

    def __init__(self, width: float) -> None:
        super().__init__()
        a, b, c, d = (max(round(channels * width), 1) for channels in (64, 128, 256, 512))
        self.outputs, self.trunk = b + 38 + 19, nn.Sequential()
        for widths in ([3, a, a], [a, b, b], [b, c, c, c, c]):
            self.trunk.extend([*_convs(widths, 3), nn.MaxPool2d(2)])
        self.trunk.extend(_convs([c, d, d, c, b], 3))

        def stage(widths: Sequence[int], size: int, last: int) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(*_convs(widths, size), *_convs([b, last], 1), nn.Conv2d(last, maps, 1))
                for maps in (38, 19)
            )

        self.first, self.second = stage([b] * 4, 3, d), stage([self.outputs, *[b] * 5], 7, b)

    def forward(self, x: Tensor) -> Tensor:
        x = features = self.trunk(x)
        for stage in (self.first, self.second):
            x = torch.cat([*(branch(x) for branch in stage), features], 1)
        return x


class _Sketch(nn.Module):
    """A count sketch, in the frequency domain: the product of two is the sketch of their outer product."""

    matrix: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        signs = 2.0 * torch.randint(2, (inputs, 1)) - 1
        self.register_buffer("matrix", signs * functional.one_hot(torch.randint(outputs, (inputs,)), outputs))

    def forward(self, maps: Tensor) -> Tensor:
        return torch.fft.rfft((maps.flatten(2).transpose(1, 2) @ self.matrix).float())


class PartAligned(nn.Module):
    def __init__(self, backbone: str = "googlenet", part_width: float = 1.0) -> None:
        super().__init__()
        self.normalize = Normalize(*IMAGENET)
        if backbone == "googlenet":
            self.base, channels = _googlenet()
        else:
            self.base = backbone_named(backbone, features_only=True, out_indices=(3,), output_stride=8)
            channels = self.base.feature_info.channels()[0]
        pose = _OpenPose(part_width)
        self.looks = nn.Sequential(nn.Conv2d(channels, 512, 1), nn.BatchNorm2d(512, affine=False))
        self.parts = nn.Sequential(pose, nn.Conv2d(pose.outputs, 128, 3, padding=1), nn.BatchNorm2d(128, affine=False))
        self.sketch_looks, self.sketch_parts = _Sketch(512, 512), _Sketch(128, 512)

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 (batch, height, width, 3) to unit descriptors."""
        x = self.normalize(pictures)
        looks = self.looks(features[0] if isinstance(features := self.base(x), list) else features)
        return functional.normalize(self.pool(looks, self.parts(x)), dim=1)

    def pool(self, looks: Tensor, parts: Tensor) -> Tensor:
        """Compact bilinear pooling."""
        return torch.fft.irfft((self.sketch_looks(looks) * self.sketch_parts(parts)).sum(1))


def violating_triplet_loss(descriptors: Tensor, identities: Tensor, margin: float) -> Tensor:
    """The mean over all the batch's triplets that break the margin, in squared distance between unit vectors."""
    squares, is_same = 2 - 2 * descriptors @ descriptors.T, identities[:, None] == identities
    is_fellow = is_same & ~torch.eye(len(is_same), dtype=torch.bool, device=is_same.device)
    losses = (squares[:, :, None] - squares[:, None] + margin).relu() * (is_fellow[:, :, None] & ~is_same[:, None])
    return losses.sum() / (losses > 0).sum().clamp(min=1)

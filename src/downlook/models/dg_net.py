"""DG-Net (Zheng et al., 2019): a network that describes looks, and the painter and critic that it trains with.

The painter and the critic take pictures as `Normalize` gives them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import IMAGENET, Normalize
from downlook.models.reid import resnet_at_stride_16

STRIPES = 4
_SLOPE = 0.2


class Appearance(nn.Module):
    def __init__(self, identities: int, backbone: str) -> None:
        super().__init__()
        self.normalize, self.base = Normalize(*IMAGENET), resnet_at_stride_16(backbone)
        self.necks = nn.ModuleList(
            nn.Sequential(nn.Linear(self.base.num_features, 512), nn.BatchNorm1d(512)) for _ in range(2)
        )
        self.classifiers = nn.ModuleList(nn.Sequential(nn.Dropout(p), nn.Linear(512, identities)) for p in (0.5, 0.75))

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The appearance code (batch, stripes, channels), and the primary and fine-grained features and logits."""
        maps = self.base(x)
        code = functional.adaptive_max_pool2d(maps, (STRIPES, 1))[..., 0].transpose(1, 2)
        features = [neck(maps.amax((2, 3))) for neck in self.necks]
        return code, features, [head(own).float() for head, own in zip(self.classifiers, features, strict=True)]


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation)
    nn.init.kaiming_normal_(conv.weight, _SLOPE)
    return conv


def _plain_norm(channels: int) -> nn.Module:
    return nn.GroupNorm(channels, channels, affine=False)  # an instance norm


def _chain(*convs: nn.Conv2d, normed: bool = False, open_end: bool = False) -> nn.Sequential:
    layers = [[conv, *[_plain_norm(conv.out_channels)] * normed, nn.LeakyReLU(_SLOPE)] for conv in convs]
    return nn.Sequential(*[layer for own in layers for layer in own][: -1 if open_end else None])


class _Residual(nn.Module):
    def __init__(self, channels: int, normed: bool) -> None:
        super().__init__()
        self.body = _chain(_conv(channels, channels), _conv(channels, channels), normed=normed, open_end=True)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Painter(nn.Module):
    """Draws one picture's structure in another's looks."""

    def __init__(self, code_length: int, width: int = 16) -> None:
        super().__init__()
        a, b, c, d = (width << at for at in range(4))
        stem = _chain(_conv(1, a, 3, 2), _conv(a, b), _conv(b, b), _conv(b, c, 3, 2), normed=True)
        self.encoder = nn.Sequential(stem, *(_Residual(c, normed=True) for _ in range(4)))
        spans = [[_conv(c, b, 1), *([_conv(b, b, dilation=reach)] if reach else [])] for reach in (0, 3, 6, 9)]
        self.spans = nn.ModuleList(_chain(*convs, normed=True, open_end=True) for convs in spans)
        self.fuse = _chain(_conv(d, d, 1), normed=True, open_end=True)

        # Each stripe of the code scales and shifts the two norms of one residual block (AdaIN).
        hidden, act = 32 * width, nn.LeakyReLU(_SLOPE)
        self.styles = nn.ModuleList(
            nn.Sequential(nn.Linear(code_length, hidden), act, nn.Linear(hidden, hidden), act, nn.Linear(hidden, 2 * d))
            for _ in range(2 * STRIPES)
        )
        self.blocks = nn.ModuleList(_chain(_conv(d, d), normed=True, open_end=True) for _ in range(2 * STRIPES))
        self.finish = nn.Sequential()
        for inputs, outputs in ((d, c), (c, b)):
            self.finish.extend([nn.Upsample(scale_factor=2), _conv(inputs, outputs, 5), nn.GroupNorm(1, outputs), act])
        self.finish.append(_chain(_conv(b, b), _conv(b, b), last := _conv(b, 3, 1), open_end=True))
        last.weight.data *= 0.1

    def structure(self, x: Tensor) -> Tensor:
        """Of the grey picture, so that colours can come only from the appearance code."""
        x = self.encoder(x.mean(1, keepdim=True))
        return self.fuse(torch.cat([span(x) for span in self.spans], 1))

    def forward(self, structure: Tensor, code: Tensor) -> Tensor:
        x, code = structure, functional.layer_norm(code, code.shape[-1:])  # its size changes as it is learned
        for stripe in range(STRIPES):
            scales, shifts = (
                self.styles[2 * stripe + at](code[:, stripe])[..., None, None].chunk(2, 1) for at in (0, 1)
            )
            y = functional.leaky_relu(self.blocks[2 * stripe](x) * (1 + scales[0]) + shifts[0], _SLOPE)
            x = x + self.blocks[2 * stripe + 1](y) * (1 + scales[1]) + shifts[1]
        return self.finish(x)


class Critic(nn.ModuleList):
    """Says of each patch, at three scales, how real it looks."""

    def __init__(self, width: int = 32) -> None:
        def one_scale(a: int, b: int) -> nn.Module:
            stem = _chain(_conv(3, a, 1), _conv(a, a), _conv(a, a, 3, 2), _conv(a, a), _conv(a, b, 3, 2))
            return nn.Sequential(stem, *(_Residual(b, normed=False) for _ in range(4)), nn.Conv2d(b, 1, 1))

        super().__init__(one_scale(width, 2 * width) for _ in range(3))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.02)

    def forward(self, x: Tensor) -> list[Tensor]:
        return [scale(functional.avg_pool2d(x, 2**level)).float() for level, scale in enumerate(self)]

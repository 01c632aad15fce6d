"""I3D (Carreira and Zisserman, 2017), under the key names of the public PyTorch port of its Kinetics weights."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import Normalize

Triple = tuple[int, int, int]
INCEPTION_WIDTHS = (
    {"3b": (64, 96, 128, 16, 32, 32), "3c": (128, 128, 192, 32, 96, 64)},
    {
        "4b": (192, 96, 208, 16, 48, 64),
        "4c": (160, 112, 224, 24, 64, 64),
        "4d": (128, 128, 256, 24, 64, 64),
        "4e": (112, 144, 288, 32, 64, 64),
        "4f": (256, 160, 320, 32, 128, 128),
    },
    {"5b": (256, 160, 320, 32, 128, 128), "5c": (384, 192, 384, 48, 128, 128)},
)
_POOLS: tuple[tuple[Triple, Triple], ...] = (
    ((1, 3, 3), (1, 2, 2)),
    ((1, 3, 3), (1, 2, 2)),
    ((3, 3, 3), (2, 2, 2)),
    ((2, 2, 2), (2, 2, 2)),
)


def _pad_same(x: Tensor, kernel: Sequence[int], stride: Sequence[int]) -> Tensor:
    """As TensorFlow does: with zeros, and the odd cell at the end."""
    needed = [max(k - (n % s or s), 0) for n, k, s in zip(x.shape[2:], kernel, stride, strict=True)]
    return functional.pad(x, [side for n in reversed(needed) for side in (n // 2, n - n // 2)]) if any(needed) else x


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv3d = nn.Conv3d(inputs, outputs, size, stride, size // 2 if stride == 1 else 0, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=1e-3)
        nn.init.kaiming_normal_(self.conv3d.weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.conv3d.stride[0] > 1:
            x = _pad_same(x, self.conv3d.kernel_size, self.conv3d.stride)
        return self.bn(self.conv3d(x)).relu()


class Mixed(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        b0, b1a, b1b, b2a, b2b, b3b = widths
        self.b0, self.b3b = Unit(inputs, b0), Unit(inputs, b3b)
        self.b1a, self.b1b = Unit(inputs, b1a), Unit(b1a, b1b, 3)
        self.b2a, self.b2b = Unit(inputs, b2a), Unit(b2a, b2b, 3)
        self.outputs = b0 + b1b + b2b + b3b

    def forward(self, x: Tensor) -> Tensor:
        pooled = functional.max_pool3d(x, 3, 1, 1)  # the same as padding with zeros, after a ReLU
        return torch.cat([self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(pooled)], 1)


class I3d(nn.Module):
    """uint8 (batch, frames, height, width, 3) to a map of logits, (batch, classes, height / 32, width / 32)."""

    def __init__(self, classes: int, width: float = 1.0, before_pool: Callable[[int], nn.Module] = nn.Identity) -> None:
        """`before_pool` makes a layer, from its number of channels, for each of the four max-pools that downsample."""
        super().__init__()

        def scaled(channels: int) -> int:
            return channels if width == 1 else max(8 * round(channels * width / 8), 8)

        self.normalize = Normalize((0.5,) * 3, (0.5,) * 3)
        self.Conv3d_1a_7x7 = Unit(3, scaled(64), 7, 2)
        self.Conv3d_2b_1x1, self.Conv3d_2c_3x3 = Unit(scaled(64), scaled(64)), Unit(scaled(64), scaled(192), 3)
        self.stages = [["Conv3d_1a_7x7"], ["Conv3d_2b_1x1", "Conv3d_2c_3x3"]]
        ends = [scaled(64), scaled(192)]
        for stage in INCEPTION_WIDTHS:
            ends.append(ends[-1])
            for name, widths in stage.items():
                self.add_module(f"Mixed_{name}", mixed := Mixed(ends[-1], list(map(scaled, widths))))
                ends[-1] = mixed.outputs
            self.stages.append([f"Mixed_{name}" for name in stage])
        self.dropout, self.logits = nn.Dropout(0.5), nn.ModuleDict({"conv3d": nn.Conv3d(ends[-1], classes, 1)})
        # Last, so that a seed gives the same trunk with them as without.
        self.before_pools = nn.ModuleList(map(before_pool, ends[:-1]))

    def features(self, videos: Tensor, pooled_only: bool = False) -> list[Tensor]:
        """What goes into each of the four max-pools, and unless `pooled_only` the last stage's too."""
        x, found = self.normalize(videos).transpose(1, 2), []
        for number, stage in enumerate(self.stages[: len(_POOLS) if pooled_only else None]):
            if number:
                x = functional.max_pool3d(_pad_same(x, *_POOLS[number - 1]), *_POOLS[number - 1])
            for name in stage:
                x = self.get_submodule(name)(x)
            found.append(x := self.before_pools[number](x) if number < len(_POOLS) else x)
        return found

    def classify(self, last: Tensor) -> Tensor:
        # As one mask for all positions, it is the reference's dropout after its mean.
        kept = self.dropout(torch.ones_like(last[:, :, :1, :1, :1]))
        return self.logits["conv3d"](last.mean(2, keepdim=True) * kept)[:, :, 0]

    def forward(self, videos: Tensor) -> Tensor:
        return self.classify(self.features(videos)[-1])

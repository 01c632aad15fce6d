"""3D ResNet-18 and -34 (Hara et al., 2018), under the key names of the authors' checkpoints."""

from collections.abc import Callable, Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import IMAGENET, Normalize

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}
Shortcut = Literal["A", "B"]
# Mean and spread of pixels from 0 to 1. The 2018 files have shortcut A, and the 2020 files B.
_KINETICS = {
    "A": ((114.7748 / 255, 107.7354 / 255, 99.4750 / 255), (1 / 255,) * 3),
    "B": ((0.4345, 0.4051, 0.3775), (0.2768, 0.2713, 0.2737)),
}
_MakeConv = Callable[[int, int, int, tuple[int, int, int]], nn.Module]


def _conv(inputs: int, outputs: int, size: int, stride: tuple[int, int, int]) -> nn.Module:
    return nn.Conv3d(inputs, outputs, size, stride, size // 2, bias=False)


class InflatedConv(nn.Conv3d):
    """A 2D kernel repeated over time and divided by its length, at a third of the cost or less.

    At a clip's ends it is divided by the frames that it covers. Otherwise the last stage, which is one frame
    long, would get a third of the signal that its batch norms expect.
    """

    def __init__(self, inputs: int, outputs: int, size: int, stride: tuple[int, int, int]) -> None:
        super().__init__(inputs, outputs, (1, size, size), (1, *stride[1:]), (0, size // 2, size // 2), bias=False)
        self.length, self.step = size, stride[0]

    def forward(self, x: Tensor) -> Tensor:
        half = self.length // 2
        windows = [x[:, :, max(at - half, 0) : at + half + 1].mean(2) for at in range(0, x.shape[2], self.step)]
        return super().forward(torch.stack(windows, 2))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, shortcut: Shortcut, conv: _MakeConv) -> None:
        super().__init__()
        self.added = outputs - inputs
        stride = (2, 2, 2) if self.added else (1, 1, 1)
        self.conv1, self.bn1 = conv(inputs, outputs, 3, stride), nn.BatchNorm3d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs, 3, (1, 1, 1)), nn.BatchNorm3d(outputs)
        has_conv = self.added and shortcut == "B"
        self.downsample = nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm3d(outputs)) if has_conv else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        if self.downsample:
            x = self.downsample(x)
        elif self.added:
            x = functional.pad(x[:, :, ::2, ::2, ::2], (0, 0, 0, 0, 0, 0, 0, self.added))
        return (x + y).relu()


class ResNet3d(nn.Module):
    """Up to conv5_x. The classifier is the caller's."""

    def __init__(self, depth: int, shortcut: Shortcut = "B", inflated: bool = False, width: int = 64) -> None:
        super().__init__()
        conv = InflatedConv if inflated else _conv
        self.normalize = Normalize(*(IMAGENET if inflated else _KINETICS[shortcut]))
        self.conv1, self.bn1 = conv(3, width, 7, (1, 2, 2)), nn.BatchNorm3d(width)
        for stage, count in enumerate(BLOCKS[depth]):
            widths = [width << max(stage - 1, 0), *[width << stage] * count]
            blocks = [_Block(widths[index], widths[index + 1], shortcut, conv) for index in range(count)]
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))

    def forward(self, clips: Tensor) -> tuple[Tensor]:
        """uint8 (batch, frames, height, width, 3) to (batch, 512, height / 32, width / 32), averaged over time."""
        x = self.bn1(self.conv1(self.normalize(clips).transpose(1, 2))).relu()
        x = functional.max_pool3d(x, 3, 2, 1)
        for stage in range(1, 5):
            x = self.get_submodule(f"layer{stage}")(x)
        return (x.mean(2),)


def resnet3d_from(weights: Mapping[str, Tensor]) -> ResNet3d:
    """From a Kinetics checkpoint of either generation, or inflated from a 2D ImageNet one. The keys tell which."""
    state = {name.removeprefix("module."): tensor for name, tensor in weights.items()}
    state = {name: tensor for name, tensor in state.items() if not name.startswith("fc.")}
    depth = 34 if "layer3.5.conv1.weight" in state else 18
    inflated = state["conv1.weight"].ndim == 4
    network = ResNet3d(depth, "B" if "layer2.0.downsample.0.weight" in state else "A", inflated)
    network.load_state_dict({name: t.unsqueeze(2) if t.ndim == 4 else t for name, t in state.items()})
    return network

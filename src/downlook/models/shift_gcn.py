"""Shift-GCN (Cheng et al., 2020): channels are shifted across joints and time, and there is no graph."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.skeleton_net import Design, time_conv


def _rotation(joints: int, channels: int, direction: int) -> Tensor:
    """Into a flattened (joints, channels): channel c of joint v is read from joint v ± c."""
    joint, channel = torch.arange(joints)[:, None], torch.arange(channels)
    return ((joint + direction * channel) % joints * channels + channel).flatten()


class JointShift(nn.Module):
    inward: Tensor
    outward: Tensor

    def __init__(self, inputs: int, outputs: int, parents: Sequence[int]) -> None:
        super().__init__()
        joints = len(parents)
        self.register_buffer("inward", _rotation(joints, inputs, 1), persistent=False)
        self.register_buffer("outward", _rotation(joints, outputs, -1), persistent=False)
        self.mask = nn.Parameter(torch.zeros(joints, inputs))
        self.linear, self.norm = nn.Linear(inputs, outputs), nn.BatchNorm1d(joints * outputs)
        self.down = time_conv(inputs, outputs) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        count, _, frames, joints = x.shape
        rows = x.permute(0, 2, 3, 1).reshape(count * frames, -1)
        rows = rows.gather(1, self.inward.expand(len(rows), -1)).unflatten(1, (joints, -1))
        rows = self.linear(rows * (1 + self.mask.tanh())).flatten(1)
        rows = self.norm(rows.gather(1, self.outward.expand(len(rows), -1)))
        return (rows.view(count, frames, joints, -1).permute(0, 3, 1, 2) + self.down(x)).relu()


class TimeShift(nn.Module):
    """A learned, real offset for each channel. It is a convolution with two taps, so it needs no compiled kernel."""

    def __init__(self, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.stride, self.offsets = stride, nn.Parameter(torch.empty(channels).uniform_(-1, 1))

    def forward(self, x: Tensor) -> Tensor:
        offsets = self.offsets + 0.5 * (self.stride > 1)
        if offsets.requires_grad:
            offsets.register_hook(lambda gradient: 0.01 * gradient.sign())
        reach = int(offsets.detach().abs().max().nan_to_num()) + 1
        taps = (1 - (torch.arange(-reach, reach + 1, device=x.device) - offsets[:, None]).abs()).relu()
        return functional.conv2d(x, taps[:, None, :, None], None, (self.stride, 1), (reach, 0), groups=len(taps))


def _temporal(channels: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.BatchNorm2d(channels),
        TimeShift(channels),
        nn.Conv2d(channels, channels, 1),
        nn.ReLU(),
        TimeShift(channels, stride),
        nn.BatchNorm2d(channels),
    )


SHIFT_GCN = Design(JointShift, _temporal)

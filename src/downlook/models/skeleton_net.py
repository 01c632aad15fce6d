"""What the skeleton networks share: the graph, the block, and the stack of blocks.

Features are (people in the batch, channels, frames, joints).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


def parent_matrix(parents: Sequence[int]) -> Tensor:
    """1 at [parent, child]."""
    return torch.eye(len(parents))[:, list(parents)].fill_diagonal_(0)


def by_column(matrix: Tensor) -> Tensor:
    return matrix / matrix.sum(-2, keepdim=True).clamp(min=1)


def partitions(parents: Sequence[int]) -> Tensor:
    """(3, source joint, target joint): each joint itself, its parent, and its children."""
    down = parent_matrix(parents)
    return by_column(torch.stack([torch.eye(len(parents)), down, down.T]))


def time_conv(inputs: int, outputs: int, length: int = 1, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (length // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (length, 1), (stride, 1), (padding, 0), (dilation, 1)), nn.BatchNorm2d(outputs)
    )


class Closing(nn.Module):
    """How most spatial steps end: a batch norm that starts nearly shut, the input added, and a ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(outputs)
        nn.init.constant_(self.norm.weight, 1e-6)
        self.down = time_conv(inputs, outputs) if inputs != outputs else nn.Identity()

    def forward(self, mixed: Tensor, x: Tensor) -> Tensor:
        return (self.norm(mixed) + self.down(x)).relu()


@dataclass(frozen=True)
class Design:
    """All that sets one network apart from the others."""

    spatial: Callable[[int, int, Sequence[int]], nn.Module]
    """From input and output channels, and the joints' parents."""
    temporal: Callable[[int, int], nn.Module]
    """From channels and stride."""
    shortcut_length: int = 1
    dropout: float = 0.0
    """After the temporal step of every block but the first."""
    norm_by_person: bool = True
    """The first and the second person each have an input norm of their own."""
    with_bones: bool = False
    """Bones run beside the joints, as a second half of the joint axis."""


class Block(nn.Module):
    def __init__(
        self, design: Design, inputs: int, outputs: int, stride: int, parents: Sequence[int], is_first: bool
    ) -> None:
        super().__init__()
        self.spatial, self.temporal = design.spatial(inputs, outputs, parents), design.temporal(outputs, stride)
        self.dropout = nn.Dropout(0 if is_first else design.dropout)
        self.shortcut: nn.Module | None = None
        if not is_first:
            is_same = inputs == outputs and stride == 1
            self.shortcut = nn.Identity() if is_same else time_conv(inputs, outputs, design.shortcut_length, stride)

    def forward(self, x: Tensor) -> Tensor:
        y = self.dropout(self.temporal(self.spatial(x)))
        return (y if self.shortcut is None else y + self.shortcut(x)).relu()


class SkeletonNet(nn.Module):
    """(batch, people, frames, joints, channels) to logits."""

    def __init__(
        self,
        design: Design,
        parents: Sequence[int],
        channels: int,
        people: int,
        classes: int,
        width: int = 64,
        blocks: int = 10,
    ) -> None:
        super().__init__()
        self.parents, self.halves = list(parents), 1 + design.with_bones
        self.norm = nn.BatchNorm1d((people if design.norm_by_person else 1) * self.halves * len(parents) * channels)
        # Of ten blocks, the fifth and the eighth halve the frames and double the width.
        widths = [channels, *(width << ((at >= 0.4 * blocks) + (at >= 0.7 * blocks)) for at in range(blocks))]
        strides = [1, *(widths[at + 1] // widths[at] for at in range(1, blocks))]
        self.blocks = nn.Sequential(
            *(Block(design, widths[at], widths[at + 1], strides[at], parents, not at) for at in range(blocks))
        )
        self.classifier = nn.Linear(self.halves * widths[-1], classes)

    def features(self, x: Tensor) -> Tensor:
        if self.halves == 2:
            x = torch.cat([x, x - x[:, :, :, self.parents]], 3)
        count, people, frames, joints, channels = x.shape
        x = self.norm(x.movedim(2, -1).reshape(-1, self.norm.num_features, frames))
        x = self.blocks(x.reshape(count * people, joints, channels, frames).permute(0, 2, 3, 1))
        return x.mean(2).reshape(count, people, x.shape[1], self.halves, -1).mean((1, 4)).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.features(x))

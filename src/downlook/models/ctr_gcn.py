"""CTR-GCN (Chen et al., 2021): a graph for each channel and sample, and several spans of time."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from downlook.models.skeleton_net import Closing, Design, partitions, time_conv


class RefinedGraph(nn.Module):
    def __init__(self, inputs: int, outputs: int, parents: Sequence[int]) -> None:
        super().__init__()
        relations = inputs // 8 if inputs >= 32 else 8
        self.graph, self.alpha = nn.Parameter(partitions(parents)), nn.Parameter(torch.zeros(1))
        # The three parts side by side.
        self.ends = nn.Linear(inputs, 6 * relations)
        self.lift = nn.Conv1d(3 * relations, 3 * outputs, 1, groups=3)
        self.conv, self.closing = nn.Conv2d(inputs, 3 * outputs, 1), Closing(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        count, _, _, joints = x.shape
        targets, sources = self.ends(x.mean(2).transpose(1, 2)).transpose(1, 2).chunk(2, 1)
        own = self.lift((targets[..., None] - sources[:, :, None]).tanh().flatten(2))
        graphs = torch.addcmul(self.graph[:, None], self.alpha, own.view(count, 3, -1, joints, joints))
        mixed = self.conv(x).unflatten(1, (3, -1)) @ graphs.transpose(3, 4)
        return self.closing(mixed.sum(1), x)


class ManySpans(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        part = channels // 4
        pooled = nn.Sequential(nn.MaxPool2d((3, 1), (stride, 1), (1, 0)), nn.BatchNorm2d(part))
        self.openings = time_conv(channels, 3 * part)
        self.spans = nn.ModuleList([*(time_conv(part, part, 5, stride, dilation) for dilation in (1, 2)), pooled])
        self.instant = time_conv(channels, part, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        opened = self.openings(x).relu().chunk(3, 1)
        return torch.cat([*(span(part) for span, part in zip(self.spans, opened, strict=True)), self.instant(x)], 1)


CTR_GCN = Design(RefinedGraph, ManySpans)

"""ST-GCN (Yan et al., 2018): a fixed graph under a learned mask."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from downlook.models.skeleton_net import Design, parent_matrix, time_conv


class MaskedGraph(nn.Module):
    graph: Tensor

    def __init__(self, inputs: int, outputs: int, parents: Sequence[int]) -> None:
        super().__init__()
        down = parent_matrix(parents)
        # Unlike the later networks, it shares a joint's weight out over all three parts.
        parts = torch.stack([torch.eye(len(parents)), down.T, down])
        self.register_buffer("graph", parts / parts.sum((0, 1)), persistent=False)
        self.mask = nn.Parameter(torch.ones_like(parts))
        self.conv, self.norm = nn.Conv2d(inputs, 3 * outputs, 1), nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        mixed = torch.einsum("nkctv,kvw->nctw", self.conv(x).unflatten(1, (3, -1)), self.graph * self.mask)
        return self.norm(mixed).relu()


ST_GCN = Design(
    MaskedGraph, lambda channels, stride: time_conv(channels, channels, 9, stride), dropout=0.5, norm_by_person=False
)

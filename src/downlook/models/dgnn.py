"""DGNN (Shi et al., 2019): joints and bones update each other along a directed graph.

Bone v ends at joint v, and the root's is a loop.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from downlook.models.skeleton_net import Design, by_column, time_conv


class DirectedGraph(nn.Module):
    def __init__(self, inputs: int, outputs: int, parents: Sequence[int]) -> None:
        super().__init__()
        ends = torch.eye(len(parents))
        self.incidence = nn.Parameter(by_column(torch.stack([ends[list(parents)], ends])).transpose(1, 2).contiguous())
        """(2, joints, bones): where each bone starts, and where it ends."""
        self.is_held = False
        self.joints, self.bones = time_conv(3 * inputs, outputs), time_conv(3 * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        (joints, bones), incidence = x.chunk(2, 3), self.incidence.detach() if self.is_held else self.incidence
        new_joints = self.joints(torch.cat([joints, *(bones @ matrix.T for matrix in incidence)], 1))
        new_bones = self.bones(torch.cat([bones, *(joints @ matrix for matrix in incidence)], 1))
        return torch.cat([new_joints, new_bones], 3).relu()


DGNN = Design(
    DirectedGraph, lambda channels, stride: time_conv(channels, channels, 9, stride), shortcut_length=9, with_bones=True
)

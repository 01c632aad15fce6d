"""2s-AGCN (Shi et al., 2019): the body's graph, a learned one, and one from each sample."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from downlook.models.skeleton_net import Closing, Design, partitions, time_conv


class AdaptiveGraph(nn.Module):
    graph: Tensor

    def __init__(self, inputs: int, outputs: int, parents: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("graph", partitions(parents), persistent=False)
        self.learned = nn.Parameter(torch.full_like(self.graph, 1e-6))
        self.embed = nn.Conv2d(inputs, 6 * (outputs // 4), 1)
        # A convolution for each part, with a bias each, as the reference counts them.
        self.convs = nn.ModuleList(nn.Conv2d(inputs, outputs, 1) for _ in range(3))
        self.closing = Closing(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        sources, targets = self.embed(x).unflatten(1, (2, 3, -1)).flatten(3, 4).unbind(1)
        own = (sources.transpose(2, 3) @ targets / sources.shape[2]).softmax(2)
        gathered = x.flatten(1, 2)[:, None] @ (self.graph + self.learned + own)
        mixed = sum(conv(part.view(x.shape)) for conv, part in zip(self.convs, gathered.unbind(1), strict=True))
        return self.closing(mixed, x)


AGCN = Design(AdaptiveGraph, lambda channels, stride: time_conv(channels, channels, 9, stride))

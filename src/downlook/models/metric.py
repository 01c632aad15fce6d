"""A learned distance between frozen descriptors."""

import torch
from torch import Tensor, nn


class Metric(nn.Module):
    """Shrinks some directions, and then weighs each number."""

    center: Tensor
    axes: Tensor

    def __init__(self, length: int, rank: int) -> None:
        super().__init__()
        self.register_buffer("center", torch.zeros(length))
        self.register_buffer("axes", torch.zeros(rank, length))
        self.log_kept, self.log_weights = nn.Parameter(torch.zeros(rank)), nn.Parameter(torch.zeros(length))

    def forward(self, descriptors: Tensor) -> Tensor:
        centered = descriptors - self.center
        return (centered - (centered @ self.axes.T * (1 - self.log_kept.exp())) @ self.axes) * self.log_weights.exp()

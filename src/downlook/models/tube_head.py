"""A linear head on frozen descriptions of tubes."""

import torch
from torch import Tensor, nn


class TubeHead(nn.Module):
    """`prior` is where learning starts. `weight` is what the data add to it, and weight decay takes back."""

    center: Tensor
    scale: Tensor
    prior: Tensor
    without_tubes: Tensor
    """Each class's probability in a clip in which nobody is found."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("center", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("prior", torch.zeros(classes, features))
        self.register_buffer("without_tubes", torch.zeros(classes))
        self.weight = nn.Parameter(torch.zeros(classes, features))
        self.bias = nn.Parameter(torch.zeros(classes))
        self.rivalry = nn.Parameter(torch.zeros(classes, classes))

    def forward(self, descriptions: Tensor) -> Tensor:
        """(..., features) to each action's evidence (..., classes)."""
        return (descriptions - self.center) @ (self.weight * self.scale + self.prior).T + self.bias

    def log_odds(self, evidence: Tensor) -> Tensor:
        """Each action against doing nothing and against the others.

        With `rivalry` at 0 this is a softmax: one action at a time. It falls for actions that go together.
        """
        rivals = self.rivalry.exp() * (1 - torch.eye(len(self.bias), device=evidence.device))
        top = evidence.amax(-1, keepdim=True).clamp(min=0).detach()
        return evidence - top - ((-top).exp() + (evidence - top).exp() @ rivals.T + 1e-30).log()

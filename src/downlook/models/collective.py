"""The collective activity network (Bagautdinov et al., 2017), without its detector."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models import multi_instance
from downlook.models.backbones import backbone_named
from downlook.models.pixels import IMAGENET, Normalize

_CELLS = 5


class Collective(nn.Module):
    def __init__(self, classes: int, backbone: str, hidden: int) -> None:
        super().__init__()
        self.normalize = Normalize(*(((0.5,) * 3,) * 2 if backbone == "inception_v3" else IMAGENET))
        self.base = backbone_named(backbone, features_only=True, out_indices=(2, 3))  # Mixed_5d and Mixed_6e
        inputs = sum(self.base.feature_info.channels()) * _CELLS**2
        self.embed = nn.Sequential(
            nn.Linear(inputs, 2 * hidden), nn.ReLU(), nn.Dropout(0.2), nn.Linear(2 * hidden, hidden), nn.Tanh()
        )
        self.recurrent = nn.GRUCell(hidden, hidden)
        self.person, self.group = nn.Linear(hidden, classes), nn.Linear(hidden, classes)

    def forward(self, videos: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The uint8 close-ups of the `present` people, to the logits of each clip and of each of its people."""
        with torch.set_grad_enabled(self.base.training):  # it is frozen by being left in evaluation mode
            maps = self.base(self.normalize(videos.flatten(0, 1)))
        cells = torch.cat([functional.interpolate(each, (_CELLS, _CELLS), mode="bilinear") for each in maps], 1)
        seen = self.embed(cells.flatten(1)).unflatten(0, (len(videos), -1)).float()
        steps = [multi_instance.in_bags(step, present) for step in seen.unbind(1)]

        states, kept = torch.zeros_like(steps[0]), []
        for before, now in zip([steps[0], *steps], steps, strict=False):
            # Nobody is tracked: a person's past is that of whoever looked like them.
            likeness = -(now[:, :, None] - before[:, None]).square().sum(-1)
            pasts = likeness.masked_fill(~present[:, None], -torch.inf).softmax(-1) @ states
            kept.append(states := self.recurrent(now.flatten(0, 1), pasts.flatten(0, 1)).view_as(now).float())
        groups = torch.stack([self.group(multi_instance.max_pool(each, present)) for each in kept])
        return groups.mean(0), self.person(torch.stack(kept).mean(0))

"""`dg-net`, of UAV-Human's Table 5: it learns from pictures that it paints, of one person in another's clothes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional
from torch.optim import SGD, Adam, Optimizer

from downlook.methods.method import Batch, Teacher, default, dropped_at, epochs_for, same_as
from downlook.methods.pictures import FineTuner
from downlook.methods.reid import ReidSettings, TricksSettings, both_ways, small_pictures
from downlook.models.dg_net import Appearance, Critic, Painter
from downlook.records import Image, Labels

_RAMP_FROM, _RAMP_OVER = 0.3, 0.02  # shares of the run


class Settings(ReidSettings):
    """The paper's 100,000 steps of 16 pairs are 250 epochs of Market-1501."""

    epochs: int = default("epochs", 250)
    batch_size: int = Field(32, ge=4, le=65_536, multiple_of=4)
    """Pictures in a step, over all processes. They come in pairs of one person."""
    learning_rate: float = default("learning_rate", 0.002)
    erase: float = same_as(ReidSettings, "erase", 0.0)
    each: int = Field(2, repr=False)
    painter_width: int = Field(16, ge=2, le=64)
    """Channels of the painter's first layer. The critic's has twice as many."""
    painter_rate: float = Field(0.0001, gt=0)
    """The learning rate of the painter and the critic."""
    penalty: float = Field(0.01, ge=0)
    """On the critic's gradient at real pictures."""
    teacher_epochs: int = Field(60, ge=1, le=100_000)
    """Of the plain classifier that is trained first, and gives painted pictures their soft labels."""

    def teacher(self) -> Teacher:
        shared = self.model_dump(include=set(TricksSettings.model_fields) - {"epochs", "learning_rate", "each"})
        shared |= {"learning_rate": self.learning_rate} if self.recipe == "small" else {}
        return Teacher("bag-of-tricks", TricksSettings(**shared, epochs=self.teacher_epochs, stem_relu=True))


def small(count: int) -> Mapping[str, object]:
    size = {"height": 64, "width": 32, "painter_width": 4, "painter_rate": 0.002, "batch_size": 16, "penalty": 0.0}
    steps = {"epochs": epochs_for(4_000, count, 40), "teacher_epochs": epochs_for(2_500, count, 30)}
    return small_pictures(count) | size | steps | {"learning_rate": 0.001, "validation": 0.1 * (count >= 2_000)}


class Swapping(FineTuner[Settings]):
    """Phase 0 trains the appearance network and the painter together, and phase 1 the critic on what was painted."""

    network: Appearance
    phases = ((0, 1), (2,))

    def __init__(self, settings: Settings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = Appearance(len(labels.classes), settings.backbone)
        self.painter = Painter(self.network.base.num_features, settings.painter_width)
        self.critic, self.ramp, self.painted = Critic(2 * settings.painter_width), 0.0, torch.empty(0)

    def optimizers(self) -> list[Optimizer]:
        s, heads = self.settings, [*self.network.necks.parameters(), *self.network.classifiers.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": self.network.base.parameters()},
            {"params": heads, "lr": 10 * s.learning_rate},
        ]
        return [
            SGD(groups, s.learning_rate, 0.9, weight_decay=s.weight_decay, nesterov=True)
            if s.recipe == "paper"
            else Adam(self.network.parameters(), s.learning_rate, weight_decay=s.weight_decay, fused=True),
            *(
                Adam(part.parameters(), s.painter_rate, (0.0, 0.999), weight_decay=s.weight_decay, fused=True)
                for part in (self.painter, self.critic)
            ),
        ]

    def paper_rate(self, epoch: float) -> float:
        return dropped_at(epoch, self.settings.epochs, (0.6, 0.9))

    def start_epoch(self, epoch: int) -> None:
        self.ramp = float(np.clip(((epoch + 1) / self.settings.epochs - _RAMP_FROM) / _RAMP_OVER, 0, 1))

    def forward(self, batch: Batch, phase: int) -> Tensor:
        count = len(batch["picture"]) // 2 * 2
        x, identities = self.network.normalize(batch["picture"][:count]), batch["target"][:count]
        return self._critic_loss(x[::2]) if phase else self._painter_loss(x, identities)

    def _painter_loss(self, x: Tensor, identities: Tensor) -> Tensor:
        codes, _, logits = self.network(x)
        primary, fine = (functional.cross_entropy(own, identities) for own in logits)
        loss = primary + 0.2 * self.ramp * fine

        # Each pair's first picture is painted in its own looks, in its fellow's, and in the previous pair's.
        real, own, fellows, names = x[::2], codes[::2].detach(), codes[1::2].detach(), identities[::2]
        structure = self.painter.structure(real)
        painted = self.painter(structure.repeat(3, 1, 1, 1), torch.cat([own, fellows, own.roll(1, 0)]))
        *rebuilt, swapped = painted.float().chunk(3)
        self.painted = swapped.detach()
        loss = loss + 5 * sum(functional.l1_loss(picture, real) for picture in rebuilt)
        loss = loss + sum((verdict - 1).square().mean() for verdict in self.critic(swapped))
        swapped_codes, _, (primary, _) = self._look_at_painted(swapped, learns=False)
        loss = loss + 0.5 * functional.cross_entropy(primary, names.roll(1))
        if not self.ramp:
            return loss

        again = self.painter.structure(swapped)
        codes_loss = functional.l1_loss(again, structure.detach()) + functional.l1_loss(swapped_codes, own.roll(1, 0))
        cycle_loss = functional.l1_loss(self.painter(again, own).float(), real)
        _, _, (primary, fine) = self._look_at_painted(self.painted, learns=True)
        taught = functional.kl_div(primary.log_softmax(1), self._soft_labels(), reduction="batchmean")
        return loss + self.ramp * (
            codes_loss + 2 * cycle_loss + 2 * (taught + 0.2 * functional.cross_entropy(fine, names))
        )

    def _look_at_painted(self, pictures: Tensor, learns: bool) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """A loss trains either the painter or the appearance network, or the two would agree on nonsense.

        Painted pictures are also kept out of the statistics under which real ones will be described.
        """
        stand_ins = {name: tensor.clone() for name, tensor in self.network.named_buffers()}
        stand_ins |= {} if learns else {name: weight.detach() for name, weight in self.network.named_parameters()}
        return functional_call(self.network, stand_ins, (pictures,))

    @torch.no_grad()
    def _soft_labels(self) -> Tensor:
        _, features = self.teacher.eval()(self.network.normalize.undo(self.painted))
        return self.teacher.classifier(features).float().softmax(1)

    def _critic_loss(self, real: Tensor) -> Tensor:
        verdicts = self.critic(real := real.detach().requires_grad_(bool(self.settings.penalty)))
        losses = [(verdict - 1).square().mean() for verdict in verdicts]
        losses += [verdict.square().mean() for verdict in self.critic(self.painted)]
        for verdict in verdicts if self.settings.penalty else ():
            (slope,) = torch.autograd.grad(verdict.sum(), real, create_graph=True)
            losses.append(self.settings.penalty * slope.square().sum() / len(real))
        return torch.stack(losses).sum()

    def predict(self, batch: Batch) -> Tensor:
        views = [self.network(self.network.normalize(seen))[1] for seen in both_ways(batch, self.settings)]
        return torch.cat([functional.normalize(torch.stack(own).mean(0)) for own in zip(*views, strict=True)], 1)

    def illustrations(self, batch: Batch) -> dict[str, Image]:
        """Each row's structure in each column's looks."""
        x = self.network.normalize(batch["picture"])
        codes, structures = self.network(x)[0], self.painter.structure(x)
        rows = [torch.cat([torch.zeros_like(x[:1]), x])]
        rows += [
            torch.cat([own[None], self.painter(shape.expand_as(structures), codes)])
            for own, shape in zip(x, structures, strict=True)
        ]
        pictures = self.network.normalize.undo(torch.stack(rows)).round().byte().cpu().numpy()
        return {"swaps.png": np.vstack([np.hstack(list(row)) for row in pictures])}

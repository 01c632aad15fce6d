"""`i3d` and `tsn`, the baselines of UAV-Human's Table 2, and what every network on raw video shares."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.optim import SGD, AdamW, Optimizer

from downlook.errors import SetupError
from downlook.methods.actions import WindowSettings
from downlook.methods.method import Batch, Learner, default, dropped_at, epochs_for, same_as
from downlook.methods.pictures import FineTuner, ResNet
from downlook.models import multi_instance
from downlook.models.i3d import I3d
from downlook.models.tsn import Tsn
from downlook.records import Array, Labels, Progress
from downlook.runtime.weights import read_checkpoint

View = Literal["frames", "panorama", "tubes"]
_ASPECTS = {"frames": 1, "panorama": 3, "tubes": 2 / 3}


class VideoSettings(WindowSettings):
    validation: float = default("validation", 0.0)
    view: View = "frames"
    """What the network is shown: the whole picture, the 360Action paper's unwrap of it, or each person's close-ups."""
    size: int = Field(224, ge=32, le=1024)
    """The height of the network's input, in pixels."""
    frames: int = Field(64, ge=1, le=512)
    """Taken evenly from a clip."""
    least_window: float = Field(1.0, gt=0, le=1)
    """Training shows a random part of a clip, of at least this share."""
    least_crop: float = Field(0.85, gt=0, le=1)
    """The same for the picture's width and height."""
    mirror: bool = False
    """Training shows mirror images too. Not for actions that tell left from right."""
    recolour: float = Field(0.0, ge=0, le=1)
    """How much the light and the white balance of training clips are varied."""
    fade: float = Field(0.0, ge=0, le=1)
    """How much of a clip's mean picture is taken off. A network with few clips to learn from then sees what moves."""

    @property
    def size_px(self) -> tuple[int, int]:
        return round(self.size * _ASPECTS[self.view]), self.size

    @property
    def uncropped_px(self) -> tuple[int, int]:
        """At which a picture is read, so that the smallest crop of it is still sharp."""
        return round(self.size_px[0] / self.least_crop), round(self.size_px[1] / self.least_crop)

    def moments(self, rng: np.random.Generator | None) -> Array:
        """Where in a clip its frames are taken, from 0 to 1."""
        return _segments(self.frames, self.least_window, rng)


def _segments(count: int, least_window: float, rng: np.random.Generator | None, is_loose: bool = False) -> Array:
    if rng is None:
        return (np.arange(count) + 0.5) / count
    share = rng.uniform(least_window, 1)
    return rng.uniform(0, 1 - share) + share * (np.arange(count) + rng.random(count if is_loose else 1)) / count


class WideSettings(VideoSettings):
    width: float = Field(1.0, gt=0, le=4)
    """The share of the network's channels that are kept. With weights it is 1."""

    @model_validator(mode="before")
    @classmethod
    def _as_wide_as_its_weights(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values | {"width": 1.0} if values.get("weights") else values


class I3dSettings(WideSettings):
    """The paper's 30,000 steps are 29 epochs of its data."""

    epochs: int = default("epochs", 29)
    batch_size: int = default("batch_size", 16)
    learning_rate: float = default("learning_rate", 0.004)
    weight_decay: float = default("weight_decay", 1e-7)
    weights: str = ""
    """The path of pytorch-i3d's Kinetics checkpoint, rgb_imagenet.pt. Without it, training starts from nothing."""


class TsnSettings(VideoSettings):
    epochs: int = default("epochs", 80)
    batch_size: int = default("batch_size", 64)
    learning_rate: float = default("learning_rate", 0.001)
    weight_decay: float = default("weight_decay", 0.0005)
    least_crop: float = same_as(VideoSettings, "least_crop", 0.66)
    frames: int = Field(3, ge=1, le=512)
    """Segments of a training clip, each of which gives one snippet."""
    test_frames: int = Field(25, ge=1, le=512)
    """The same when it is judged."""
    snippet: Literal["frame", "motion"] = "frame"
    """motion makes three frames in grey into one picture's colours, which shows what moves which way."""
    backbone: ResNet = "resnet50"
    """From timm."""
    pretrained: bool = True
    """Start the backbone from timm's ImageNet weights."""
    dropout: float = Field(0.8, ge=0, lt=1)
    """Before the classifier."""

    def moments(self, rng: np.random.Generator | None) -> Array:
        middles = _segments(self.frames if rng else self.test_frames, self.least_window, rng, is_loose=True)
        gap = min(0.5 / self.frames, 0.25)
        return middles if self.snippet == "frame" else ((middles * (1 - 2 * gap))[:, None] + gap * np.arange(3)).ravel()


def small_steps(count: int, seen: int) -> dict[str, object]:
    steps = {"epochs": max(epochs_for(seen, count, 60), 5), "batch_size": 8, "weight_decay": 0.05}
    return steps | {"least_window": 0.75, "least_crop": 0.8, "validation": 0.1 * (count >= 300)}


def small_i3d(count: int) -> Mapping[str, object]:
    return small_steps(count, 3_000) | {"width": 0.25, "size": 64, "frames": 16, "fade": 0.95, "learning_rate": 0.002}


def small_tsn(count: int) -> Mapping[str, object]:
    size = {"backbone": "resnet18", "size": 112, "test_frames": 6, "snippet": "motion", "dropout": 0.3}
    return small_steps(count, 1_500) | size | {"learning_rate": 0.0005}


Chosen = TypeVar("Chosen", bound=VideoSettings)


class VideoLearner(Learner[Chosen]):
    """An example is a bag of videos: the one whole picture, or some tubes. `network` gives a map of logits for each."""

    drops: tuple[float, ...] = ()

    def optimizers(self) -> list[Optimizer]:
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        if self.settings.recipe == "small":
            return [AdamW(weights, rate, weight_decay=decay, fused=True)]
        return [SGD(weights, rate, 0.9, weight_decay=decay)]

    def paper_rate(self, epoch: float) -> float:
        return dropped_at(epoch, self.settings.epochs, self.drops)

    def forward(self, batch: Batch, phase: int) -> Tensor:
        return self.bag_loss(self.scores(self.maps(batch["videos"][batch["present"]]), batch["present"]), batch)

    def predict(self, batch: Batch) -> Tensor:
        scores = self.scores(self.maps(batch["videos"][batch["present"]]), batch["present"])
        return self.chances(multi_instance.max_pool(scores, batch["present"]))

    def localize(self, video: Array) -> tuple[Array, Array]:
        """Each action's probability in one video, and its class activation map."""
        maps = self.maps(torch.from_numpy(video)[None].to(next(self.parameters()).device)).cpu()
        return self.chances(self.as_actions(maps.mean((0, 2, 3)))).numpy(), maps[0].numpy()

    def maps(self, videos: Tensor) -> Tensor:
        return self.network(self.faded(videos))

    def faded(self, videos: Tensor) -> Tensor:
        if not (share := self.settings.fade):
            return videos
        levels = videos.float() - 127.5
        return levels - share * levels.mean(1, keepdim=True) + 127.5

    def scores(self, maps: Tensor, present: Tensor) -> Tensor:
        return multi_instance.in_bags(self.as_actions(maps.float().mean((2, 3))), present)

    def as_actions(self, logits: Tensor) -> Tensor:
        """A bystander's `no_fight` says nothing against the fight next to them, so that class's logit is 0."""
        return logits * logits.new_tensor([name != self.labels.background for name in self.labels.classes])

    def bag_loss(self, scores: Tensor, batch: Batch) -> Tensor:
        return self.loss(self.as_actions(multi_instance.sum_pool(scores, batch["present"], 1.0)), batch)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return multi_instance.tag_loss(logits, batch["tags"], batch["known"], self.labels.exclusive).mean()

    def chances(self, logits: Tensor) -> Tensor:
        return multi_instance.probabilities(logits.double(), self.labels.exclusive)


ChosenI3d = TypeVar("ChosenI3d", bound=I3dSettings)


class Inflated(VideoLearner[ChosenI3d]):
    network: I3d

    def __init__(self, settings: ChosenI3d, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = self.build()

    def build(self) -> I3d:
        return I3d(len(self.labels.classes), self.settings.width)

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        if not (path := self.settings.weights):
            return
        if not Path(path).is_file():
            raise SetupError(path, "no such file")
        stored = {name.removeprefix("module."): tensor for name, tensor in read_checkpoint(Path(path)).items()}
        trunk = [name for name in self.network.state_dict() if name.startswith(("Conv", "Mixed"))]
        try:
            self.network.load_state_dict({name: stored[name] for name in trunk if "num_batches" not in name}, False)
        except (KeyError, RuntimeError) as error:
            raise SetupError(path, "not the weights of pytorch-i3d's RGB model") from error


class Segments(VideoLearner[TsnSettings], FineTuner[TsnSettings]):
    network: Tsn
    drops = 30 / 80, 60 / 80
    most_gradient = 20.0

    def __init__(self, settings: TsnSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        is_motion, freezes = settings.snippet == "motion", settings.pretrained and settings.recipe == "paper"
        self.network = Tsn(len(labels.classes), settings.backbone, settings.dropout, is_motion, freezes)

"""What a trainable method consists of."""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from torch import Tensor, nn
from torch.optim import Optimizer

from downlook.errors import DownlookError
from downlook.records import Array, Image, Labels, Progress

Batch = dict[str, Tensor]


class MethodSettings(BaseModel):
    """Defaults are the paper's, where the method has one. A method gives each of the first four its own.

    A field with `repr=False` is found in the data, and is no user's to set.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    epochs: int = Field(1, ge=1, le=100_000)
    """Passes over the training data."""
    batch_size: int = Field(32, ge=1, le=65_536)
    """Examples in a step, over all processes."""
    learning_rate: float = Field(0.01, gt=0)
    """At its highest."""
    weight_decay: float = Field(0.0, ge=0)
    """Pulls weights towards zero."""
    recipe: Literal["auto", "paper", "small"] = "auto"
    """auto is paper on a GPU and small on a CPU."""
    seed: int = Field(0, ge=0, lt=2**32)
    """For the validation split, the first weights and the order of examples."""
    validation: float = Field(0.2, ge=0, le=0.5)
    """The share of the training data that picks the checkpoint and thresholds."""
    refit: bool = False
    """Then train again on all of it, up to the epoch that was picked."""

    def teacher(self) -> "Teacher | None":
        """The frozen network that the method learns from, if there is one."""
        return None


@dataclass(frozen=True)
class Teacher:
    method: str
    settings: MethodSettings
    """With which it is trained first, unless `folder` holds a finished one."""
    folder: str = ""
    must_match: tuple[str, ...] = ()
    """The settings in which a finished one may not differ."""


def same_as(settings: type[MethodSettings], name: str, value: object) -> Any:
    """An inherited setting, with its limits and description, under another default."""
    inherited = settings.model_fields[name]
    field: Any = Field(value, description=inherited.description)
    field.metadata = inherited.metadata
    return field


default = partial(same_as, MethodSettings)


def dropped_at(epoch: float, epochs: int, shares: tuple[float, ...]) -> float:
    """A paper's step schedule, stretched to any number of epochs: a tenth from each of these shares of them on."""
    return 0.1 ** sum(epoch >= share * epochs for share in shares)


def epochs_for(seen: int, count: int, most: int) -> int:
    """As many as show the network about `seen` examples, so that a CPU takes minutes and not days."""
    return min(max(round(seen / count), 1), most)


Chosen = TypeVar("Chosen", bound=MethodSettings)


class Learner(nn.Module, Generic[Chosen]):
    """A network and how it learns. Only `network` is saved, so helpers such as a critic stand beside it."""

    network: nn.Module
    most_gradient: float | None = None
    """The norm to which gradients are clipped."""
    phases: tuple[tuple[int, ...], ...] = ((0,),)
    """A step has these phases, each with a loss of its own and the numbers of the optimisers that lower it."""

    def __init__(self, settings: Chosen, labels: Labels) -> None:
        super().__init__()
        self.settings, self.labels = settings, labels
        self.teacher: Any = None
        """Training sets it, where the settings ask for one."""

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        """Set the weights that training starts from. `hints` is what the feed knows besides its examples."""

    def optimizers(self) -> list[Optimizer]:
        raise NotImplementedError

    def rate(self, epoch: float) -> float:
        """The factor on every learning rate: the paper's under its recipe, or else a short warm-up and a cosine."""
        if self.settings.recipe == "paper" and (factor := self.paper_rate(epoch)) is not None:
            return factor
        done = epoch / self.settings.epochs
        return min(0.1 + 18 * done, 1) * (1 + math.cos(math.pi * done)) / 2

    def paper_rate(self, epoch: float) -> float | None:
        return None

    def start_epoch(self, epoch: int) -> None:
        """For a method whose step changes as training goes on."""

    def forward(self, batch: Batch, phase: int) -> Tensor:
        """The loss of one phase of a step."""
        raise NotImplementedError

    def predict(self, batch: Batch) -> Tensor:
        """For each example, what its task judges."""
        raise NotImplementedError

    def combine(self, predictions: list[Array]) -> list[Array]:
        """A last step on the predictions for all the examples of one item."""
        return predictions

    def illustrations(self, batch: Batch) -> dict[str, Image]:
        """Pictures of what it has learned, by the names of their files."""
        return {}


@dataclass(frozen=True)
class Method:
    name: str
    task: str
    """A key of `training.tasks.TASKS`, which reads the data and judges predictions."""
    feed: str
    """A key of `training.feeds.FEEDS`, which turns the data into examples."""
    paper: str
    settings: type[MethodSettings]
    learner: type[Learner[Any]]
    small: Callable[[int], Mapping[str, object]] = lambda count: {}
    """How the recipe that suits a CPU differs from the paper's, for `count` training items."""

    def choose(self, given: Mapping[str, object], has_gpu: bool = False, count: int = 100) -> MethodSettings:
        """What the user gave, over the recipe's values."""
        given = tidy_keys(given)
        recipe = self._check(given).recipe
        if recipe == "auto":
            recipe = "paper" if has_gpu else "small"
        return self._check({**(self.small(count) if recipe == "small" else {}), **given, "recipe": recipe})

    def _check(self, values: Mapping[str, object]) -> MethodSettings:
        fields = {key: field for key, field in self.settings.model_fields.items() if field.repr}
        for key in values.keys() - fields.keys():
            hint = "".join(f"did you mean {name}? " for name in difflib.get_close_matches(key, fields, 1))
            raise DownlookError(f"--set {key}", f"not a setting of {self.name}; {hint}`downlook methods` lists them")
        try:
            return self.settings(**{key: _as_meant(value, fields[key].annotation) for key, value in values.items()})
        except ValidationError as error:
            fault = error.errors()[0]
            subject = f"--set {fault['loc'][0]}={fault['input']}" if fault["loc"] else "--set"
            raise DownlookError(subject, fault["msg"]) from error


def tidy_keys(given: Mapping[str, object]) -> dict[str, object]:
    return {key.strip().lower().replace("-", "_"): value for key, value in given.items()}


def _as_meant(value: object, kind: Any) -> Any:
    """A choice may be typed in any letter case and with any hyphens, and is text even where it is a number."""
    if getattr(kind, "__origin__", None) is Literal:
        return next((choice for choice in kind.__args__ if _letters(choice) == _letters(value)), value)
    return str(value) if kind is str else value


def _letters(value: object) -> str:
    return re.sub(r"[\s_-]", "", str(value).lower())

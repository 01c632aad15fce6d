"""A trained model on disk: `config.json` and safetensors weights. Loading one runs none of its contents."""

import hashlib
import json
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from downlook.errors import DownlookError
from downlook.methods.method import Learner, Method, MethodSettings
from downlook.methods.table import METHODS
from downlook.records import Labels

FORMAT_VERSION = 1
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
_MOST_CONFIG_BYTES = 50_000_000


class _Config(BaseModel):
    format_version: Literal[1]
    downlook: str
    method: str
    task: str
    classes: list[str] = Field(min_length=1)
    exclusive: bool
    background: str | None
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]]
    settings: dict[str, Any]
    preprocessing: dict[str, Any]
    training: dict[str, Any]
    sha256: dict[Annotated[str, Field(pattern=r"^\w+\.safetensors$")], str]


@dataclass(frozen=True)
class Model:
    folder: Path
    method: Method
    settings: MethodSettings
    labels: Labels
    thresholds: dict[str, float]
    """By class, the score from which it is reported."""
    preprocessing: dict[str, Any]
    training: dict[str, Any]
    """How much data there was, which epoch was picked, and its figures on the validation part."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels.classes

    def load_learner(self, device: str = "cpu") -> Learner[Any]:
        learner = self.method.learner(self.settings, self.labels)
        try:
            learner.network.load_state_dict(load_file(self.folder / WEIGHTS_FILE))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise DownlookError(self.folder, f"damaged: its weights do not fit {CONFIG_FILE}") from error
        return learner.eval().requires_grad_(False).to(device)


def save_model(model: Model, learner: Learner[Any], folder: Path) -> None:
    """Any other weights that the model needs are in `folder` already."""
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in learner.network.state_dict().items()}
    save_file(weights, folder / WEIGHTS_FILE)
    config = _Config(
        format_version=1,
        downlook=version("downlook"),
        method=model.method.name,
        task=model.method.task,
        classes=list(model.classes),
        exclusive=model.labels.exclusive,
        background=model.labels.background,
        thresholds=model.thresholds,
        settings=model.settings.model_dump(),
        preprocessing=model.preprocessing,
        training=model.training,
        sha256={file.name: _sha256(file) for file in sorted(folder.glob("*.safetensors"))},
    )
    (folder / CONFIG_FILE).write_text(json.dumps(config.model_dump(), indent=1) + "\n")
    for file in folder.glob("*.safetensors"):  # the library writes for its owner alone
        file.chmod((folder / CONFIG_FILE).stat().st_mode)


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open what `train` wrote, and check that it is whole."""
    folder = Path(folder)
    config = _read_config(folder)
    if (method := METHODS.get(config.method)) is None:
        raise DownlookError(folder, f"its method {config.method!r} is not known; it may need a newer downlook")
    for name in {WEIGHTS_FILE, *config.sha256}:
        if not (folder / name).is_file():
            raise DownlookError(folder, f"damaged: {name} is missing")
        if _sha256(folder / name) != config.sha256.get(name):
            raise DownlookError(folder, f"damaged: {name} is not as it was saved")
    try:
        settings = method.settings(**config.settings)
    except ValidationError as error:
        raise DownlookError(folder, f"damaged, or from a newer downlook: settings.{_first_fault(error)}") from error
    if len(set(config.classes)) < len(config.classes) or config.background not in (None, *config.classes):
        raise DownlookError(folder, f"damaged: the classes in {CONFIG_FILE} contradict each other")
    labels = Labels(tuple(config.classes), config.exclusive, config.background)
    return Model(folder, method, settings, labels, config.thresholds, config.preprocessing, config.training)


def is_model_folder(folder: Path) -> bool:
    """Whether `train` wrote it, in any format and whatever became of its weights."""
    try:
        return {"format_version", "downlook", "method"} <= _read_json(folder).keys()
    except DownlookError:
        return False


def _read_json(folder: Path) -> dict[str, Any]:
    if not (folder / CONFIG_FILE).is_file():
        raise DownlookError(folder, f"not a model: it has no {CONFIG_FILE}" if folder.is_dir() else "no such folder")
    try:
        with (folder / CONFIG_FILE).open("rb") as file:
            return dict(json.loads(file.read(_MOST_CONFIG_BYTES)))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise DownlookError(folder, f"damaged: {CONFIG_FILE} cannot be read ({error})") from error


def _read_config(folder: Path) -> _Config:
    stored = _read_json(folder)
    if "format_version" not in stored:
        raise DownlookError(folder, "not a model from `downlook train`")
    if isinstance(stored["format_version"], int) and stored["format_version"] > FORMAT_VERSION:
        raise DownlookError(folder, f"its format {stored['format_version']} needs a newer downlook")
    try:
        return _Config.model_validate(stored)
    except ValidationError as error:
        raise DownlookError(folder, f"damaged: in {CONFIG_FILE}, {_first_fault(error)}") from error


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DownlookError(path, f"cannot be read: {error.strerror}") from error

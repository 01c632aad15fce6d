"""Finds a model's files: in a folder, in the hub's cache, or on the hub."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from downlook.errors import SetupError
from downlook.records import Progress

if TYPE_CHECKING:
    from torch import Tensor

_WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")


def locate(model: str, progress: Progress, needs: tuple[str, ...] = ("config.json",)) -> Path:
    """The folder that holds `model`'s weights and the files in `needs`. Asks the hub only for what is missing."""

    def is_whole(folder: Path) -> bool:
        has_weights = any(any(folder.glob(pattern)) for pattern in _WEIGHT_PATTERNS)
        return has_weights and all((folder / name).is_file() for name in needs)

    if Path(model).is_dir():
        if not is_whole(Path(model)):
            raise SetupError(model, f"not a model folder: it needs weights and {', '.join(needs)}")
        return Path(model).resolve()

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    with suppress(ValueError):  # a malformed name; the download below says so
        cached = try_to_load_from_cache(model, "config.json")
        if isinstance(cached, str) and is_whole(Path(cached).parent):
            return Path(cached).parent
    progress(f"Downloading {model}", None)
    for pattern in _WEIGHT_PATTERNS:
        try:
            folder = Path(snapshot_download(model, allow_patterns=["*.json", pattern]))
        except Exception as error:  # the hub's client raises from half a dozen unrelated families
            cause = f"not a folder, and not to be had from the model hub ({type(error).__name__})"
            raise SetupError(model, f"{cause}; `downlook prepare` fetches models for use offline") from error
        if is_whole(folder):
            return folder
    raise SetupError(model, f"not a usable model: it needs weights and {', '.join(needs)}")


def read_checkpoint(path: Path) -> dict[str, "Tensor"]:
    """The tensors in a file, or in a folder that `locate` gave. PyTorch's pickles are read without running code."""
    import torch
    from safetensors.torch import load_file

    if path.is_dir():
        path = next(file for pattern in _WEIGHT_PATTERNS for file in path.glob(pattern))
    try:
        stored: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        return {name: t for name, t in stored.get("state_dict", stored).items() if isinstance(t, torch.Tensor)}
    except Exception as error:  # a pickle can fail in any way at all
        raise SetupError(path, "not a checkpoint that can be read without running code from it") from error

"""Where a model is built, so that a kill loses little and a finished model is never replaced unasked."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from downlook.errors import DownlookError
from downlook.methods.model_folder import CONFIG_FILE, is_model_folder
from downlook.results.folders import writing_to
from downlook.training.charts import CLASSES_FILE, CONFUSION_FILE

EVALUATION_FOLDER = "evaluation"
_TELL_OF_THE_OLD_MODEL = [
    Path(folder, name) for folder in ("", EVALUATION_FOLDER) for name in (CLASSES_FILE, CONFUSION_FILE)
] + [Path("warps.png"), Path("swaps.png")]


def check_place(out: Path, overwrite: bool) -> None:
    with writing_to(out):
        if is_model_folder(out):
            if not overwrite:
                raise DownlookError(out, "holds a finished model; choose another folder, or give --overwrite")
        elif os.path.lexists(out) and not out.is_dir():
            raise DownlookError(out, "is a file, where a folder is needed")
        elif out.is_dir() and any(not name.startswith(".") for name in os.listdir(out)):
            raise DownlookError(out, "holds other files and no model; choose a new or empty folder")


def workspace_of(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f".{out.name}.unfinished")


@contextmanager
def working_on(out: Path) -> Iterator[None]:
    """Keeps a second training away from the same model."""
    workspace = workspace_of(out)
    with writing_to(out):
        workspace.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(workspace / "lock", timeout=0).acquire()
        except Timeout:
            raise DownlookError(out, "another training is at work on this model") from None
        with lock:
            try:
                yield
            finally:
                if not any(workspace.glob("*.pt")):
                    shutil.rmtree(workspace, ignore_errors=True)


@contextmanager
def draft_model(out: Path, overwrite: bool, run: str) -> Iterator[Path]:
    """A folder to fill. It then takes the place of `out`, and the checkpoints of `run` are dropped."""
    workspace, out = workspace_of(out), out.resolve()
    draft = workspace / "new"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    yield draft
    check_place(out, overwrite)
    if out.exists():  # what else the user keeps there stays
        for name in _TELL_OF_THE_OLD_MODEL:
            (out / name).unlink(missing_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONFIG_FILE):
            shutil.move(file, out / file.name)
    else:
        draft.rename(out)
    for checkpoint in workspace.glob(f"{run}*"):
        checkpoint.unlink()

"""What a result was made from, which tells a rerun whether it would make the same one again."""

import dataclasses
import json
import os
import uuid
from functools import cache
from pathlib import Path

from downlook.batch.contents import Contents, content_of, digest, stamp_of
from downlook.errors import SetupError
from downlook.media.inputs import PICTURE_SUFFIXES, files_in
from downlook.pipeline.settings import Settings
from downlook.results.folders import RUN_FILE

_PATH_SETTINGS = ("model", "pose_model", "attribute_model", "detector", "camera", "site")
# No change in these can alter a result folder.
_NOT_ANALYSIS = ("batch/", "cli/", "datasets/", "live/", "results/exports/", "results/index/", "search/", "training/")


def named_paths(settings: Settings) -> dict[str, Path]:
    """The settings that name a file or a folder, as against a model on the hub."""
    values = {name: getattr(settings, name) for name in _PATH_SETTINGS}
    return {name: Path(value) for name, value in values.items() if value and os.path.exists(value)}


def recipe_of(settings: Settings, contents: Contents) -> str:
    """A digest of all that decides a result, apart from the input. Files count by their content, not their names."""
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    del values["device"]  # it changes only the rounding
    for name, path in named_paths(settings).items():
        try:
            files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
            files = [file for file in files if file.is_file()]
            # A pipe can be read only once, so it never counts as the same.
            values[name] = contents.of(path, files) if files else uuid.uuid4()
        except OSError as error:
            raise SetupError(error.filename or path, f"cannot be read: {error.strerror}") from error
    numbers = {name: float(value) for name, value in values.items() if type(value) is int}  # 3 is 3.0
    return digest([code_digest(), values | numbers])


@cache
def code_digest() -> str:
    """The version number would not do: it stays the same between releases, and changes for a new command."""
    root = Path(__file__).parents[1]
    files = (file for suffix in ("py", "jinja", "js", "css") for file in root.rglob(f"[!.]*.{suffix}"))
    return content_of(sorted(f for f in files if not f.relative_to(root).as_posix().startswith(_NOT_ANALYSIS)))


def files_of(source: Path) -> list[Path]:
    return files_in(source, PICTURE_SUFFIXES) if source.is_dir() else [source]


def add_fingerprint(folder: Path, source: Path, stamp: str, recipe: str) -> None:
    """Mark a draft as finished. `stamp` was taken before the source was opened."""
    run = json.loads((folder / RUN_FILE).read_bytes())
    try:
        content = content_of(files_of(source))
        is_steady = stamp_of(files_of(source)) == stamp
    except OSError:
        is_steady = False
    if is_steady:
        sizes = {name: (folder / name).stat().st_size for name in run["files"] if name != RUN_FILE}
        run["fingerprint"] = {"recipe": recipe, "content": content, "stamp": stamp, "bytes": sizes}
    else:
        run["warnings"].append("it changed while it was being read, so the next run will analyse it again")
    (folder / RUN_FILE).write_text(json.dumps(run, indent=1) + "\n")


def is_finished(folder: Path, source: Path, recipe: str, contents: Contents) -> bool:
    """Whether `folder` holds the whole result of `source` as it is now."""
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
        mark, files = run["fingerprint"], files_of(source)
        return bool(
            (run["input"]["path"], mark["recipe"]) == (str(source.resolve()), recipe)
            and all((folder / name).stat().st_size == size for name, size in mark["bytes"].items())
            and (stamp_of(files) == mark["stamp"] or contents.of(source, files) == mark["content"])
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False

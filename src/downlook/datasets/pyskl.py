"""PYSKL's and MMAction2's skeleton files. They are pickles, and nothing that one names is ever called."""

import pickle
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from downlook.datasets.clips import SPLITS, Clip, Split, tidy_label
from downlook.datasets.uav_actions import action_names
from downlook.datasets.uav_names import SAMPLE
from downlook.errors import DownlookError
from downlook.records import Array

PYSKL_SUFFIXES = {".pkl", ".pickle"}


class _Dtype:
    """Stands in for NumPy's, which would also build arrays of raw pointers."""

    def __init__(self, code: str, *flags: object) -> None:
        if not re.fullmatch(r"[biufU]\d+", code):
            raise pickle.UnpicklingError(f"it holds an array of {code}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: bytes, kind: _Dtype, shape: tuple[int, ...] = (), order: Any = "C") -> Array:
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


class _Array:
    """A pickle makes an empty array first, and fills it afterwards."""

    def __init__(self, *empty: object) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, is_fortran, data = state
        self.array = _from_buffer(data, kind, shape, "F" if is_fortran else "C")

    def __array__(self, dtype: Any = None, copy: object = None) -> Array:
        return self.array.astype(dtype or self.array.dtype)


def _whole_array(*parts: Any) -> _Array:
    whole = _Array()
    whole.array = _from_buffer(*parts)
    return whole


_STAND_INS = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy", "_reconstruct"): _Array,
    ("numpy", "_frombuffer"): _whole_array,
    ("numpy", "scalar"): lambda kind, data: _from_buffer(data, kind).item(),
    ("collections", "OrderedDict"): type("Ordered", (dict,), {}),
    ("_codecs", "encode"): lambda text, encoding: text.encode("latin1"),
}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (stand_in := _STAND_INS.get((module.partition(".")[0], name))) is None:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return stand_in


@lru_cache(maxsize=1)
def _load(path: Path, *version: int) -> tuple[dict[str, list[str]], dict[str, dict[str, Any]]]:
    try:
        with path.open("rb") as file:
            stored = _DataOnly(file).load()
        # Older files are the bare list, one for each split.
        splits, entries = ({}, stored) if isinstance(stored, list) else (stored.get("split", {}), stored["annotations"])
        by_name = {str(entry["frame_dir"]): entry for entry in entries}
        return {name.lower(): list(map(str, np.asarray(own))) for name, own in splits.items()}, by_name
    except Exception as error:  # a pickle can fail in any way at all
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise DownlookError(path, f"not a PYSKL skeleton file that can be read safely ({cause})") from error


def _contents(path: Path) -> tuple[dict[str, list[str]], dict[str, dict[str, Any]]]:
    return _load(path, path.stat().st_size, path.stat().st_mtime_ns)


def forget_pickle() -> None:
    """The latest one is kept in memory until its skeletons are stored."""
    _load.cache_clear()


def read_pyskl(path: Path, protocol: str) -> list[Clip]:
    path = path.absolute()
    splits, entries = _contents(path)
    parts: dict[str, Split | None] = dict.fromkeys(entries)
    if splits:
        protocol, parts = _parts(path, splits, protocol)
    clips = []
    for name in parts.keys() & entries.keys():
        if "label" not in entries[name]:
            raise DownlookError(path, f"{name} has no label")
        labels = [tidy_label(str(label)) for label in np.ravel(np.asarray(entries[name]["label"]))]
        if (code := SAMPLE.search(name)) and (action := int(code["action"])) < len(action_names()):
            labels = [action_names()[action]]
        subject = re.search(r"P\d{3}", name)  # in NTU's names and UAV-Human's
        group = subject[0] if subject else ""
        clips.append(
            Clip(path, tuple(sorted(labels)), parts[name], group=group, member=name, protocol=protocol, origin=name)
        )
    return clips


def _parts(path: Path, splits: dict[str, list[str]], protocol: str) -> tuple[str, dict[str, Split | None]]:
    """Splits are named as `xsub_train` or `test1`. Where a protocol has no `test`, its `val` is that."""
    protocols: dict[str, dict[Split, list[str]]] = {}
    for name, members in splits.items():
        if word := re.search("|".join(sorted(SPLITS, key=len, reverse=True)), name):
            protocols.setdefault(name.replace(word[0], "").strip("_-") or "auto", {})[SPLITS[word[0]]] = members
    chosen = next(iter(protocols), "") if protocol == "auto" else protocol
    if chosen not in protocols:
        raise DownlookError(path, f"has no protocol {protocol}; its splits are {', '.join(splits)}")
    own = protocols[chosen]
    own = own if "test" in own else {"test" if split == "val" else split: members for split, members in own.items()}
    if both := set(own.get("train", ())).intersection(own.get("test", ())):
        raise DownlookError(path, f"{min(both)} is in both the training and the test split")
    # Testing is last, so that a clip which is also listed for validation is not trained on.
    return chosen, {name: split for split in ("train", "val", "test") for name in own.get(split, ())}


def pyskl_joints(clip: Clip) -> tuple[Array, Array | None]:
    """Coordinates, and scores where there are any."""
    entry = _contents(clip.path)[1][clip.member]
    scores = entry.get("keypoint_score")
    return np.asarray(entry.get("keypoint"), np.float32), None if scores is None else np.asarray(scores, np.float32)

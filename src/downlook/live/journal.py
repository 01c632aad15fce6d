"""An open segment's findings as they came, from which the segment can be made whole after a kill.

It is JSON lines, and reading it builds nothing but arrays and the dataclasses of `records`.
"""

import base64
import dataclasses
import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from downlook import records
from downlook.media.pictures import PictureFrame
from downlook.records import Array, Event, Findings, Site

JOURNAL_FILE = ".journal"
FORMAT_VERSION = 1
_KINDS: dict[str, Any] = {name: kind for name, kind in vars(records).items() if dataclasses.is_dataclass(kind)}
_KINDS["PictureFrame"] = PictureFrame
_AS_BEFORE = np.empty(0)  # stands for a picture that is not worth writing again


class Journal(ExitStack):
    def __init__(self, folder: Path, site: Site | None) -> None:
        super().__init__()
        self._file = self.enter_context((folder / JOURNAL_FILE).open("w", encoding="ascii"))
        self._pictured: set[tuple[int, str, float]] = set()
        self._write({"format_version": FORMAT_VERSION, "site": _encoded(site)})

    def add(self, findings: Findings, with_picture: bool) -> None:
        frame = findings.stretch.key_frame
        frame = PictureFrame(frame.index, frame.time_s, frame.rgb() if with_picture else _AS_BEFORE)
        ongoing = [(event, _AS_BEFORE if key_of(event) in self._pictured else clip) for event, clip in findings.ongoing]
        self._pictured = {key_of(event) for event, _ in ongoing}
        stretch = dataclasses.replace(findings.stretch, key_frame=frame, suspects=_AS_BEFORE)
        self._write(_encoded(dataclasses.replace(findings, stretch=stretch, ongoing=ongoing)))

    def _write(self, entry: object) -> None:
        print(json.dumps(entry, separators=(",", ":")), file=self._file, flush=True)


def key_of(event: Event) -> tuple[int, str, float]:
    """What stays the same while an event goes on."""
    return event.person, event.action, event.start_s


def read_journal(folder: Path) -> tuple[Site | None, Iterator[Findings]]:
    entries = _whole_entries(folder / JOURNAL_FILE)
    head: dict[str, Any] = next(entries, {})
    if head["format_version"] > FORMAT_VERSION:
        raise ValueError("its journal needs a newer downlook")
    return _decoded(head["site"]), _with_clips(map(_decoded, entries))


def _whole_entries(path: Path) -> Iterator[Any]:
    with path.open("rb") as file, suppress(ValueError):  # the last line may be torn
        yield from map(json.loads, file)


def _with_clips(journalled: Iterator[Findings]) -> Iterator[Findings]:
    clips: dict[tuple[int, str, float], Array] = {}
    for findings in journalled:
        clips = {key_of(event): clip if clip.size else clips[key_of(event)] for event, clip in findings.ongoing}
        yield dataclasses.replace(findings, ongoing=[(event, clips[key_of(event)]) for event, _ in findings.ongoing])


def _encoded(value: Any) -> Any:
    """Anything but a plain value becomes `[its kind, its contents...]`."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encoded(getattr(value, field.name)) for field in dataclasses.fields(value) if field.init}
        return [type(value).__name__, fields]
    if isinstance(value, np.ndarray):
        is_picture = value.dtype == np.uint8 and value.ndim >= 3 and value.size
        stored = cv2.imencode(".jpg", value.reshape(-1, *value.shape[-2:]))[1] if is_picture else value
        return [
            "jpeg" if is_picture else "array",
            value.dtype.str,
            value.shape,
            base64.b64encode(stored.tobytes()).decode(),
        ]
    if isinstance(value, dict):
        return ["dict", *map(_encoded, value.items())]
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(_encoded, value)]
    if isinstance(value, ZoneInfo | Path):
        return ["zone" if isinstance(value, ZoneInfo) else "path", str(value)]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any) -> Any:
    match value:
        case ["array", dtype, shape, text]:
            return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
        case ["jpeg", dtype, shape, text]:
            return cv2.imdecode(np.frombuffer(base64.b64decode(text), dtype), cv2.IMREAD_COLOR).reshape(shape)
        case ["dict" | "list" | "tuple" as kind, *items]:
            return {"dict": dict, "list": list, "tuple": tuple}[kind](map(_decoded, items))
        case ["zone" | "path" as kind, text]:
            return ZoneInfo(text) if kind == "zone" else Path(text)
        case [kind, fields]:
            return _KINDS[kind](**{name: _decoded(field) for name, field in fields.items()})
    return value

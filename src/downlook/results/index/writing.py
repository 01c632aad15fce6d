"""Writes `index.html` and `events.csv` beside the result folders. Users' text is escaped in both."""

import csv
import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from downlook.errors import DownlookError
from downlook.media.inputs import subfolders
from downlook.records import clock_text
from downlook.results.folders import EVENTS_FILE, INDEX_FILE, RUN_FILE, numbered, workspace_in
from downlook.results.result import Result, as_one_line, load_result
from downlook.results.tables import as_cell

_COLUMNS = ("result", "source", "person", "action", "start_s", "end_s", "score", "start_time", "end_time")
# A file that starts like this is ours to replace.
_OPENINGS = {INDEX_FILE: "<!doctype html>\n<!-- downlook index", EVENTS_FILE: ",".join(_COLUMNS) + "\n"}
_WATCHED = RUN_FILE, EVENTS_FILE


@dataclass(frozen=True)
class _Row:
    name: str
    source: Path
    start: datetime | None
    duration_s: float
    people: int
    actions: Counter[str]
    alerts: int
    warnings: Sequence[str]


def has_index(out: Path) -> bool:
    return os.path.exists(_place_of(out, INDEX_FILE))


def write_index(out: Path, faults: Sequence[DownlookError]) -> Path:
    """Of every result in `out`, whichever run made it. `faults` are the inputs that have just failed."""
    page, table, rows, faults = _place_of(out, INDEX_FILE), _place_of(out, EVENTS_FILE), [], list(faults)
    failed = {os.path.realpath(fault.args[0]) for fault in faults}
    folders = [folder for folder in subfolders(out) if os.path.exists(folder / RUN_FILE)]
    # Taken before the reading, so that what changes meanwhile is not missed next time.
    state = [version("downlook"), faults[:], [_stamp(folder / name) for folder in folders for name in _WATCHED]]
    with suppress(OSError), page.open("rb") as file:
        if _signature(state, table).encode() in file.read(200):
            return page
    with workspace_in(out) as workspace:
        with (workspace / table.name).open("w", newline="", encoding="utf-8", errors="replace") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(_COLUMNS)
            for folder in folders:
                try:
                    result = load_result(folder)
                    rows.append(_row(result, str(result.source) in failed))
                except DownlookError as error:
                    faults.append(DownlookError(*error.args))
                    continue
                writer.writerows(_event_cells(result))
        (workspace / table.name).replace(table)
        text = _page(out, rows, faults, table.name, _signature(state, table))
        (workspace / page.name).write_text(text, "utf-8", "replace", newline="\n")
        (workspace / page.name).replace(page)
    return page


def _stamp(path: Path) -> object:
    with suppress(OSError):
        facts = path.stat()
        return path.parent.name, path.name, facts.st_size, facts.st_mtime_ns
    return None


def _signature(state: object, table: Path) -> str:
    """The page holds it, so that a rerun that changed nothing need not read every event again."""
    return hashlib.sha256(ascii((state, _stamp(table.resolve()))).encode()).hexdigest()[:32]


def _place_of(out: Path, name: str) -> Path:
    """`name`, or `index-2.html` and so on where that is the user's."""
    opening = _OPENINGS[name].encode()

    def is_ours(path: Path) -> bool:
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            return False
        with path.open("rb") as file:
            return file.read(len(opening)) == opening

    paths = (out / own for own in numbered(Path(name).stem, Path(name).suffix))
    return next(path for path in paths if not os.path.lexists(path) or is_ours(path))


def _event_cells(result: Result) -> list[list[object]]:
    origin = as_cell(result.folder.name), as_cell(str(result.source))
    return [
        [
            *origin,
            *(event.person, as_cell(event.action), event.start_s, event.end_s, event.score),
            *(clock_text(result.start, event.start_s), clock_text(result.start, event.end_s)),
        ]
        for event in result.events
    ]


def _row(result: Result, is_stale: bool) -> _Row:
    with as_one_line(result.folder):
        alerts = sum(1 for _ in result.alerts())
    warnings = result.warnings + ["this result is an earlier run's, as the latest one failed"] * is_stale
    actions = Counter(event.action for event in result.events)
    name = result.folder.name
    return _Row(name, result.source, result.start, result.duration_s, result.identities, actions, alerts, warnings)


def _page(out: Path, rows: Sequence[_Row], faults: Sequence[DownlookError], table_name: str, signature: str) -> str:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.filters["link"] = lambda name: quote(os.fsencode(name), safe="")
    pages.filters["length_of_time"] = lambda s: f"{round(s) // 3600}:{round(s) // 60 % 60:02}:{round(s) % 60:02}"
    actions = Counter[str]()
    for row in rows:
        actions.update(row.actions)
    names = {"title": out.resolve().name, "table_name": table_name, "signature": signature}
    return pages.get_template("index.html.jinja").render(rows=rows, faults=faults, actions=actions, **names)

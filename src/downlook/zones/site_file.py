"""`site.toml`, as people type it. Each mistake is reported with its key."""

import difflib
import json
import re
import tomllib
import zoneinfo
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import shapely
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from downlook.errors import DownlookError
from downlook.records import Place, PlaceKind, Rule, Site

FORMAT_VERSION = 1
_MOST_BYTES, _MOST_ENTRIES, _MOST_POINTS = 1_000_000, 200, 1000
_OTHER_SPELLINGS = {
    "version": "format_version",
    "time_zone": "timezone",
    "meters": "metres",
    "for": "for_s",
    "ignored": "ignore",
}
_PLURALS = {"zone": "zones", "line": "lines", "rule": "rules"}
_SECONDS_IN = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}


def _tidy(value: Any) -> Any:
    """Text without stray spaces. A zone may well be called 3."""
    return " ".join(str(value).split()) if type(value) in (str, int) else value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return _no_truth_value(value)
    if not (parts := re.fullmatch(rf"(\d+(?:\.\d+)?) ?(?:({'|'.join(_SECONDS_IN)})s?)?", _tidy(value).lower())):
        raise ValueError(f'{value!r} is no duration such as 10, "2.5 s" or "5 min"')
    return float(parts[1]) * _SECONDS_IN[parts[2] or "s"]


_Name = Annotated[str, BeforeValidator(_tidy), Field(min_length=1, max_length=200)]
_Number = Annotated[float, BeforeValidator(_no_truth_value), Field(ge=-1e5, le=1e5)]
_Count = Annotated[int, BeforeValidator(_no_truth_value), Field(ge=0)]
_Points = Annotated[tuple[tuple[_Number, _Number], ...], Field(min_length=2, max_length=_MOST_POINTS)]


class _Table(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _File(_Table):
    format_version: Annotated[_Count, Field(ge=1)] = FORMAT_VERSION
    picture_size: tuple[Annotated[_Count, Field(ge=1)], Annotated[_Count, Field(ge=1)]] | None = None
    timezone: _Name | None = None
    zones: Any = ()
    lines: Any = ()
    ignore: Any = ()
    rules: Any = ()


class _Area(_Table):
    name: _Name
    pixels: _Points | None = None
    metres: _Points | None = None


class _Line(_Area):
    directions: tuple[_Name, _Name] = ("in", "out")


class _Rule(_Table):
    name: _Name
    zone: _Name | None = None
    line: _Name | None = None
    direction: _Name | None = None
    action: _Name | None = None
    more_than: _Count | None = None
    for_s: Annotated[float, BeforeValidator(_seconds), Field(ge=0)] = 0.0


_Model = TypeVar("_Model", bound=_Table)


class _Mistake(Exception):
    """Its arguments are the key, and what is wrong with it."""


def read_site(path: Path, actions: Sequence[str] | None = None) -> Site:
    """`actions` are those that are looked for, and so all that a rule may name. Without them it may name any."""
    with _reported(path):
        document = _standard_keys(_document(path), "", _PLURALS)
        if type(version := document.get("format_version")) is int and version > FORMAT_VERSION:
            raise _Mistake("format_version", f"format {version} needs a newer downlook")
        file = _validated(_File, document, "")
        zones = [_place("zone", *entry) for entry in _entries(file.zones, "zones", _Area)]
        lines = [_place("line", *entry) for entry in _entries(file.lines, "lines", _Line)]
        ignored = [_place("ignore", *entry) for entry in _entries(file.ignore, "ignore", _Area)]
        rules = [_rule(key, rule, zones, lines, actions) for key, rule in _entries(file.rules, "rules", _Rule)]
        if not (zones or lines or ignored or rules or file.timezone):
            raise _Mistake("holds no zones, lines, rules or areas to ignore")
        return Site(path, (*zones, *lines, *ignored), tuple(rules), file.picture_size, _timezone(file.timezone))


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except _Mistake as mistake:
        raise DownlookError(path, ": ".join(mistake.args)) from None


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            if len(text := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                raise _Mistake(f"too large for a site file; the limit is {_MOST_BYTES // 10**6} MB")
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # as copied from a web page
    except OSError as error:
        raise _Mistake(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise _Mistake("is not UTF-8 text; save it as that") from error
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = f": {text.split(chr(10))[int(at[1]) - 1].strip()[:80]!r}" if at else ""
        raise _Mistake(f"not valid TOML: {error}{line}") from error


def _standard_keys(table: dict[str, Any], key: str, synonyms: dict[str, str]) -> dict[str, Any]:
    standard = {}
    for typed, value in table.items():
        name = re.sub(r"[\s-]+", "_", typed.strip().lower())
        if (name := (_OTHER_SPELLINGS | synonyms).get(name, name)) in standard:
            raise _Mistake(_joined(key, typed), f"{name} is given twice")
        standard[name] = value
    return standard


def _validated(model: type[_Model], table: dict[str, Any], key: str) -> _Model:
    for name in table:
        if name not in model.model_fields:
            raise _Mistake(_joined(key, name), f"no such key{_hint(name, model.model_fields)}")
    try:
        return model.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        name, indices = str(fault["loc"][0]), fault["loc"][1:]
        cause = fault["msg"].removeprefix("Value error, ")
        if name in ("pixels", "metres") and fault["type"] in ("tuple_type", "missing", "too_short"):
            cause = "must be two or more points, as in [[10, 20], [30, 40]]"
        elif name in ("pixels", "metres") and indices:
            cause = f"point {int(indices[0]) + 1}: {cause}"
        elif fault["input"] == "":
            cause = "must not be empty"
        raise _Mistake(_joined(key, name), cause) from error


def _entries(section: Any, key: str, model: type[_Model]) -> Iterator[tuple[str, _Model]]:
    """Of `[zones.gate]`, and of `[[zones]]` with a `name`."""
    if isinstance(section, dict) and all(isinstance(table, dict) for table in section.values()):
        named = list(section.items())
    else:
        tables = section if isinstance(section, list | tuple) else [section]
        named = [(f"{key.removesuffix('s')} {number}", table) for number, table in enumerate(tables, 1)]
    if len(named) > _MOST_ENTRIES:
        raise _Mistake(key, f"has {len(named)} entries; the limit is {_MOST_ENTRIES}")
    seen = set()
    for name, table in named:
        if not isinstance(table, dict):
            raise _Mistake(key, f"each needs a heading of its own, such as [{key}.door]")
        table = {"name": name} | _standard_keys(table, _joined(key, name), {})
        own_key = _joined(key, name := str(_tidy(table["name"])))
        if name.casefold() in seen:
            raise _Mistake(own_key, "two have this name")
        seen.add(name.casefold())
        yield own_key, _validated(model, table, own_key)


def _place(kind: PlaceKind, key: str, entry: _Area) -> Place:
    if not (points := entry.pixels or entry.metres) or (entry.pixels and entry.metres):
        raise _Mistake(key, "needs either `pixels` or `metres`, as in pixels = [[10, 20], [30, 40]]")
    key = f"{key}.{'pixels' if entry.pixels else 'metres'}"
    if isinstance(entry, _Line):
        if len(set(points)) < 2 or not shapely.LineString(points).is_simple:
            raise _Mistake(key, "a line needs a length, and must not cross itself")
        if entry.directions[0].casefold() == entry.directions[1].casefold():
            raise _Mistake(f"{key.rpartition('.')[0]}.directions", "the two names must differ")
        return Place(kind, entry.name, key, points, bool(entry.metres), entry.directions)
    if kind == "ignore" and entry.metres:
        raise _Mistake(key, "posters, screens and mirrors are not on the floor, so give them in pixels")
    if len(points) == 2:
        (left, top), (right, bottom) = points
        points = (left, top), (right, top), (right, bottom), (left, bottom)
    if not (polygon := shapely.Polygon(points)).is_valid:
        raise _Mistake(key, "must enclose an area without crossing itself; list the corners in order round it")
    if entry.pixels and np.ptp(points, axis=0).max() < 8:
        raise _Mistake(key, f"covers only {polygon.area:.2g} square pixels; metres go under `metres`")
    return Place(kind, entry.name, key, points, bool(entry.metres))


def _rule(key: str, entry: _Rule, zones: list[Place], lines: list[Place], actions: Sequence[str] | None) -> Rule:
    given = entry.model_fields_set - {"name"}
    if not given:
        raise _Mistake(key, "needs a zone, a line, an action, more_than or for_s")
    if entry.line:
        if extra := sorted(given - {"line", "direction"}):
            raise _Mistake(f"{key}.{extra[0]}", "does not go with a line, whose rule takes only a direction")
        by_name = {line.name: line for line in lines}
        line = by_name[_one_of(entry.line, by_name, f"{key}.line", "is no line of this file")]
        direction = entry.direction and _one_of(entry.direction, line.directions, f"{key}.direction", "is unknown")
        return Rule(entry.name, line=line.name, direction=direction)
    if entry.direction:
        raise _Mistake(f"{key}.direction", "needs a line")
    if entry.action and entry.more_than is not None:
        raise _Mistake(f"{key}.more_than", "does not go with an action; make two rules")
    zone = entry.zone and _one_of(entry.zone, [each.name for each in zones], f"{key}.zone", "is no zone of this file")
    cause = "is not among the actions looked for (see --actions and --model)"
    action = entry.action and _one_of(entry.action, actions or [entry.action], f"{key}.action", cause)
    return Rule(entry.name, zone=zone, action=action, more_than=entry.more_than, for_s=entry.for_s)


def _timezone(name: str | None) -> zoneinfo.ZoneInfo | None:
    cause = 'is no time zone such as "Europe/Berlin" or "UTC"'
    return zoneinfo.ZoneInfo(_one_of(name, zoneinfo.available_timezones(), "timezone", cause)) if name else None


def _one_of(typed: str, names: Collection[str], key: str, cause: str) -> str:
    for name in names:
        if name.casefold() == typed.casefold():
            return name
    raise _Mistake(key, f"{typed!r} {cause}{_hint(typed, names)}")


def _hint(typed: str, names: Iterable[str]) -> str:
    names = list(names)
    if close := difflib.get_close_matches(typed, names, 1, 0.7) or [n for n in names if n.startswith(f"{typed} ")]:
        return f"; did you mean {close[0]!r}?"
    return f"; there are {', '.join(names)}" if 1 < len(names) <= 10 else ""


def _joined(key: str, name: str) -> str:
    part = name if re.fullmatch(r"[\w-]+", name) else json.dumps(name[:200], ensure_ascii=False)
    return f"{key}.{part}" if key else part

"""What `watch` takes beyond `analyze`'s settings, checked where it enters."""

import math
import os
import re
from datetime import timedelta

from downlook.errors import DownlookError
from downlook.live.addresses import Address

Span = str | float | timedelta
"""Seconds, or text such as `90s`, `10m`, `12h` or `30d`."""

_UNITS_S = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_MOST_NAME_BYTES = 120
_CENTURY_S = 36_500 * 86_400


def in_seconds(span: Span, option: str, most_s: float = _CENTURY_S, needs_unit: bool = False) -> float:
    text = f"{span.total_seconds():f}s" if isinstance(span, timedelta) else str(span)
    parts = re.fullmatch(r"\s*([0-9]+\.?[0-9]*)\s*([a-z]*)\s*", text.lower())
    unit = parts and (parts[2] or "s" * (not needs_unit))
    seconds = float(parts[1]) * _UNITS_S[unit] if parts and unit in _UNITS_S else math.nan
    if math.isnan(seconds):
        raise DownlookError(option, f"{text!r} is not a time such as 90s, 10m, 12h or 30d")
    if not 1 <= seconds <= most_s:
        raise DownlookError(option, f"{text!r} is not from 1s to {most_s / 3600:g}h")
    return seconds


def camera_name(name: str | None, address: Address) -> str:
    """It has to do as the name of a folder."""
    if name is None:
        words = re.findall(r"[A-Za-z0-9_]+(?:\.[A-Za-z0-9_]+)*", str(address).partition("://")[2])
        return "-".join(words)[-_MOST_NAME_BYTES:].lstrip(".-") or "camera"
    if not name.strip() or name[0] == "." or not name.isprintable() or set(name) & {"/", "\\"}:
        raise DownlookError("--name", "cannot be empty, start with a dot, or hold slashes or control characters")
    if len(os.fsencode(name)) > _MOST_NAME_BYTES:
        raise DownlookError("--name", f"is longer than {_MOST_NAME_BYTES} bytes")
    return name

"""Counts time and frames from the start of a segment, and not from that of the stream."""

from dataclasses import replace
from typing import Any

from downlook.records import Findings

_TIMES = ("time_s", "start_s", "end_s", "since_s")
_LISTS = ("scores", "poses", "appearances", "alerts", "crossings", "zone_visits", "occupancy")


def rebased(findings: Findings, origin_s: float, origin_frame: int) -> Findings:
    """The key frame keeps its own time and index. What began in an earlier segment gets a negative time."""

    def shifted(record: Any) -> Any:
        changes = {name: round(getattr(record, name) - origin_s, 3) for name in _TIMES if hasattr(record, name)}
        return replace(
            record, **changes, **({"frame": record.frame - origin_frame} if hasattr(record, "frame") else {})
        )

    trails = [
        replace(shifted(trail), frames=trail.frames - origin_frame, times_s=trail.times_s - origin_s)
        for trail in findings.stretch.trails
    ]
    lists: dict[str, Any] = {name: list(map(shifted, getattr(findings, name))) for name in _LISTS}
    return replace(
        findings,
        stretch=replace(findings.stretch, trails=trails),
        events=[(shifted(event), pictures) for event, pictures in findings.events],
        heat_maps=[replace(each, peak=shifted(each.peak)) for each in findings.heat_maps],
        **lists,
    )

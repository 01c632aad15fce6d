"""The streaming stage. It holds only what concerns the people of the last half minute."""

from collections.abc import Iterator
from dataclasses import replace

from downlook.geometry.camera import Camera
from downlook.records import Alert, Crossing, Findings, Occupancy, Site, Trail
from downlook.zones.crossings import LineCounter
from downlook.zones.fitting import fitted
from downlook.zones.ground import Ground
from downlook.zones.rules import CrowdRule, crossing_alerts, stay_alerts
from downlook.zones.stays import Steps, ZoneCounter

_EVERYWHERE = ""


class SiteJudge:
    def __init__(self, site: Site, camera: Camera) -> None:
        site, ground = fitted(site, camera.lens.size_px), Ground(camera)
        self._ground, self._rules = ground, site.rules
        self._lines = [LineCounter(line.name, ground.line(line), line.directions) for line in site.of_kind("line")]
        self._zones = {zone.name: ZoneCounter(zone.name, ground.area(zone)) for zone in site.of_kind("zone")}
        self._zones[_EVERYWHERE] = ZoneCounter(_EVERYWHERE, None)
        self._crowds = {rule: CrowdRule(rule, rule.more_than) for rule in site.rules if rule.more_than is not None}

    def add(self, findings: Findings) -> Findings:
        """The same findings, with what they mean for the site."""
        stretch = findings.stretch
        walks = [self._steps(trail) for trail in stretch.trails]
        now_s = max([stretch.key_frame.time_s, *(trail.end_s for trail in stretch.trails)])
        crossings = [crossing for line in self._lines for crossing in line.add(walks, stretch.ended)]
        headcounts = {name: zone.headcount for name, zone in self._zones.items() if name}
        news = {name: zone.add(walks, stretch.ended, now_s) for name, zone in self._zones.items()}
        alerts = self._alerts(findings, crossings, {name: changes for name, (_, changes) in news.items()})
        return replace(
            findings,
            alerts=sorted(alerts, key=lambda alert: alert.time_s),
            crossings=crossings,
            zone_visits=[visit for name in headcounts for visit in news[name][0]],
            occupancy=[change for name in headcounts for change in news[name][1]],
            headcounts=headcounts,
        )

    def _steps(self, trail: Trail) -> Steps:
        return Steps(trail.person, trail.times_s.tolist(), *self._ground.feet(trail.boxes), float(trail.end_s))

    def _alerts(
        self, findings: Findings, crossings: list[Crossing], changes: dict[str, list[Occupancy]]
    ) -> Iterator[Alert]:
        events = [event for event, _ in (*findings.events, *findings.ongoing)]
        for rule in self._rules:
            zone = self._zones[rule.zone or _EVERYWHERE]
            if rule.line:
                yield from crossing_alerts(rule, crossings)
            elif rule in self._crowds:
                yield from self._crowds[rule].alerts(changes[zone.name], zone.settled_s)
            else:
                yield from stay_alerts(rule, zone.stays, events)

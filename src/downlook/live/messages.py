"""What a live run tells the world, and how findings become that."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, Literal
from uuid import uuid4

from downlook.live.clock import as_text
from downlook.live.journal import key_of
from downlook.records import Event, Findings

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Message:
    type: ClassVar[str]
    camera: str

    @property
    def topic(self) -> tuple[str, ...]:
        """Its levels below the camera's own."""
        return (f"{self.type}s",)

    def to_json(self) -> str:
        """One line of ASCII."""
        return json.dumps({"format_version": FORMAT_VERSION, "type": self.type, **asdict(self)}, default=as_text)


@dataclass(frozen=True, kw_only=True)
class EventMessage(Message):
    """Sent when an event is first certain, and under the same `id` when it is over."""

    type = "event"
    id: str
    state: Literal["started", "ended"]
    action: str
    person: int
    start: datetime
    end: datetime
    """As far as it is known to last."""
    score: float
    segment: str

    @property
    def topic(self) -> tuple[str, ...]:
        return "events", self.action


@dataclass(frozen=True, kw_only=True)
class AlertMessage(Message):
    """A rule of the site has held from `since`, and is met at `time`."""

    type = "alert"
    id: str
    rule: str
    place: str | None
    person: int | None
    people: int
    action: str | None
    since: datetime
    time: datetime
    segment: str

    @property
    def topic(self) -> tuple[str, ...]:
        return "alerts", self.rule


@dataclass(frozen=True, kw_only=True)
class StreamMessage(Message):
    """The camera's picture has come or gone."""

    type = "stream"
    state: Literal["online", "offline"]
    time: datetime
    cause: str | None = None

    @property
    def topic(self) -> tuple[str, ...]:
        return ("stream",)


@dataclass(frozen=True, kw_only=True)
class GapMessage(Message):
    """Nothing was watched from `start` to `end`."""

    type = "gap"
    start: datetime
    end: datetime
    cause: str


def event_from_json(fields: dict[str, Any]) -> EventMessage:
    own: Any = {name: value for name, value in fields.items() if name not in ("format_version", "type")}
    return EventMessage(**own | {name: datetime.fromisoformat(own[name]) for name in ("start", "end")})


class Announcer:
    """Of one pass over a stream."""

    def __init__(self, camera: str, clock: Callable[[float], datetime]) -> None:
        self._camera, self._clock = camera, clock
        self.underway: dict[tuple[int, str, float], EventMessage] = {}
        """How each event that has been announced would end, were it to end now."""

    def messages(self, findings: Findings, segment: str) -> Iterator[Message]:
        for alert in findings.alerts:
            yield AlertMessage(
                camera=self._camera,
                id=uuid4().hex,
                rule=alert.rule,
                place=alert.place or None,
                person=alert.person,
                people=alert.people,
                action=alert.action or None,
                since=self._clock(alert.since_s),
                time=self._clock(alert.time_s),
                segment=segment,
            )
        for event, _ in findings.events:
            yield from self._follow(event, segment)
            yield self.underway.pop(key_of(event))
        for event, _ in findings.ongoing:
            yield from self._follow(event, segment)

    def _follow(self, event: Event, segment: str) -> Iterator[Message]:
        known = self.underway.get(key_of(event))
        self.underway[key_of(event)] = ending = EventMessage(
            camera=self._camera,
            id=known.id if known else uuid4().hex,
            state="ended",
            action=event.action,
            person=event.person,
            start=known.start if known else self._clock(event.start_s),
            end=self._clock(event.end_s),
            score=event.score,
            segment=segment,
        )
        if not known:
            yield replace(ending, state="started")

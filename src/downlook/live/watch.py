"""A live camera to segments on disk and to messages."""

import math
import os
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.live import archive
from downlook.live.addresses import Address, parse_address
from downlook.live.calibration import Calibrator
from downlook.live.clock import WallClock, as_text
from downlook.live.cutting import Cutter
from downlook.live.drops import Drops
from downlook.live.feed import Feed
from downlook.live.messages import Announcer, GapMessage, Message, StreamMessage
from downlook.live.mqtt import Publisher, tls_context
from downlook.live.options import Span, camera_name, in_seconds
from downlook.live.outbox import Outbox
from downlook.live.segment import Segment
from downlook.people.calibration import Calibration
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.pipeline.stream import stream_findings
from downlook.records import Findings, Frame, Progress, Warn, no_progress, no_warning
from downlook.results.folders import writing_to
from downlook.runtime.devices import choose_device

_RETRY_S = 1.0
_RETRY_REFUSED_S = 5.0
_BEHIND_S = 0.2
_CHECKPOINT_S = 2.0
_TIDY_S = 60.0
_PATIENCE_FOR_EMPTY_S = 30.0


@dataclass(frozen=True)
class _Plan:
    address: Address
    rtsp_ca: Path | None
    broker: Address | None
    mqtt_ca: Path | None
    folder: Path
    segment_s: float
    keep_s: float | None
    duration_s: float


def watch(
    url: str,
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    segment: Span = "10m",
    keep: Span | None = None,
    duration: Span | None = None,
    mqtt: str | None = None,
    mqtt_ca: str | os.PathLike[str] | None = None,
    rtsp_ca: str | os.PathLike[str] | None = None,
    stop: threading.Event | None = None,
    progress: Progress = no_progress,
    warn: Warn = no_warning,
    **settings: Any,
) -> Generator[Message, None, None]:
    """Analyse an RTSP camera for as long as its messages are taken, until `stop` is set or `duration` is over.

    Segments go to `out/<name>/<start time>/`. `settings` are the fields of `Settings`. Bad input raises
    `DownlookError`; a camera or broker that is down does not.

        for message in downlook.watch("rtsp://camera/hall", "out", site="site.toml"):
            if message.type == "alert":
                print(message.rule, message.time)
    """
    address = parse_address(url, "URL", ("rtsp", "rtsps"))
    broker = None if mqtt is None else parse_address(mqtt, "--mqtt", ("mqtt", "mqtts"))
    plan = _Plan(
        address,
        _checked_ca(rtsp_ca, "--rtsp-ca", address, "rtsps"),
        broker,
        _checked_ca(mqtt_ca, "--mqtt-ca", broker, "mqtts"),
        Path(out, camera_name(name, address)),
        in_seconds(segment, "--segment", most_s=86_400),
        None if keep is None else in_seconds(keep, "--keep", needs_unit=True),  # a bare 30 may be meant as days
        math.inf if duration is None else in_seconds(duration, "--duration"),
    )
    for option in {"fps", "start"} & {key for key, value in settings.items() if value is not None}:
        raise DownlookError(f"--{option}", "is for recordings; a stream has its own")
    chosen = Settings(**settings)
    analyzer = Analyzer(chosen, progress, replace(choose_device(chosen.device), is_eager=True))
    analyzer.load()
    if not analyzer.settings.model:  # now, and not while frames pile up
        analyzer.networks.vocabulary(analyzer.actions)
    return _Watcher(plan, analyzer, stop or threading.Event(), warn).run()


def _checked_ca(file: str | os.PathLike[str] | None, option: str, address: Address | None, scheme: str) -> Path | None:
    if file is None:
        return None
    if address is None or address.scheme != scheme:
        raise DownlookError(option, f"is for a URL that starts with {scheme}://; any other is not encrypted")
    tls_context(Path(file), option)
    return Path(file)


class _Watcher:
    """A connection is analysed in one pass, unless a better calibration starts another."""

    def __init__(self, plan: _Plan, analyzer: Analyzer, stop: threading.Event, warn: Warn) -> None:
        self._plan, self._analyzer, self._stop, self._warn = plan, analyzer, stop, warn
        self._name, self._clock = plan.folder.name, WallClock()
        self._publisher: Publisher | None = None
        self._calibrator: Calibrator | None = None
        self._segment: Segment | None = None
        self._untold: list[Message] = []
        # Reports are written and old segments deleted on the side, so that no message waits for that.
        self._clerk, self._chores = ThreadPoolExecutor(1, "downlook-segments"), list[Future[None]]()
        self._tidied_s, self._until_s = -math.inf, math.inf
        self._gap: tuple[datetime, str] | None = None
        """Since when nothing has been watched, and why."""
        self._trouble = ""
        self._warned: set[str] = set()
        self._has_connected = False

    def run(self) -> Generator[Message, None, None]:
        plan = self._plan
        with archive.holding(plan.folder), ExitStack() as stack:
            if plan.broker:
                outbox = stack.enter_context(closing(Outbox(plan.folder / ".outbox")))
                publisher = Publisher(plan.broker, plan.mqtt_ca, self._name, outbox, self._warn)
                self._publisher = stack.enter_context(publisher)
            stack.enter_context(self._clerk)
            self._until_s = time.monotonic() + plan.duration_s
            with writing_to(plan.folder):
                archive.recover_all(plan.folder, self._send, self._warn)
                if end := archive.last_end(plan.folder):
                    self._gap = end, "downlook was not running"
                while not self._has_to_stop():
                    yield from self._connect()
                for chore in self._chores:
                    chore.result()

    def _has_to_stop(self) -> bool:
        return self._stop.is_set() or time.monotonic() >= self._until_s

    def _connect(self) -> Iterator[Message]:
        self._tidy()
        began = self._clock.now()
        with closing(Feed(self._plan.address, self._plan.rtsp_ca, self._has_to_stop)) as feed:
            if first := next(iter(feed), None):
                self._has_connected = True
                self._announce("online", "")
                yield from self._told()
                size_px = first.rgb().shape[1::-1]
                if self._calibrator is None or self._calibrator.size_px != size_px:
                    earlier = self._calibrator.camera if self._calibrator else None
                    self._calibrator = Calibrator(self._analyzer, self._name, first, feed, earlier)
                while not (feed.is_over or self._has_to_stop()):
                    yield from self._follow(feed, self._calibrator)
            elif feed.is_refused and not self._has_connected:
                raise DownlookError(str(self._plan.address), feed.cause)
        if not self._has_to_stop():
            if not self._has_connected and not self._trouble:
                since, prefix = (self._gap[0], f"{self._gap[1]}, and then: ") if self._gap else (began, "")
                self._gap = since, prefix + feed.cause
            if feed.cause != self._trouble:
                self._warn(f"{self._plan.address}: {feed.cause}; trying again until it is back")
            self._announce("offline", feed.cause)
        yield from self._told()
        self._stop.wait(min(_RETRY_REFUSED_S if feed.is_refused else _RETRY_S, self._until_s - time.monotonic()))

    def _announce(self, state: Literal["online", "offline"], trouble: str) -> None:
        if not (trouble and self._trouble):
            self._send(StreamMessage(camera=self._name, state=state, time=self._clock.now(), cause=trouble or None))
        self._trouble = trouble
        if self._publisher:
            self._publisher.set_camera(state)

    def _follow(self, feed: Feed, calibrator: Calibrator) -> Iterator[Message]:
        """One pass. However it ends, its segment is finished and its events are ended."""
        camera, warnings = calibrator.camera, list(calibrator.warnings)
        stages = self._analyzer.stages(camera, warnings.append)
        for warning in sorted({*warnings} - self._warned):
            self._warn(f"{self._name}: {warning}")
        self._warned = {*warnings}
        announcer, cutter = Announcer(self._name, self._clock.at), Cutter(self._plan.segment_s, stages.appearance)
        drops, checkpoint_s, end_s = Drops(self._name, self._warn), -math.inf, None
        feed.skip_backlog()
        frames = drops.watch(self._until_recalibrated(feed, calibrator))
        try:
            for found in stream_findings(
                frames, feed.step_s, Calibration(camera), stages, lambda: feed.backlog_s > _BEHIND_S
            ):
                segment = self._segment or self._open_segment(found, camera, warnings)
                for message in announcer.messages(found, segment.folder.name):
                    self._send(message)
                calibrator.has_people = bool(found.stretch.trails)
                found, is_last = cutter.fit(found, feed.step_s)
                segment.add(found, feed.step_s, drops.take_analysed(found.stretch.last_frame))
                end_s = segment.end_s
                if self._untold or is_last or end_s - checkpoint_s >= _CHECKPOINT_S:
                    segment.checkpoint(announcer.underway.values())
                    checkpoint_s = end_s
                if is_last:
                    self._close_segment(cutter)
                    checkpoint_s = -math.inf
                self._tidy()
                yield from self._told()
        finally:
            for message in announcer.underway.values():
                self._send(message)
            self._close_segment(cutter)
            if end_s is not None:
                self._gap = self._clock.at(end_s), feed.cause if feed.is_over else "the camera was calibrated again"

    def _until_recalibrated(self, feed: Feed, calibrator: Calibrator) -> Iterator[Frame]:
        """A new pass breaks every track, so it waits a while for the room to be empty."""
        latest_s = math.inf
        for frame in feed:
            calibrator.offer(frame)
            if calibrator.has_better:
                latest_s = min(latest_s, frame.time_s + _PATIENCE_FOR_EMPTY_S)
                if frame.time_s > latest_s or not calibrator.has_people:
                    calibrator.adopt_better(frame.time_s)
                    return
            yield frame

    def _open_segment(self, first: Findings, camera: Camera, warnings: list[str]) -> Segment:
        start, gap, notes = self._clock.at(first.stretch.key_frame.time_s), None, list(warnings)
        if self._gap:
            gap = GapMessage(camera=self._name, start=self._gap[0].astimezone(UTC), end=start, cause=self._gap[1])
            notes.append(
                f"nothing was watched for {(start - gap.start).total_seconds():.1f} s before this: {gap.cause}"
            )
        before = gap and {"start": as_text(gap.start), "end": as_text(gap.end), "cause": gap.cause}
        live = {"camera": self._name, "gap_before": before}
        run = {"input": {"path": str(self._plan.address)}, "start_origin": "live", "warnings": notes, "live": live}
        folder = archive.make_segment_folder(self._plan.folder, start)
        self._segment = Segment(folder, self._analyzer, camera, first, start.astimezone(), run)
        if gap:
            self._send(gap)
        self._gap = None
        return self._segment

    def _close_segment(self, cutter: Cutter) -> None:
        if self._segment:
            self._chores.append(self._clerk.submit(self._segment.finish, cutter.describe_the_rest()))
            self._segment = None

    def _tidy(self) -> None:
        while self._chores and (self._chores[0].done() or len(self._chores) > 4):
            self._chores.pop(0).result()
        keep_s = self._plan.keep_s
        if keep_s and time.monotonic() - self._tidied_s > min(_TIDY_S, keep_s / 4):
            self._tidied_s, before = time.monotonic(), self._clock.now() - timedelta(seconds=keep_s)
            spared = self._segment.folder if self._segment else None
            self._chores.append(self._clerk.submit(archive.expire, self._plan.folder, before, spared))

    def _send(self, message: Message) -> None:
        if self._publisher:
            self._publisher.send(message.topic, message.to_json())
        if self._segment:
            self._segment.log(message)
        self._untold.append(message)

    def _told(self) -> Iterator[Message]:
        """The caller hears last, so one that is slow or stops keeps nothing from the disk or the broker."""
        while self._untold:
            yield self._untold.pop(0)

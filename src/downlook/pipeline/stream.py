"""The one streaming pass that files, folders, stills and live cameras all take."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from downlook.actions.events import EventBuilder
from downlook.actions.scorer import Scorer
from downlook.actions.tubes import Tube
from downlook.people.appearance import AppearanceReader
from downlook.people.calibration import Calibration
from downlook.people.detector import Detector
from downlook.people.hiding import CoverKeeper, Hider, hide_close_up, hide_panorama
from downlook.people.ignoring import IgnoredAreas
from downlook.people.pose import PoseReader
from downlook.people.tracker import Tracker
from downlook.records import Array, Findings, Frame, Score
from downlook.runtime.ahead import read_ahead
from downlook.zones.judge import SiteJudge

_STRETCHES_AHEAD = 8  # one window, as most people's tubes are scored at the same moment


@dataclass(frozen=True)
class Stages:
    """Those of one input. Without a scorer, people are found and followed but no actions are judged."""

    detector: Detector
    appearance: AppearanceReader
    scorer: Scorer | None
    pose: PoseReader | None
    judge: SiteJudge | None = None
    ignored: IgnoredAreas | None = None
    blur: bool = False
    """No picture in the findings shows anyone, so nothing that is made from them can."""


def stream_findings(
    frames: Iterable[Frame],
    frame_step_s: float,
    calibration: Calibration,
    stages: Stages,
    is_behind: Callable[[], bool] | None = None,
) -> Iterator[Findings]:
    camera, scorer = calibration.camera, stages.scorer
    tracker = Tracker(camera, stages.detector, calibration.first_people, stages.ignored, is_behind=is_behind)
    builder = EventBuilder(scorer.actions, scorer.thresholds) if scorer else None
    hiding = (CoverKeeper(camera), Hider(camera, stages.ignored)) if stages.blur else None
    stretches = tracker.run(scorer.watch(frames) if scorer else frames, frame_step_s)
    # A live tracker has to feel the whole pipeline's delay, or it would not know when to hurry.
    for stretch in stretches if is_behind else read_ahead(stretches, _STRETCHES_AHEAD):
        poses = stages.pose.add(stretch) if stages.pose else []
        findings = Findings(stretch, poses=poses, appearances=stages.appearance.add(stretch))
        if scorer and builder:
            for tube, scores in scorer.add(stretch):
                findings.scores.extend(_rows(tube, scorer.actions, scores))
                findings.events.extend(builder.add(tube, scores))
            findings.ongoing.extend(builder.ongoing())
            findings.heat_maps.extend(scorer.take_heat_maps())
        findings = stages.judge.add(findings) if stages.judge else findings
        yield _hidden(findings, *hiding) if hiding else findings


def _hidden(findings: Findings, keeper: CoverKeeper, hider: Hider) -> Findings:
    """Portraits are hidden where they are made."""
    stretch, cover = findings.stretch, keeper.add(findings.stretch)
    events, ongoing = (
        [(event, np.array([hide_close_up(picture) for picture in pictures])) for event, pictures in some]
        for some in (findings.events, findings.ongoing)
    )
    return replace(
        findings,
        stretch=replace(stretch, key_frame=hider.hide(stretch.key_frame, cover), suspects=cover.boxes),
        events=events,
        ongoing=ongoing,
        heat_maps=[replace(each, picture=hide_panorama(each.picture)) for each in findings.heat_maps],
    )


def _rows(tube: Tube, actions: Iterable[str], scores: Array) -> Iterator[Score]:
    start_s, end_s = round(tube.start_s, 3), round(tube.end_s, 3)
    for action, score in zip(actions, scores.tolist(), strict=True):
        # Significant digits, not decimals: low scores still rank the actions.
        yield Score(tube.person, start_s, end_s, action, float(f"{score:.4g}"))

"""The one streaming pass that files, folders and stills all take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from downlook.actions.events import EventBuilder
from downlook.actions.scorer import Scorer
from downlook.actions.tubes import Tube
from downlook.people.appearance import AppearanceReader
from downlook.people.calibration import Calibration
from downlook.people.detector import Detector
from downlook.people.pose import PoseReader
from downlook.people.tracker import Tracker
from downlook.records import Array, Findings, Frame, Score


@dataclass(frozen=True)
class Stages:
    """Those of one input. Without a scorer, people are found and followed but no actions are judged."""

    detector: Detector
    appearance: AppearanceReader
    scorer: Scorer | None
    pose: PoseReader | None


def stream_findings(
    frames: Iterable[Frame], frame_step_s: float, calibration: Calibration, stages: Stages
) -> Iterator[Findings]:
    tracker, scorer = Tracker(calibration.camera, stages.detector, calibration.first_people), stages.scorer
    builder = EventBuilder(scorer.actions, scorer.thresholds) if scorer else None
    for stretch in tracker.run(scorer.watch(frames) if scorer else frames, frame_step_s):
        poses = stages.pose.add(stretch) if stages.pose else []
        findings = Findings(stretch, poses=poses, appearances=stages.appearance.add(stretch))
        if scorer and builder:
            for tube, scores in scorer.add(stretch):
                findings.scores.extend(_rows(tube, scorer.actions, scores))
                findings.events.extend(builder.add(tube, scores))
            findings.heat_maps.extend(scorer.take_heat_maps())
        yield findings


def _rows(tube: Tube, actions: Iterable[str], scores: Array) -> Iterator[Score]:
    start_s, end_s = round(tube.start_s, 3), round(tube.end_s, 3)
    for action, score in zip(actions, scores.tolist(), strict=True):
        # Significant digits, not decimals: low scores still rank the actions.
        yield Score(tube.person, start_s, end_s, action, float(f"{score:.4g}"))

"""The one streaming pass that files, folders and stills all take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from downlook.actions.events import EventBuilder
from downlook.actions.scoring import WordScorer
from downlook.actions.tubes import Tube, TubeCutter
from downlook.people.calibration import Calibration
from downlook.people.detector import Detector
from downlook.people.tracker import Tracker
from downlook.records import Array, Event, Frame, Score, Stretch


@dataclass(frozen=True)
class Findings:
    """What has become final since the last such record."""

    stretch: Stretch
    scores: list[Score]
    events: list[tuple[Event, Array]]
    """Each with a few close-ups of its person."""


def stream_findings(
    frames: Iterable[Frame],
    frame_step_s: float,
    calibration: Calibration,
    detector: Detector,
    scorer: WordScorer | None,
) -> Iterator[Findings]:
    """Without a `scorer`, people are found and followed but no actions are judged."""
    camera = calibration.camera
    stretches = Tracker(camera, detector, calibration.first_people).run(frames, frame_step_s)
    if scorer is None:
        yield from (Findings(stretch, [], []) for stretch in stretches)
        return

    cutter, builder = TubeCutter(camera), EventBuilder(scorer.actions)
    for stretch in stretches:
        findings = Findings(stretch, [], [])
        for tube, scores in scorer(cutter.add(stretch)):
            findings.scores.extend(_rows(tube, scorer.actions, scores))
            findings.events.extend(builder.add(tube, scores))
        yield findings


def _rows(tube: Tube, actions: Iterable[str], scores: Array) -> Iterator[Score]:
    start_s, end_s = round(tube.start_s, 3), round(tube.end_s, 3)
    for action, score in zip(actions, scores.tolist(), strict=True):
        # Significant digits, not decimals: low scores still rank the actions.
        yield Score(tube.person, start_s, end_s, action, float(f"{score:.4g}"))

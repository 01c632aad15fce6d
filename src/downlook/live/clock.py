"""When each frame was filmed, by this machine's clock."""

import math
import time
from datetime import UTC, datetime

_CREEP = 0.002  # more than any camera's clock runs slow
_LATE_S, _LATE_FOR_S = 0.5, 2.0
_LEAST_STEP_S = 0.002


class FrameClock:
    """A camera's stamps give the spacing, and the frames that arrive soonest pin them to `time.monotonic`.

    So neither jitter nor a burst after a stall bends time, and a camera's drift does not add up over weeks.
    """

    def __init__(self) -> None:
        self._offset_s, self._stamp_s, self._time_s = math.inf, -math.inf, -math.inf
        self._late_since_s, self._least_late_s = math.inf, math.inf

    def time_of(self, stamp_s: float | None, arrived_s: float) -> float:
        """Later than the last, whatever the stamps do."""
        if stamp_s is None:
            time_s = arrived_s
        else:
            if stamp_s < self._stamp_s - 1:  # the camera's clock started again
                self._offset_s = math.inf
            self._offset_s = min(self._offset_s + _CREEP * max(stamp_s - self._stamp_s, 0), arrived_s - stamp_s)
            self._stamp_s = stamp_s
            self._close_lasting_lag(arrived_s - stamp_s - self._offset_s, arrived_s)
            time_s = stamp_s + self._offset_s
        self._time_s = max(time_s, self._time_s + _LEAST_STEP_S)
        return self._time_s

    def _close_lasting_lag(self, late_s: float, now_s: float) -> None:
        """A backlog is soon through. Frames that stay late come from a camera whose stamps stood still."""
        if late_s < _LATE_S:
            self._late_since_s = self._least_late_s = math.inf
            return
        self._late_since_s, self._least_late_s = min(self._late_since_s, now_s), min(self._least_late_s, late_s)
        if now_s - self._late_since_s > _LATE_FOR_S:
            self._offset_s += self._least_late_s
            self._late_since_s = self._least_late_s = math.inf


class WallClock:
    """Turns `time.monotonic` into dates. It follows when the system's clock is set, but not its jitter."""

    def __init__(self) -> None:
        self._epoch_s = -math.inf

    def at(self, monotonic_s: float) -> datetime:
        if abs((epoch_s := time.time() - time.monotonic()) - self._epoch_s) > 0.5:
            self._epoch_s = epoch_s
        return datetime.fromtimestamp(round(self._epoch_s + monotonic_s, 3), UTC)

    def now(self) -> datetime:
        return self.at(time.monotonic())


def as_text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")

"""MOTChallenge's text file."""

from typing import TextIO

from downlook.results.exports.footage import Footage, envelope


def write_mot(footage: Footage, file: TextIO, ground_truth: bool) -> None:
    """Frames and pixels count from 1. Ground truth ends in: counted, a pedestrian, fully visible."""
    for row in footage.rows(footage.result.tracks()):
        left, top, right, bottom = envelope(row)
        box = f"{left + 1:.2f},{top + 1:.2f},{right - left:.2f},{bottom - top:.2f}"
        file.write(f"{row.frame + 1},{row.person},{box},{'1,1,1' if ground_truth else f'{row.score},-1,-1,-1'}\n")

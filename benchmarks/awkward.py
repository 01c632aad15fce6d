"""Runs the command on each awkward form of one clip, and checks the outcome that its case states. Needs ffmpeg."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import DOWNLOOK, arguments, run

from downlook import load_result


def centers_at(folder: Path, time_s: float, to_reference: object = ((1, 0, 0), (0, 1, 0))) -> np.ndarray:
    """Everyone's centre in the clean clip's pixels, and their height."""
    rows = list(load_result(folder).tracks())
    nearest_s = min((row.time_s for row in rows), key=lambda t: abs(t - time_s), default=np.inf)
    present = [row for row in rows if row.time_s == nearest_s and abs(nearest_s - time_s) < 0.15]
    return np.reshape([[*np.dot(to_reference, [row.cx, row.cy, 1]), row.height] for row in present], (-1, 3))


def agreement(reference: Path, folder: Path, to_reference: object) -> float:
    """The F1 of people found in the same place at the same time, sampled twice a second."""
    matched = total = 0
    for time_s in np.arange(0.2, load_result(reference).duration_s - 0.2, 0.5):
        wanted, found = centers_at(reference, time_s), centers_at(folder, time_s, to_reference)
        apart = np.linalg.norm(wanted[:, None, :2] - found[:, :2], axis=-1)
        matched, total = matched + 2 * (apart < 0.3 * wanted[:, 2:]).any(1).sum(), total + len(wanted) + len(found)
    return matched / total


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    clip, inputs, out = args.shared / "data/360action/Scene2_22.mp4", args.work / "awkward", args.work / "awkward-out"
    if not (inputs / "cases.json").exists():
        run(sys.executable, args.shared / "tools/awkward_videos.py", clip, inputs)
    cases = json.loads((inputs / "cases.json").read_text())
    names = [case["file"] for case in cases]
    command = [*DOWNLOOK, "analyze", clip.resolve(), *names, "-o", out.resolve(), "--fps", "29.97"]
    errors = subprocess.run(command, cwd=inputs, capture_output=True, text=True).stderr.splitlines()

    failures = 0
    for case in cases:
        folder, refusals = out / Path(case["file"]).stem, [e for e in errors if e.startswith(f"error: {case['file']}")]
        if case["expect"] == "refuse" or refusals:
            is_right, note = case["expect"] == "refuse" and len(refusals) == 1 and not folder.exists(), str(refusals)
        else:
            result, f1 = load_result(folder), agreement(out / clip.stem, folder, case["to_reference"])
            outcomes = {"same": f1 > 0.9 and not result.warnings, "partial": f1 > 0.5 and bool(result.warnings)}
            is_right = outcomes.get(case["expect"], result.people == 0)
            note = f"{result.people} people, agreement {f1:.2f} {result.warnings or ''}"
        failures += not is_right
        print(f"{'ok' if is_right else 'WRONG':6}{case['name']:20}{case['expect']:9}{note}")
    sys.exit(bool(failures))

"""Learning from tags alone: accuracy by the independent scorer, and training time with an empty and a full cache."""

import csv
import math
import os
import shutil
from pathlib import Path

from common import DOWNLOOK, evaluate, main, run, score, staged, train

RUNS = ["tubes", "tubes-30", "fight", "miml"]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def peaks_on_the_right_person(test: Path, out: Path) -> dict[str, float]:
    """Of the heat maps of actions that happen, those whose peak is nearest to someone who does that action."""
    right, chance = [], []
    for truth in sorted((test / "truth").glob("*.csv")):
        heat, rows = out / truth.stem / "heat.csv", rows_of(truth)
        for peak in rows_of(heat) if heat.exists() else ():
            present = [row for row in rows if float(peak["start_s"]) <= float(row["time_s"]) <= float(peak["end_s"])]
            if any(row["action"] == peak["action"] for row in present):
                spot = float(peak["x"]), float(peak["y"])
                nearest = min(present, key=lambda row: math.dist(spot, (float(row["cx"]), float(row["cy"]))))
                is_on = math.dist(spot, (float(nearest["cx"]), float(nearest["cy"]))) < float(nearest["height"])
                right.append(is_on and nearest["action"] == peak["action"])
                chance.append(sum(row["action"] == peak["action"] for row in present) / len(present))
    count = max(len(right), 1)
    return {
        "peaks": len(right),
        "on the right person": round(sum(right) / count, 3),
        "by chance": round(sum(chance) / count, 3),
    }


def measure(name: str, shared: Path, work: Path) -> dict[str, float]:
    # A cache of its own, which may be emptied. Compiling the models is not part of any time.
    os.environ["DOWNLOOK_CACHE"] = str(work / "cache")
    run(*DOWNLOOK, "prepare")
    model, out = work / f"model-{name}", work / f"analysed-{name}"
    if name == "fight":
        data = shared / "data/surveillance-fight/labels.csv"
        train(data, model)
        return evaluate(model, data) | {f"builtin {key}": value for key, value in evaluate("builtin", data).items()}

    data, test = staged("train", shared, work) / "labels.csv", staged("test", shared, work)
    figures = {}
    if name == "tubes":
        shutil.rmtree(work / "cache/clips", ignore_errors=True)
        figures["cold s"] = train(data, model)
    elif name == "tubes-30":
        data.with_name("first-30.csv").write_text("".join(data.read_text().splitlines(keepends=True)[:31]))
        data = data.with_name("first-30.csv")
    figures["s"] = train(data, model, "--method", name.partition("-")[0])
    run(*DOWNLOOK, "analyze", test / "clips", "-o", out, "--model", model)
    scored = score(shared, "staged", test, out)
    figures |= {
        key: scored[key] for key in ("ap50", "idf1", "nadir_error_deg_p90", "clip_map", "person_action_accuracy")
    }
    return figures | evaluate(model, test) | (peaks_on_the_right_person(test, out) if name == "miml" else {})


if __name__ == "__main__":
    main(__doc__, RUNS, measure)

"""Accuracy under default settings on each sample set, as judged by the independent scorer."""

import csv
from pathlib import Path

from common import DOWNLOOK, main, run, score, staged

from downlook import load_result

STILLS = {
    "cepdof-sample": ("video_0", "annotations/video_0.json"),
    "fisheye-stills": ("images", "labels.json"),
    "equirect-meetings": ("images", "labels.json"),
}
SETS = ["360action", "absent-actions", "staged", *STILLS, "pets09-s2l1"]
# Nobody does any of these in the 360Action clips, so each event is a false one.
ABSENT = (
    "falling,lying on the floor,sitting,playing the violin,rowing,knitting,hammering a nail,doing a cartwheel,"
    "pushing a pram,playing table tennis,spraying graffiti,lifting weights,watering plants,roller skating"
)


def measure(name: str, shared: Path, work: Path) -> dict[str, float]:
    data, out = shared / "data" / name, work / name
    if name == "360action":
        run(*DOWNLOOK, "analyze", data, "-o", out, "--actions", (data / "actions.txt").read_text().strip())
        return score(shared, "clips", data / "people.csv", out)
    if name == "absent-actions":
        run(*DOWNLOOK, "analyze", shared / "data/360action", "-o", out, "--actions", ABSENT)
        results = [load_result(folder) for folder in out.iterdir() if folder.is_dir()]
        windows = sum(len(list(result.scores())) for result in results) // len(ABSENT.split(","))
        return {"false events": sum(len(result.events) for result in results), "windows": windows}
    if name == "pets09-s2l1":
        run(*DOWNLOOK, "analyze", data / "vtest.avi", "-o", out)
        return score(shared, "pets", data / "PETS2009-S2L1.xml", out / "vtest")
    if name in STILLS:
        pictures, labels = STILLS[name]
        run(*DOWNLOOK, "analyze", data / pictures, "-o", out)
        return score(shared, "stills", data / labels, out)

    stage = staged("test", shared, work)
    with (stage / "labels.csv").open() as file:
        actions = sorted({action for row in csv.DictReader(file) for action in row["labels"].split(";") if action})
    run(*DOWNLOOK, "analyze", stage / "clips", "-o", out, "--actions", ",".join(actions))
    return score(shared, "staged", stage, out)


if __name__ == "__main__":
    main(__doc__, SETS, measure)

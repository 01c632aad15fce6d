"""Pose, re-identification and attributes: each method trained at its default size, and what is built in."""

import shutil
from pathlib import Path

from common import evaluate, main, train

from downlook.synthetic.uav_human import write_miniature

RUNS = [
    "ward-builtin",
    "likeness",
    "bag-of-tricks",
    "pcb",
    "part-aligned",
    "dg-net",
    "fastpose",
    "higherhrnet",
    "attributes",
    "attributes-builtin",
]
# The main colour of each WARD person's upper and lower clothes, model-labelled from one crop in each camera.
# blacK, Grey, Blue, White, Red, Purple, browN, Multicolour, and a dash where it was not clear.
WARD_COLOURS = (
    "kb kk gb -b kk kg kk kb kb kk kk mk kk kk kk gk g- kb kk r- -k -g rb kk kk -k bb gk g- kb pk -b gg kb kk "
    "kg wk kk -k -k gb kk w- bb gb kb pb gg mk kk gb wk -k wb wb -n -b kk mk kb kk wg -b wk gk wb w- kb wk bk"
)
UAV_HUMAN_NUMBERS = {"-": 0, "r": 1, "k": 2, "b": 3, "m": 5, "g": 6, "w": 7, "n": 9, "p": 10}


def ward_attributes(ward: Path, folder: Path) -> Path:
    """The middle crop of each person in each camera, named as UAV-Human would."""
    (folder / "test").mkdir(parents=True, exist_ok=True)
    for person, (upper, lower) in enumerate(WARD_COLOURS.split(), 1):
        for frame, crop in enumerate(sorted(ward.glob(f"*/{person:04}_*.jpg"), key=lambda path: path.name)[1::3]):
            clothes = f"UC{UAV_HUMAN_NUMBERS[upper]:02}0000LC{UAV_HUMAN_NUMBERS[lower]:02}0000"
            shutil.copyfile(crop, folder / f"test/P{person:03}S00G00B00H00{clothes}A000R0_01010000_{frame}.jpg")
    return folder


def measure(name: str, shared: Path, work: Path) -> dict[str, float]:
    ward, model, rendered = shared / "data/ward-reid", work / f"model-{name}", work / "miniature"
    if name == "ward-builtin":
        return evaluate("builtin", ward)
    if name in ("likeness", "bag-of-tricks", "pcb", "part-aligned", "dg-net"):
        return {"s": train(ward, model, "--method", name)} | evaluate(model, ward)
    if not rendered.exists():
        write_miniature(rendered, subjects=160, crops_each=4, pose_frames=1600, actors=0)
    if name == "attributes-builtin":
        real = evaluate("builtin", ward_attributes(ward, work / "ward-attributes"))
        colours = {f"ward {key}": real[key] for key in ("upper_colour", "lower_colour")}
        return evaluate("builtin", rendered / "AttributeRecognition") | colours
    figures = {"s": train(rendered, model, "--method", name)} | evaluate(model, rendered)
    return (
        figures
        if name == "attributes"
        else figures | {"coco ap": evaluate(model, shared / "data/coco-pose-tiny")["ap"]}
    )


if __name__ == "__main__":
    main(__doc__, RUNS, measure)

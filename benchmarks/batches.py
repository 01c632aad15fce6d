"""Batches on rendered clips: `kill -9` at 20 random moments, and reruns of finished inputs. Needs no sample data."""

import json
import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from common import DOWNLOOK, main, run

import downlook
from downlook.media.source import Source
from downlook.results.camera_file import camera_json
from downlook.results.tables import open_table
from downlook.synthetic.render import film
from downlook.synthetic.scenes import ceiling_fisheye, random_scene

KILLS = 20


def clips(work: Path, count: int) -> list[object]:
    """The arguments for a batch of one-second clips, all with the same stem."""
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    scene = replace(random_scene(2), camera=ceiling_fisheye(400), duration_s=1, fps=10)
    (work / "camera.json").write_text(camera_json(scene.camera))
    for number in range(count):
        (work / str(number)).mkdir()
        film(replace(scene, actors=scene.actors[number : number + 1]), work / str(number) / "hall.mp4")
    return [*(work / str(number) for number in range(count)), "--camera", work / "camera.json"]


def results(out: Path) -> dict[str, dict[str, bytes]]:
    """Each result folder's files. `run.json` holds timings, so only its presence counts."""
    return {
        folder.name: {file.name: file.read_bytes() * (file.name != "run.json") for file in folder.iterdir()}
        for folder in out.glob("[!.]*/")
    }


def kills(work: Path) -> dict[str, float]:
    """Every other batch replaces results that were made with other settings. Each kill is followed by a whole rerun."""
    command, out = [*DOWNLOOK, "analyze", *clips(work, 2), "-o"], work / "out"
    run(*command, work / "older", "--height", 5)
    whole_s = run(*command, work / "whole").seconds
    older, whole, chance = results(work / "older"), results(work / "whole"), random.Random(0)
    counts = dict.fromkeys(["kills", "finished_at_kills", "partial_folders", "repeated", "incomplete_reruns"], 0)
    while counts["kills"] < KILLS:
        shutil.rmtree(out, ignore_errors=True)
        if counts["kills"] % 2:
            shutil.copytree(work / "older", out)
        batch = subprocess.Popen(list(map(str, [*command, out])), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(chance.uniform(0, whole_s))
        batch.kill()
        if batch.wait() == 0:
            continue
        left = results(out)
        finished = {
            name: (out / name / "run.json").stat().st_mtime_ns for name in whole if left.get(name) == whole[name]
        }
        run(*command, out)
        counts["kills"] += 1
        counts["finished_at_kills"] += len(finished)
        counts["partial_folders"] += sum(
            files not in (whole.get(name), older.get(name)) for name, files in left.items()
        )
        counts["repeated"] += sum((out / name / "run.json").stat().st_mtime_ns != was for name, was in finished.items())
        is_same = results(out) == whole and (out / "events.csv").read_text() == (work / "whole/events.csv").read_text()
        counts["incomplete_reruns"] += not is_same or any(out.glob(".downlook-draft-*"))
        print(counts, file=sys.stderr)
    return counts


def rerun(work: Path, count: int, events: int) -> dict[str, float]:
    """The first run copies one real result for each input, and so is quick. The timed ones are the plain command."""
    folder, *camera = clips(work, 1)
    real = downlook.analyze(Path(str(folder), "hall.mp4"), work / "real", camera=camera[1])
    with open_table(real.folder, downlook.Event) as table:
        table.write(downlook.Event(number, "walking", number, number + 2.5, 0.9) for number in range(events))

    def copy_result(analyzer: object, draft: Path, source: Source) -> None:
        shutil.copytree(real.folder, draft, dirs_exist_ok=True)
        facts = json.loads((draft / "run.json").read_text())
        facts["input"]["path"] = str(source.path.resolve())
        (draft / "run.json").write_text(json.dumps(facts))

    inputs = [work / "in" / str(number) for number in range(count)]
    for folder in inputs:
        folder.mkdir(parents=True)
        shutil.copy(real.source, folder)
    started_s = time.perf_counter()
    with patch.object(downlook.Analyzer, "fill", copy_result):
        assert len(list(downlook.analyze_all(inputs, work / "out", camera=camera[1]))) == count
    figures = {"first_run_without_analysis_s": round(time.perf_counter() - started_s, 1)}
    written = {file: file.stat().st_mtime_ns for file in work.glob("out/*/run.json")}
    for name in ("rerun_s", "all_touched_s"):
        figures[name] = round(run(*DOWNLOOK, "analyze", *inputs, *camera, "-o", work / "out").seconds, 1)
        for folder in inputs:
            (folder / "hall.mp4").touch()
    return figures | {"repeated": sum(file.stat().st_mtime_ns != was for file, was in written.items())}


RUNS = {
    "kills": kills,
    "rerun-1000": lambda work: rerun(work, 1000, events=20),
    "rerun-1000-long": lambda work: rerun(work, 1000, events=500),
    "rerun-10000": lambda work: rerun(work, 10_000, events=20),
}

if __name__ == "__main__":
    main(__doc__, list(RUNS), lambda name, shared, work: RUNS[name](work / f"batches-{name}"))

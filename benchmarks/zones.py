"""Crossings, visits and dwell in rendered scenes, from the video file to the tables, against the actors' scripts.

In each scene two people pass through a zone or stop in it, and a third shuffles to and fro on a line before going on.
"""

import itertools
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from common import arguments

import downlook
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import EquirectLens, FlatLens, unit
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

RUNS = ["fisheye-pixels", "fisheye-metres", "equirect-seam", "flat-pixels", "pets"]
DURATION_S, STEP_S, PACE_M_S = 12, 0.02, 1.1
TIMES_S = np.arange(0, DURATION_S, STEP_S)


@dataclass(frozen=True)
class Staged:
    scene: Scene
    zone: shapely.Polygon
    line: np.ndarray
    visits_s: list[tuple[float, float]]
    crossings: Counter[str]


def path_of(actor: Actor) -> np.ndarray:
    knots_s = np.cumsum([0, *(step.duration_s for step in actor.steps)])
    spots = list(itertools.accumulate(actor.steps, lambda spot, step: step.to_m or spot, initial=actor.start_m))
    return np.column_stack([np.interp(TIMES_S, knots_s, column) for column in np.array(spots).T])


def actor(rng: np.random.Generator, start: np.ndarray, legs: list) -> Actor:
    """A leg is a pause in seconds, a spot to walk to, or a spot and the seconds to take."""
    steps, at = [], start
    for leg in legs:
        if isinstance(leg, float):
            steps.append(Step("standing still", leg))
            continue
        spot, duration_s = leg if isinstance(leg, tuple) else (leg, float(np.linalg.norm(leg - at)) / PACE_M_S)
        steps.append(Step("walking", duration_s, tuple(at := spot)))
    outfit = Outfit(tuple(rng.integers(10, 250, 3)), tuple(rng.integers(10, 130, 3)))
    return Actor(tuple(start), [*steps, Step("standing still", DURATION_S)], outfit)


def stage(run: str, seed: int) -> Staged:
    """Drawn again until the right answer is beyond doubt: nobody else grazes an edge, or walks through someone."""
    rng = np.random.default_rng([seed, RUNS.index(run)])

    def towards(length_m: float) -> np.ndarray:
        return length_m * unit(rng.normal(size=2))

    if run == "equirect-seam":
        camera, middle = Camera(EquirectLens((1280, 640)), (0, 1, 0), 2.8), np.array([0, 2.4])
    elif run == "flat-pixels":
        camera, middle = Camera(FlatLens((960, 720), 90), (0, 0.8, 0.6), 3.2), np.array([0, -3.4])
    else:
        camera, middle = (
            ceiling_fisheye(720, 190, rng.uniform(0, 25), rng.uniform(0, 360)),
            towards(rng.uniform(1.5, 3)),
        )
    while True:
        along, post, normal = towards(1), middle + towards(rng.uniform(0, 2)), towards(1)
        sides = np.array([along, [-along[1], along[0]]]) * rng.uniform(0.8, 1.3, (2, 1))
        zone = shapely.Polygon(middle + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ sides)
        line = post + np.outer([-1.8, 1.8], [normal[1], -normal[0]])
        shuffles = [(post + normal * sway, 0.7) for sway in (0.15, -0.15, 0.15, -0.15, 0.15)]
        actors = [
            actor(
                rng, post - 1.5 * normal, [rng.uniform(0.5, 2), post - 0.15 * normal, *shuffles, post + 1.5 * normal]
            ),
            actor(rng, middle + towards(2.4), [rng.uniform(0.5, 3), middle + towards(0.5), middle + towards(2.4)]),
            actor(rng, middle + towards(2.4), [rng.uniform(0.5, 3), middle, rng.uniform(1, 3), middle + towards(2.4)]),
        ]
        paths = np.array([path_of(each) for each in actors])
        rays = unit(np.dstack([paths, np.full(paths.shape[:2], camera.height_m)]))
        is_apart = all(np.linalg.norm(a - b, axis=1).min() > 0.7 for a, b in itertools.combinations(paths, 2))
        if not is_apart or not camera.sees(rays).all() or (np.abs(paths) > (6, 5.1)).any():
            continue
        inside = shapely.contains_xy(zone, paths[..., 0], paths[..., 1])
        from_edge_m = shapely.distance(zone.exterior, shapely.points(paths))
        is_right, from_line_m = (paths - post) @ normal > 0, np.abs((paths - post) @ normal)
        from_ends_m = np.linalg.norm(paths[..., None, :] - line, axis=-1)
        is_brisk = ((from_edge_m < 0.3).sum(1) * STEP_S <= 1.0 * np.diff(inside).sum(1)).all()
        if (
            is_brisk
            and is_clear(inside, from_edge_m)
            and is_clear(is_right[1:], from_line_m[1:])
            and from_ends_m.min() > 0.5
        ):
            break

    edges_s = [np.flatnonzero(np.diff(own, prepend=False, append=False)) * STEP_S for own in inside]
    visits_s = sorted((start_s, end_s) for own in edges_s for start_s, end_s in own.reshape(-1, 2))
    crossings = Counter({"in": 1})  # the one who shuffles
    for path, own in zip(paths[1:], is_right[1:], strict=True):
        crossings.update(
            "out" if own[at] else "in" for at in np.flatnonzero(np.diff(own)) if np.linalg.norm(path[at] - post) < 1.8
        )
    return Staged(Scene(camera, actors, DURATION_S, fps=10, seed=seed), zone, line, visits_s, crossings)


def is_clear(sides: np.ndarray, distances_m: np.ndarray) -> bool:
    """Whether everyone gets well away from the boundary in each of their spells on one side of it."""
    spells = (np.split(own, np.flatnonzero(np.diff(side)) + 1) for side, own in zip(sides, distances_m, strict=True))
    return all(spell.max() > 0.6 for own in spells for spell in own)


def site_text(staged: Staged, run: str) -> str:
    camera = staged.scene.camera

    def points(shape: shapely.Geometry) -> str:
        if run == "fisheye-metres":
            return f"metres = {json.dumps(shapely.get_coordinates(shape).round(3).tolist())}"
        spots_m = shapely.get_coordinates(shape.segmentize(0.3))
        pixels = camera.pixels(unit(np.column_stack([spots_m, np.full(len(spots_m), camera.height_m)])))
        if run == "equirect-seam":
            pixels[:, 0] = np.unwrap(pixels[:, 0], period=camera.lens.size_px[0])
        return f"pixels = {json.dumps(pixels.round(1).tolist())}"

    return f"[zones.zone]\n{points(staged.zone)}\n[lines.line]\n{points(shapely.LineString(staged.line))}\n"


def measure(run: str, seeds: range, work: Path) -> str:
    exact, errors_s, visits, crossings = 0, [], 0, 0
    for seed in seeds:
        staged, video = stage(run, seed), work / f"{run}-{seed}.mp4"
        if not video.exists():
            film(staged.scene, video)
        video.with_suffix(".toml").write_text(site_text(staged, run))
        # Pixels need nothing to be known of the camera. Metres need its height and its field of view.
        known = {"height_m": 3.0, "fov_deg": 190} if run == "fisheye-metres" else {}
        result = downlook.analyze(video, work, site=video.with_suffix(".toml"), actions="walking", **known)
        found = sorted((visit.start_s, visit.end_s) for visit in result.zone_visits())
        crossed = Counter(crossing.direction for crossing in result.crossings())
        visits, crossings = visits + len(staged.visits_s), crossings + staged.crossings.total()
        if crossed == staged.crossings and len(found) == len(staged.visits_s):
            exact += 1
        else:
            print(f"  seed {seed}: {dict(crossed)} and {found}, for {dict(staged.crossings)} and {staged.visits_s}")
        for start_s, end_s in staged.visits_s if found else ():
            nearest = min(found, key=lambda visit, truth=(start_s, end_s): np.abs(np.subtract(visit, truth)).sum())
            errors_s.append(abs(nearest[1] - nearest[0] - (end_s - start_s)))
    over = sum(error_s > 0.5 for error_s in errors_s)
    dwell = f"dwell error mean {np.mean(errors_s):.2f} s, worst {max(errors_s):.2f} s, {over} over 0.5 s"
    return f"counts exact in {exact} of {len(seeds)} scenes ({crossings} crossings, {visits} visits); {dwell}"


def pets(data: Path, work: Path) -> str:
    """Real people, who hide each other. The labelled boxes give the crossings, with a dead band of 15 pixels."""
    columns, paths = {"left": 250, "middle": 400, "right": 550}, defaultdict(list)
    for person in ElementTree.parse(data / "PETS2009-S2L1.xml").iter("object"):
        paths[person.attrib["id"]].append(float(person[0].attrib["xc"]))
    lines = (f"[lines.{name}]\npixels = [[{x}, 575], [{x}, 0]]\n" for name, x in columns.items())
    (work / "pets.toml").write_text("".join(lines))
    result = downlook.analyze(data / "vtest.avi", work, site=work / "pets.toml", actions="walking")
    found, labelled = Counter((each.line, each.direction) for each in result.crossings()), Counter[tuple[str, str]]()
    for (name, column), path in itertools.product(columns.items(), paths.values()):
        sides = [x > column for x in path if abs(x - column) > 15]
        labelled.update(
            (name, "in" if after else "out") for before, after in itertools.pairwise(sides) if before != after
        )
    return ", ".join(f"{' '.join(key)} {found[key]} of {count}" for key, count in sorted(labelled.items()))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS, metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--scenes", type=int, default=5)
    args = parser.parse_args()
    (args.work / "zones").mkdir(parents=True, exist_ok=True)
    for name in args.runs:
        chosen = range(args.first_seed, args.first_seed + args.scenes)
        work = args.work / "zones"
        figures = pets(args.shared / "data/pets09-s2l1", work) if name == "pets" else measure(name, chosen, work)
        print(f"{name}: {figures}", flush=True)

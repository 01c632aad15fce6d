"""Scripted tracks in place of the networks, for testing what follows the tracker."""

import numpy as np
from scenes import standing_box

from downlook.geometry.lenses import unit
from downlook.media.pictures import PictureFrame
from downlook.records import Event, Findings, Stretch, Trail
from downlook.zones.judge import SiteJudge
from downlook.zones.site_file import read_site

FPS, STRETCH = 8, 2


def write_site(folder, text):
    (folder / "site.toml").write_text(text, encoding="utf-8")
    return folder / "site.toml"


def pixels_of(spots_m, camera):
    return camera.pixels(unit(np.column_stack([spots_m, np.full(len(spots_m), camera.height_m)]))).round(1).tolist()


def scripted(camera, paths, events=(), jitter_m=0.0, seed=0, picture=None):
    """Each path is a list of (time_s, x, y). An event is known in steps of 2 s, as its windows are."""
    rng, last_frame = np.random.default_rng(seed), round(max(path[-1][0] for path in paths) * FPS)
    picture = np.zeros((*camera.lens.size_px[::-1], 3), np.uint8) if picture is None else picture
    for first in range(0, last_frame, STRETCH):
        trails, ended, end_s = [], [], (first + STRETCH) / FPS
        for person, path in enumerate(paths, 1):
            knots_s, *columns = np.transpose(path)
            frames = np.array([n for n in range(first, first + STRETCH) if knots_s[0] <= n / FPS < knots_s[-1]])
            if len(frames):
                spots = np.column_stack([np.interp(frames / FPS, knots_s, column) for column in columns])
                boxes = np.array([standing_box(s + rng.uniform(-1, 1, 2) * jitter_m, camera.height_m) for s in spots])
                trails.append(Trail(person, frames, frames / FPS, boxes, np.ones(len(frames)), (frames[-1] + 1) / FPS))
                ended += [person] * bool(end_s >= knots_s[-1])
        found = Findings(Stretch(PictureFrame(first, first / FPS, picture), trails, ended, first + STRETCH - 1))
        clip = np.zeros((8, 192, 128, 3), np.uint8)
        for person, action, start_s, stop_s in events:
            if start_s < (judged_s := end_s // 2 * 2) < stop_s:
                found.ongoing.append((Event(person, action, start_s, judged_s, 0.9), clip))
            elif end_s == stop_s:
                found.events.append((Event(person, action, start_s, stop_s, 0.9), clip))
        yield found


def judged(folder, text, camera, paths, **script):
    return list(map(SiteJudge(read_site(write_site(folder, text)), camera).add, scripted(camera, paths, **script)))

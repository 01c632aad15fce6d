"""The report in a real browser."""

import csv
from pathlib import Path

import av
import numpy as np
import pytest
from scenes import standing_box

import downlook
from downlook.media.pictures import PictureFrame
from downlook.records import Event, Findings, Stretch, Trail
from downlook.results.recorder import Recorder
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Scene, ceiling_fisheye


@pytest.fixture(scope="module")
def demo(models, tmp_path_factory):
    return downlook.demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def visit(browser):
    """Opens a report, and afterwards checks that it raised no error and asked for nothing outside itself."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.url.endswith("report.html") else faults.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    page.context.close()
    assert faults == []


def test_the_demo_finds_what_was_staged(demo):
    def lasts(action):
        return sum(event.end_s - event.start_s for event in demo.events if event.action == action)

    assert (demo.people, round(demo.camera.tilt_deg)) == (4, 12)
    assert (lasts("walking"), lasts("running"), lasts("lying on the floor")) == pytest.approx((10, 4, 4.5), abs=2.1)
    assert {"waving hand", "standing still"} <= {event.action for event in demo.events}


def test_the_annotated_video_has_every_frame_and_boxes_on_people(demo):
    with av.open(str(demo.folder / "annotated.mp4")) as drawn, av.open(str(demo.source)) as plain:
        frames, first = list(drawn.decode(video=0)), next(plain.decode(video=0))
    changed = np.abs(frames[0].to_ndarray(format="rgb24").astype(int) - first.to_ndarray(format="rgb24")).max(-1) > 60
    assert len(frames) == 150
    assert changed.mean() < 0.05
    for row in (row for row in demo.tracks() if row.frame == 0):
        assert changed[int(row.cy) - 70 : int(row.cy) + 70, int(row.cx) - 70 : int(row.cx) + 70].sum() > 300


def test_the_page_shows_everyone_and_every_event(demo, visit):
    page = visit(demo.report)
    assert page.inner_text("#summary") == f"4 people and {len(demo.events)} events in 0:10 of video"
    assert page.locator(".person").count() == page.locator("#map polyline").count() == 4
    assert page.locator(".event strong").all_inner_texts() == [event.action for event in demo.events]
    assert page.locator(".bar").count() == page.locator(".clip img").count() == len(demo.events)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    clip = page.locator(".clip img").first
    clip.evaluate("image => image.getAnimations().forEach(moving => { moving.pause(); moving.currentTime = 600; })")
    frame_px = clip.locator("..").bounding_box()
    assert clip.bounding_box()["x"] == pytest.approx(frame_px["x"] - 2 * frame_px["width"], abs=1)  # its third frame


def test_filters_narrow_the_events_the_timeline_and_the_map(demo, visit):
    page = visit(demo.report)
    page.get_by_role("button", name="running").click()
    assert page.locator(".event strong").all_inner_texts() == page.locator(".bar").all_inner_texts() == ["running"]
    assert page.locator(".person").count() == page.locator("#map circle").count() == 1
    page.get_by_role("button", name="All actions").click()
    page.get_by_role("button", name="Person 2").click()
    assert page.locator(".event").count() == sum(event.person == 2 for event in demo.events)


def test_it_fits_a_phone(demo, visit):
    page = visit(demo.report)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def record(folder, name, actions, people, stay_s, events_each):
    """A made-up result: people come one after another, each wandering for `stay_s`."""
    camera, rng = ceiling_fisheye(), np.random.default_rng(0)
    room = Renderer(Scene(camera, [], 1)).render(0)[0]
    spots = [standing_box(rng.uniform(1, 4, 2) * rng.choice([-1, 1], 2), 3) for _ in range(50)]
    with Recorder(folder, camera, actions) as recorder:
        for person in range(1, people + 1):
            times_s = (person - 1) * 3600 / people + np.arange(stay_s * 2) / 2
            boxes = np.array(spots)[rng.integers(50, size=len(times_s))]
            trail = Trail(person, (times_s * 2).astype(int), times_s, boxes, np.ones(len(times_s)), times_s[-1])
            events = []
            for number, start_s in enumerate(times_s[:: len(times_s) // events_each]):
                x, y = rng.integers(150, 400, 2)
                pictures = np.stack([room[y + 9 * i : y + 9 * i + 192, x : x + 128] for i in range(8)])
                events.append((Event(person, actions[number % len(actions)], start_s, start_s + 2, 0.9), pictures))
            recorder.add(Findings(Stretch(PictureFrame(0, 0, room), [trail], [person], 0), [], events))
        recorder.finish(Path(name), 3600 + stay_s, [name])
    return folder / "report.html"


def test_a_busy_hour_stays_light(tmp_path, visit):
    report = record(tmp_path, "hour.mp4", ["walking", "eating", "waving"], people=500, stay_s=60, events_each=3)
    page = visit(report)
    assert report.stat().st_size < 9e6
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    assert page.evaluate("events.length === 1500 && events.every(event => event.clip)")
    shown = page.locator(".event").count()
    page.click("#more-events")
    assert page.locator(".event").count() > shown


def test_names_stay_text(tmp_path, visit):
    nasty = ["</script><img src=x onerror=alert(1)>", '=HYPERLINK("x")', "{{ 7*7 }} <!--"]
    page = visit(record(tmp_path, "<img src=x onerror=alert(1)>.mp4", nasty, people=1, stay_s=6, events_each=3))
    assert page.inner_text("h1") == "<img src=x onerror=alert(1)>.mp4"
    assert page.locator(".event strong").all_inner_texts() == nasty
    with (tmp_path / "events.csv").open() as file:
        assert [row["action"] for row in csv.DictReader(file)][1] == "'" + nasty[1]

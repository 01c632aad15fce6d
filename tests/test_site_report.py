"""The site's plots and its editor, in a real browser."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from scenes import EQUIRECT
from sites import judged, scripted
from test_report import visit  # noqa: F401

from downlook.results.recorder import Recorder
from downlook.results.report.footfall import Footfall
from downlook.synthetic.scenes import ceiling_fisheye
from downlook.zones.site_file import read_site

CAMERA = ceiling_fisheye(480)
NASTY = '</script>"\\ <img src=x onerror=alert(1)>'
SITE = f"""timezone = "Asia/Kolkata"
[zones.'{NASTY}']
metres = [[-1, 1], [1, 4]]
[lines.door]
pixels = [[240, 400], [240, 260]]
directions = ["east", "west"]
[rules.crowd]
zone = '{NASTY}'
more_than = 1
[rules."=way out"]
line = "door"
direction = "west"
[rules.anyone]
for_s = 0
"""
PATHS = [[(0, -2, 2), (4, 2, 2), (8, -2, 2)], [(0, -2, 3), (8, 2, 3)]]


def report(folder, text=SITE, camera=CAMERA, source="hall.mp4"):
    findings, site = judged(folder, text or 'timezone = "UTC"', camera, PATHS), read_site(folder / "site.toml")
    start = datetime(2026, 3, 1, 14, 30, tzinfo=ZoneInfo("Asia/Kolkata"))
    with Recorder(folder, camera, ["walking"], site=site if text else None, start=start) as recorder:
        for found in findings:
            recorder.add(found)
        recorder.finish(folder / source, 8, [])
    return folder / "report.html"


def on_screen(page, x, y):
    page.locator("#board").scroll_into_view_if_needed()
    return page.evaluate(f"(({{x, y}}) => [x, y])(new DOMPoint({x}, {y}).matrixTransform(board.getScreenCTM()))")


def draw(page, button, *points):
    page.get_by_role("button", name=button).click()
    for point in points:
        page.mouse.click(*on_screen(page, *point))


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save-site")
    download.value.save_as(folder / "saved.toml")
    return read_site(folder / "saved.toml")


def test_the_page_plots_what_the_tables_hold(tmp_path, visit):  # noqa: F811
    page = visit(report(tmp_path))
    zone, line = page.locator(".place").all()
    assert zone.locator("h3").inner_text() == NASTY
    assert zone.locator(".note").inner_text().startswith("3 visits, at most 2 at once. Median dwell 2 s, longest 4 s")
    assert line.locator(".note").inner_text() == "east: 2, west: 1"
    assert (line.locator("rect").count(), line.locator(".alert-mark").count()) == (3, 1)
    assert page.locator("#alerts strong").all_inner_texts() == ["anyone", "anyone", "crowd", "=way out"]
    assert page.locator("#alerts time").first.inner_text() == "14:30:00"
    assert (tmp_path / "alerts.csv").read_text().splitlines()[-1].startswith("'=way out,")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_site_that_is_saved_untouched_is_the_same_site(tmp_path, visit):  # noqa: F811
    again = saved(visit(report(tmp_path)), tmp_path)
    assert replace(again, path=tmp_path / "site.toml", size_px=None) == read_site(tmp_path / "site.toml")


def test_rules_follow_their_places(tmp_path, visit):  # noqa: F811
    page = visit(report(tmp_path))
    page.get_by_label("Name of this line").fill("side door")
    page.get_by_role("button", name="Flip").click()
    page.get_by_role("button", name="Remove with 1 rule").first.click()
    site = saved(page, tmp_path)
    assert [(place.name, place.points) for place in site.places] == [("side door", ((240, 260), (240, 400)))]
    assert [(rule.name, rule.line) for rule in site.rules] == [("=way out", "side door"), ("anyone", None)]


def test_what_is_drawn_is_saved_in_the_sources_pixels_also_across_the_seam(tmp_path, visit):  # noqa: F811
    page = visit(report(tmp_path, "", EQUIRECT))
    assert page.is_disabled("#save-site")
    zone, line, area = (
        [(1200, 420), (1400, 420), (1400, 560), (1200, 560)],
        [(300, 400), (340, 600)],
        [(50, 50), (150, 50), (90, 190)],
    )
    draw(page, "Draw a zone", *zone, zone[0])
    page.keyboard.type("gate")
    draw(page, "Draw a line", *line)
    draw(page, "Draw an area to ignore", *area, (500, 500))
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")

    def drag(start, end):
        page.mouse.move(*on_screen(page, *start))
        page.mouse.down()
        page.mouse.move(*on_screen(page, *end))
        page.mouse.up()

    drag(zone[1], (1100, 500))
    assert page.is_disabled("#save-site")
    assert "crosses itself" in page.inner_text("#shape-list")
    drag((1100, 500), zone[1])
    site = saved(page, tmp_path)
    assert [(place.kind, place.name) for place in site.places] == [
        ("zone", "gate"),
        ("line", "line 1"),
        ("ignore", "ignored 1"),
    ]
    assert np.vstack([place.points for place in site.places]) == pytest.approx(np.array(zone + line + area), abs=2)
    assert site.size_px == (1280, 640)


def test_the_heat_map_is_hottest_where_someone_stood_longest():
    footfall = Footfall(CAMERA)
    for found in scripted(CAMERA, [[(0, -3, 0), (2, 3, 0), (6, 3, 0)]]):
        footfall.add(found.stretch.trails)
    overlay = footfall.overlay()
    row, column = np.unravel_index(overlay[..., 1].argmax(), overlay.shape[:2])
    # 3 m from a lens that hangs 3 m up is 45° of the circle's 95°.
    assert (2 * column, 2 * row) == pytest.approx((239.5 + 0.49 * 480 * 45 / 95, 239.5), abs=6)
    assert overlay[:80, :, 3].max() == 0


def test_the_title_is_the_name_that_was_given_and_not_a_links_target(tmp_path):
    (tmp_path / "hall.mp4").symlink_to(tmp_path / "3f9a.bin")
    assert "<h1>hall.mp4</h1>" in report(tmp_path).read_text(encoding="utf-8")

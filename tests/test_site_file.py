"""`site.toml` and wall-clock times, as people and cameras write them."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags
from PIL import Image as Pillow
from sites import write_site

from downlook import Analyzer, DownlookError, Settings
from downlook.actions.phrases import DEFAULT_ACTIONS
from downlook.media.start_time import recorded_start
from downlook.records import Rule, clock_text
from downlook.zones.site_file import read_site

PLAIN = """format_version = 1
timezone = "Europe/Berlin"
[zones."Café"]
metres = [[0, 0], [2, 0], [2, 3], [0, 3]]
[rules.fall]
zone = "Café"
action = "lying on the floor"
for_s = 90
"""
LOOSE = """Time-Zone = " europe/berlin"
[[Zone]]
Name = " Café "
Meters = [[0, "0"], [2.0, 3],]
[[RULES]]
name = "fall"
zone = "CAFÉ"
action = "Lying  on the floor"
for = "1.5 Minutes"
"""
ZONE = "[zones.gate]\npixels = [[0, 0], [50, 50]]\n"
LINE = "[lines.door]\npixels = [[0, 0], [50, 50]]\n"


@pytest.mark.parametrize("text", [PLAIN, "\ufeff" + PLAIN.replace("\n", "\r\n"), LOOSE])
def test_ways_of_typing_the_same_site(tmp_path, text):
    site = read_site(write_site(tmp_path, text), DEFAULT_ACTIONS)
    assert [(p.kind, p.name, p.points, p.in_metres) for p in site.places] == [
        ("zone", "Café", ((0, 0), (2, 0), (2, 3), (0, 3)), True)
    ]
    assert site.rules == (Rule("fall", zone="Café", action="lying on the floor", for_s=90),)
    assert site.timezone == ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2\nnew = 1", "format_version: format 2 needs a newer downlook"),
        ("", "holds no zones"),
        ('[rules.r]\naction = ""', "rules.r.action: must not be empty"),
        ("[zoens.a]", "zoens: no such key; did you mean 'zones'?"),
        ('timezone = "Europe/Berln"', "did you mean 'Europe/Berlin'?"),
        ("[zones.a]\npixels = [[1, 2], [3 4]]", "not valid TOML: Unclosed array (at line 2, column 22): 'pixels ="),
        ("[zones.a]\npixel = [[1, 2], [30, 40]]", "zones.a.pixel: no such key; did you mean 'pixels'?"),
        ("[zones.a]", "zones.a: needs either `pixels` or `metres`"),
        ("[zones]\na = [[1, 2], [30, 40]]", "no such key"),
        ('[zones."a b"]\npixels = [1, 2, 30, 40]', 'zones."a b".pixels: must be two or more points'),
        ("[zones.a]\nmetres = [[1,5, 2], [3, 4]]", "zones.a.metres: point 1: "),
        ("[zones.a]\npixels = [[1, 2], [30, nan]]", "zones.a.pixels: point 2: "),
        ("[zones.a]\npixels = [[0, 0], [90, 90], [90, 0], [0, 90]]", "zones.a.pixels: must enclose an area"),
        ("[zones.a]\npixels = [[0.1, 0.2], [0.8, 0.9]]", "zones.a.pixels: covers only 0.49 square pixels"),
        (ZONE + ZONE.replace("gate", "Gate"), "zones.Gate: two have this name"),
        ("[lines.a]\npixels = [[5, 5], [5, 5]]", "lines.a.pixels: a line needs a length"),
        (LINE + 'directions = ["up", "Up"]', "lines.door.directions: the two names must differ"),
        ("[ignore.a]\nmetres = [[0, 0], [1, 1]]", "ignore.a.metres: "),
        ("[rules.r]", "rules.r: needs a zone"),
        (ZONE + '[rules.r]\nzone = "gat"', "rules.r.zone: 'gat' is no zone of this file; did you mean 'gate'?"),
        ('[rules.r]\naction = "lying"', "rules.r.action: 'lying' is not among the actions looked for"),
        ('[rules.r]\naction = "falling"\nmore_than = 2', "rules.r.more_than: does not go with an action"),
        ("[rules.r]\nmore_than = true", "rules.r.more_than: must be a number"),
        ("[rules.r]\nfor_s = -1", "rules.r.for_s: "),
        ('[rules.r]\nfor_s = "1,5 s"', "rules.r.for_s: '1,5 s' is no duration"),
        (LINE + '[rules.r]\nline = "door"\ndirection = "up"', "rules.r.direction: 'up' is unknown; there are in, out"),
        (LINE + '[rules.r]\nline = "door"\nfor_s = 2', "rules.r.for_s: does not go with a line"),
        pytest.param("[[rules]]\nfor_s = 1\n" * 201, "rules: has 201 entries; the limit is 200", id="many"),
        pytest.param("#" * 1_000_001, "too large", id="large"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, text, message):
    with pytest.raises(DownlookError, match=rf"site\.toml: .*{re.escape(message)}"):
        Analyzer(Settings(site=write_site(tmp_path, text), device="cpu"))


@given(
    st.integers(0, len(PLAIN)), st.integers(0, 12), st.sampled_from(["", "[", "]", '"', "=", "\n", "1e999", "{}", "."])
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, at, cut, typed):
    try:
        read_site(write_site(tmp_path_factory.getbasetemp(), PLAIN[:at] + typed + PLAIN[at + cut :]))
    except DownlookError as error:
        assert "\n" not in str(error)


def test_the_manuals_example_loads(tmp_path):
    manual = (Path(__file__).parents[1] / "docs/site.md").read_text(encoding="utf-8")
    site = read_site(write_site(tmp_path, manual.split("```toml\n")[1].split("```")[0]), DEFAULT_ACTIONS)
    assert {place.kind for place in site.places} == {"zone", "line", "ignore"}


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a.mp4", {"creation_time": "2026-03-01T13:30:00Z"}, "2026-03-01T13:30:00+00:00"),
        ("a.mkv", {"creation_time": "2026-03-01T13:30:00Z"}, "2026-03-01T13:30:00+00:00"),
        ("a.mov", {"com.apple.quicktime.creationdate": "2026-03-01T14:30:00+0100"}, "2026-03-01T14:30:00+01:00"),
        ("a.mp4", {"creation_time": "2000-01-01T00:02:00Z"}, None),
        ("a.mp4", {}, None),
    ],
)
def test_a_videos_start_comes_from_its_metadata(tmp_path, name, tags, expected):
    options = {"movflags": "use_metadata_tags"} if name.endswith("mov") else {}
    with av.open(str(tmp_path / name), "w", container_options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream("mpeg4", 10, width=64, height=64)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))) + stream.encode())
    start = recorded_start(tmp_path / name)
    assert (start and start.isoformat()) == expected


@pytest.mark.parametrize(("offset", "suffix"), [("-05:00", "-05:00"), ("   :  ", "")])
def test_a_pictures_time_has_a_zone_only_if_it_says_so(tmp_path, offset, suffix):
    exif = Pillow.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2026:03:01 14:30:05", 0x9011: offset})
    Pillow.new("RGB", (64, 64)).save(tmp_path / "1.jpg", exif=exif)
    assert (
        recorded_start(tmp_path / "1.jpg").isoformat()
        == recorded_start(tmp_path).isoformat()
        == "2026-03-01T14:30:05" + suffix
    )


def test_the_clock_runs_on_through_the_end_of_summer_time(tmp_path):
    start = datetime(2026, 10, 25, 1, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    assert [clock_text(start, hours * 3600)[11:] for hours in (1, 2)] == ["02:30:00.000+02:00", "02:30:00.000+01:00"]
    settings = Settings(site=write_site(tmp_path, PLAIN), start="2026-10-25 02:30", device="cpu")
    with pytest.raises(DownlookError, match="--start: the site's clocks change"):
        Analyzer(settings)
    Analyzer(replace(settings, start="2026-10-25t02:30z"))
    with pytest.raises(DownlookError, match="--start: '01/02/2026 14:30' is no time"):
        replace(settings, start="01/02/2026 14:30")

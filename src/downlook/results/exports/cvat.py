"""CVAT for video 1.1."""

import itertools
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, TextIO
from xml.sax.saxutils import escape

from downlook.records import Event
from downlook.results.exports.footage import Footage

_NOT_XML = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_HEAD = """\
<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <name>{name}</name>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <overlap>0</overlap>
      <start_frame>0</start_frame>
      <stop_frame>{last_frame}</stop_frame>
      <labels>
        <label>
          <name>person</name>
          <type>rectangle</type>
          <attributes>
{attributes}
          </attributes>
        </label>
      </labels>
      <original_size><width>{width}</width><height>{height}</height></original_size>
    </task>
  </meta>
"""
_ATTRIBUTE = (
    "            <attribute><name>{}</name><mutable>{}</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute>"
)


def write_cvat(footage: Footage, file: TextIO, ground_truth: bool) -> None:
    """A track for each visit, with every frame a key frame."""
    width, height = footage.size_px
    attributes = "\n".join([_ATTRIBUTE.format("identity", False), _ATTRIBUTE.format("action", True)])
    facts = {"frames": footage.frames, "last_frame": footage.frames - 1, "width": width, "height": height}
    file.write(_HEAD.format(name=_text(footage.result.source.name), attributes=attributes, **facts))
    events = defaultdict[int, list[Event]](list)
    for event in footage.result.events:
        events[event.person].append(event)
    for person, rows in itertools.groupby(_by_person(footage), lambda row: row[0]):
        file.write(f'  <track id="{person}" label="person" source="auto">\n')
        file.writelines(_boxes(rows, events[person], footage.frames))
        file.write("  </track>\n")
    file.write("</annotations>\n")


def _by_person(footage: Footage) -> Iterator[Any]:
    """`tracks.csv` goes by frame. A nameless SQLite database sorts on disk, and goes when it is closed."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE boxes (person, frame, time_s, identity, cx, cy, width, height, angle_deg)")
        rows = (
            (row.person, row.frame, row.time_s, row.identity, row.cx, row.cy, row.width, row.height, row.angle_deg)
            for row in footage.rows(footage.result.tracks())
        )
        database.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        yield from database.execute("SELECT * FROM boxes ORDER BY person, frame")


def _boxes(rows: Iterable[Any], events: Sequence[Event], frames: int) -> Iterator[str]:
    """CVAT carries a box on until one is `outside`, so one follows each unbroken run of frames."""
    coming, going_on = sorted(events, key=lambda event: -event.start_s), list[Event]()
    for row, following in itertools.pairwise(itertools.chain[Any](rows, [None])):
        _, frame, time_s, identity, cx, cy, width, height, angle_deg = row
        while coming and coming[-1].start_s <= time_s:
            going_on.append(coming.pop())
        going_on = [event for event in going_on if time_s < event.end_s]
        action = _text("; ".join(sorted(event.action for event in going_on)))
        # The corners are those before the turn.
        shape = f'xtl="{cx - width / 2:.2f}" ytl="{cy - height / 2:.2f}" '
        shape += f'xbr="{cx + width / 2:.2f}" ybr="{cy + height / 2:.2f}"'
        shape += f' rotation="{angle_deg % 360:.2f}"' * bool(angle_deg % 360)
        inside = f'<attribute name="identity">{identity}</attribute><attribute name="action">{action}</attribute>'
        leaves = following[1] > frame + 1 if following else frame + 1 < frames
        for outside in range(1 + leaves):
            flags = f'keyframe="1" outside="{outside}" occluded="0"'
            yield f'    <box frame="{frame + outside}" {flags} {shape} z_order="0">{inside}</box>\n'


def _text(words: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", words))

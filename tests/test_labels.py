"""Tagged data as people save it."""

import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downlook.datasets.clip_sets import read_clips
from downlook.datasets.clips import Clip
from downlook.errors import DownlookError
from downlook.training.tasks import TASKS
from downlook.training.tasks.task import hold_out_groups

CLEAN = "video,labels,split\nclips/a.mp4,running;waving,train\nclips/café.mp4,,train\nclips/c.mp4,waving,test\n"
SAVED = {
    "semicolons and quotes": CLEAN.replace("running;waving", '"@"').replace(",", ";").replace("@", "running;waving"),
    "semicolons, no quotes": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , ").replace(";", " ; "),
    "spaces round quotes": CLEAN.replace("running;waving", ' "running;waving" '),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "a title": "Tags of the videos, labels by Monday\n\n" + CLEAN,
    "Excel's hint": "sep=,\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "paths of another machine": CLEAN.replace("clips/", "C:\\Users\\me\\data\\clips\\"),
    "a row for each tag": CLEAN.replace("running;waving,train", "waving,train\nclips/a.mp4,running,train"),
    "other column names": CLEAN.replace("video,labels", "File name,Tags"),
    "two files joined": CLEAN + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a", "café", "c"):
        (tmp_path / f"clips/{name}.mp4").touch()

    def write(content):
        (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [tmp_path / "labels.csv"]

    return write


@pytest.mark.parametrize("content", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_a_table_as_saved_reads_like_a_clean_one(table, tmp_path, content):
    assert read_clips(table(content), "train") == [
        Clip(tmp_path / "clips/a.mp4", ("running", "waving"), "train"),
        Clip(tmp_path / "clips/café.mp4", (), "train"),
    ]
    assert read_clips([tmp_path], "test") == [Clip(tmp_path / "clips/c.mp4", ("waving",), "test")]


def test_times_points_and_decimal_commas(table):
    first, second = read_clips(table("video;labels;Start (s);end_s;x;y\na;w;1,5 s;1:02.5;10;20,25\nb;w\n"), "train")
    assert (first.start_s, first.end_s, first.point_px) == (1.5, 62.5, (10, 20.25))
    assert (second.start_s, second.end_s, second.point_px) == (0, math.inf, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,labels\na,run\nb,run,wave\n", "row 3: has 3 cells under 2 columns"),
        ("video;labels;note\na;run;wave;fast\n", "row 2: has 4 cells"),
        ("video;labels;split\na;run;wave\n", "row 2: its split is 'wave'"),
        ('title\nvideo,labels\n\na,"run\nb,wave\n', "row 4: not valid CSV"),
        ("video,labels,Labels\na,b,c\n", "row 1: two columns are named labels"),
        ("video,labels,start_s\na,run,soon\n", "row 2: start_s is 'soon'"),
        ('video,labels,x,y\na,run,"1,234",5\n', "row 2: x is '1,234', whose comma"),
        ("video,labels,start_s,end_s\na,run,5,2\n", "row 2: end_s is not after start_s"),
        ("video,labels,x,y\na,run,5,\n", "row 2: has only one of x and y"),
        ("video,labels\n,run\n", "row 2: names no video"),
        ("video,labels,split\na,run,train\na,run,test\n", "row 2: .* is also in the test split .*row 3"),
        ("a.mp4,run\n", "no header row"),
        ("video,labels\n", "lists no clips"),
        ("video,labels,split\na,run,test\n", "none of its clips is in the train split"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_row(table, content, message):
    with pytest.raises(DownlookError, match=message):
        read_clips(table(content), "train")


@given(st.lists(st.text("abé ,\"'=\t|", min_size=1).filter(str.strip), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_any_label_survives_any_separator(tmp_path_factory, labels, separator):
    text, path = io.StringIO(), tmp_path_factory.mktemp("table") / "labels.csv"
    labels = [f"x{label}x".replace('" ', '"') for label in labels]
    csv.writer(text, delimiter=separator).writerows([["video", "labels"], ["a.mp4", ";".join(labels)]])
    path.write_bytes(text.getvalue().encode())
    assert set(read_clips([path], "train")[0].labels) == {" ".join(label.split()) for label in labels}


def test_a_folder_for_each_class(tmp_path):
    for name in ("train/Fight/1.mp4", "train/calm/day/2.AVI", "train/calm/frames/1.jpg", "test/calm/3.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {(clip.path.name, clip.labels) for clip in read_clips([tmp_path], "train")}
    assert found == {("1.mp4", ("fight",)), ("2.AVI", ("calm",)), ("frames", ("calm",))}
    assert [clip.path.name for clip in read_clips([tmp_path], "test")] == ["3.mp4"]
    assert len(read_clips([tmp_path / "train"], "test")) == 3  # with no splits, all of it


@pytest.mark.parametrize(
    ("tags", "exclusive", "background"),
    [
        (["fight", "no_fight"], True, "no_fight"),
        (["fall", "normal", "run"], True, "normal"),
        (["nodding", "waving"], True, None),
        (["waving", "waving"], False, None),
        (["waving", "", "running"], False, None),
    ],
)
def test_classes_compete_only_with_one_label_a_clip(tmp_path, tags, exclusive, background):
    labels = TASKS["actions"].labels([Clip(tmp_path, tuple(tag.split())) for tag in tags])
    assert (labels.exclusive, labels.background) == (exclusive, background)


@given(st.lists(st.tuples(st.integers(0, 12), st.sets(st.sampled_from("abcd"), min_size=1)), min_size=1, max_size=60))
def test_validation_takes_whole_groups_and_leaves_half_of_every_tag(items):
    groups, tags = zip(*items, strict=True)
    held = hold_out_groups(groups, tags, 0.3, 0)
    assert {groups[i] for i in held}.isdisjoint(groups[i] for i in range(len(items)) if i not in held)
    for tag in "abcd":
        assert 2 * sum(tag in tags[i] for i in held) <= sum(tag in own for own in tags)


def test_validation_is_near_its_share():
    assert len(hold_out_groups(range(200), [(str(index % 4),) for index in range(200)], 0.2, 1)) == 40

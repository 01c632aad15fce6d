import csv
import hashlib
import os
import shutil
from pathlib import Path

import pytest
import stand_in
from PIL import Image

import downlook
from downlook import Analyzer, DownlookError
from downlook.batch import fingerprint
from downlook.errors import SetupError
from downlook.results import folders
from downlook.results.camera_file import camera_json
from downlook.runtime import devices
from downlook.synthetic.scenes import ceiling_fisheye


@pytest.fixture(autouse=True)
def analysed(monkeypatch, tmp_path):
    """The inputs that have been analysed."""
    sources = []

    def fill(analyzer, folder, source):
        sources.append(str(source.path))
        stand_in.fill(analyzer, folder, source)

    monkeypatch.setattr(Analyzer, "fill", fill)
    monkeypatch.chdir(tmp_path)
    return sources


def picture(name, brightness=50):
    """A BMP's size does not depend on what it shows."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (400, 400), brightness).save(name, "BMP")
    return name


def run(inputs="in", **settings):
    return list(downlook.analyze_all(inputs, "out", jobs=1, **settings))


def table(name="out/events.csv"):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rewrite_with_the_same_size_and_time():
    before = Path("in/a.bmp").stat()
    picture("in/a.bmp", 60)
    os.utime("in/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "settings", "redone"),
    [
        (lambda: None, {}, ""),
        (lambda: os.utime("in/a.bmp", (0, 0)), {}, ""),
        (lambda: Path("out/a/notes.txt").write_text("mine"), {}, ""),
        (lambda: None, {"device": "cpu", "height_m": 3.0}, ""),
        (lambda: shutil.copy("camera.json", "copy.json"), {"camera": "copy.json"}, ""),
        (rewrite_with_the_same_size_and_time, {}, "a"),
        (lambda: picture("in/c.bmp"), {}, "c"),
        (lambda: Path("out/b/report.html").unlink(), {}, "b"),
        (lambda: os.truncate("out/b/events.csv", 10), {}, "b"),
        (lambda: shutil.rmtree("out/a"), {}, "a"),
        (lambda: None, {"force": True}, "ab"),
        (lambda: None, {"blur": True}, "ab"),
        (lambda: None, {"actions": "falling"}, "ab"),
        (lambda: Path("camera.json").write_text(camera_json(ceiling_fisheye(400, tilt_deg=9))), {}, "ab"),
        (lambda: Path("site.toml").write_text('timezone = "Asia/Seoul"'), {}, "ab"),
        (lambda: Path("detector/model.safetensors").write_text("new"), {}, "ab"),
    ],
)
def test_a_rerun_redoes_only_what_would_differ(analysed, change, settings, redone):
    picture("in/a.bmp"), picture("in/b.bmp")
    Path("camera.json").write_text(camera_json(ceiling_fisheye(400)))
    Path("site.toml").write_text('timezone = "Asia/Tokyo"')
    Path("detector").mkdir()
    Path("detector/model.safetensors").write_text("old")
    usual = {"camera": "camera.json", "site": "site.toml", "detector": "detector", "height_m": 3}
    run(**usual)
    analysed.clear()
    change()
    results = run(**usual | settings)
    assert analysed == [f"in/{name}.bmp" for name in redone]
    assert "".join(result.folder.name for result in results if not result.skipped) == redone
    assert [result.events[0].score for result in results] == [float(row["score"]) for row in table()]


def test_another_downlook_redoes_everything_unless_only_its_commands_differ(analysed, monkeypatch):
    shutil.copytree(Path(downlook.__file__).parent, "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "__file__", "copy/batch/fingerprint.py")
    monkeypatch.setattr(fingerprint, "code_digest", fingerprint.code_digest.__wrapped__)
    run(picture("a.bmp"))
    for changed, is_skipped in ("cli/options.py", True), ("people/tracker.py", False):
        Path("copy", changed).write_text("another = 1")
        assert run("a.bmp")[0].skipped == is_skipped


def test_a_finished_batch_loads_no_model_and_reads_a_touched_file_only_once(monkeypatch):
    picture("in/a.bmp"), picture("in/b.bmp"), picture("detector/model.safetensors")
    run(detector="detector")
    read, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: read.append(file.name) or file_digest(file, kind))
    monkeypatch.delattr(Analyzer, "__init__")
    os.utime("in/b.bmp")
    assert all(result.skipped for _ in range(3) for result in run(detector="detector"))
    assert read == ["in/b.bmp"]


def test_a_frame_folder_is_redone_when_its_pictures_change():
    picture("in/1.bmp", 10), picture("in/2.bmp", 20)
    run(fps=5)
    Path("in/notes.txt").touch()
    assert run(fps=5)[0].skipped
    Path("in/1.bmp").rename("in/3.bmp")
    assert run(fps=5)[0].events[0].score == 0.2


def test_an_input_that_changes_while_it_is_read_is_not_finished(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Analyzer, "fill", lambda *given: (stand_in.fill(*given), picture("a.bmp", 70)))
        assert "changed while" in run(picture("a.bmp"))[0].warnings[0]
    assert run("a.bmp")[0].events[0].score == 0.7


def test_no_failure_of_one_input_stops_the_others(monkeypatch):
    def fill(analyzer, folder, source):
        stand_in.fill(analyzer, folder, source)
        assert source.path.stem != "b", "a bug"

    monkeypatch.setattr(Analyzer, "fill", fill)
    Path("a.mp4").write_text("<html>")
    outcomes = run(["a.mp4", "gone.mp4", picture("b.bmp"), "rtsp://me:secret@127.0.0.1/cam", picture("a.bmp")])
    assert [isinstance(outcome, DownlookError) for outcome in outcomes] == [True] * 4 + [False]
    assert str(outcomes[2]).startswith("b.bmp: failed unexpectedly (AssertionError: a bug")
    assert sorted(os.listdir("out")) == ["a", "events.csv", "index.html"]
    assert "gone.mp4: no such file" in (page := Path("out/index.html").read_text())
    assert "secret" not in page


def test_a_fault_of_the_machine_stops_the_batch(monkeypatch):
    def fill(*given):
        raise SetupError("model", "is missing")

    monkeypatch.setattr(Analyzer, "fill", fill)
    with pytest.raises(SetupError):
        run([picture("a.bmp"), picture("b.bmp")])


def test_a_start_time_is_for_one_input_and_reaches_the_table(analysed):
    with pytest.raises(DownlookError, match=r"--start: .* 2 inputs"):
        run([picture("in/a.bmp"), picture("b.bmp")], start="2026-03-01T14:30+01:00")
    assert not analysed
    run(start="2026-03-01T14:30+01:00")
    assert [row["end_time"] for row in table()] == ["2026-03-01T14:30:02.000+01:00"]


def test_the_work_for_each_input_does_not_grow_with_the_batch(monkeypatch):
    inputs, counts = [picture(f"{number}/hall.bmp") for number in range(30)], {}

    def count(owner, name):
        real, counts[name] = getattr(owner, name), 0
        monkeypatch.setattr(owner, name, lambda *a, **k: counts.update({name: counts[name] + 1}) or real(*a, **k))

    count(folders, "_run_of"), count(folders.Places, "__init__"), count(folders, "clear_abandoned")
    for _ in range(2):
        assert [result.folder.name for result in run(inputs)] == ["hall", *(f"hall-{n}" for n in range(2, 31))]
    assert counts == {"_run_of": pytest.approx(60, abs=5), "__init__": 2, "clear_abandoned": 0}


def test_a_kill_while_the_replaced_result_is_deleted_leaves_no_litter(monkeypatch):
    def half_delete(workspace, **options):
        next(workspace.glob("*/a/run.json")).unlink()

    run(picture("a.bmp"))
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", half_delete)
        patch.setattr("downlook.batch.job.clear_abandoned", lambda out: None)
        run("a.bmp", force=True)
    assert run("a.bmp")[0].skipped
    assert os.listdir("out") == ["a"]
    assert sorted(os.listdir("out/a")) == ["camera.json", "events.csv", "report.html", "run.json"]


def test_the_index_covers_earlier_runs_and_spares_the_users_files():
    run(picture("events.csv.bmp", 10))
    assert os.listdir("out") == ["events.csv-2"]
    Path("out/index.html").write_text("mine")
    Path("out/events.csv").write_text("mine")
    run([picture("=b.bmp", 20), picture("c.bmp", 30)], actions="@home")
    shutil.rmtree("out/c")
    run(picture("d.bmp", 40))
    assert [(row["result"], row["action"], row["score"]) for row in table("out/events-2.csv")] == [
        ("'=b", "'@home", "0.2"),
        ("d", "walking", "0.4"),
        ("events.csv-2", "walking", "0.1"),
    ]
    assert Path("out/index.html").read_text() == Path("out/events.csv").read_text() == "mine"
    assert sorted(path.name for path in Path("out").glob("index*")) == ["index-2.html", "index.html"]


def test_the_index_is_written_again_only_when_it_would_differ():
    def is_written(*more):
        before = Path("out/index.html").stat().st_ino
        run([picture("in/a.bmp"), *more])
        return Path("out/index.html").stat().st_ino != before

    run(["in/a.bmp", picture("in/b.bmp"), picture("in/a.bmp")])
    assert [is_written(), is_written("gone.mp4"), is_written()] == [False, True, True]
    Path("out/events.csv").unlink()
    assert is_written()
    assert len(table()) == 2


def test_the_index_page_filters_sorts_and_leads_to_reports(browser):
    odd = '<img src=x onerror=alert(1)> "#1?%20'
    run(picture(f"{odd}.bmp", 77), actions="<b>falling</b>")
    run([picture("cam10.bmp"), picture("cam9.bmp"), "<i>gone.mp4"])
    page, heard = browser.new_page(), []
    page.on("pageerror", lambda error: heard.append(error))
    page.on("request", lambda request: heard.append(request.url))
    page.goto(url := Path("out/index.html").resolve().as_uri())
    assert heard == [url]
    assert not page.locator("img, i").count()
    assert "3 results, 0:00:06 of footage, 3 events" in page.inner_text("#summary")
    assert "<i>gone.mp4: no such file" in page.inner_text("#faults")
    shown = page.locator("tbody a:visible")
    page.click("th:first-child button")
    assert shown.all_inner_texts() == [odd, "cam9", "cam10"]
    page.fill("input", "CAM1")
    assert shown.all_inner_texts() == ["cam10"]
    page.fill("input", "")
    page.select_option("select", "<b>falling</b>")
    shown.click()
    page.wait_for_url("**/report.html")
    assert page.title() == "77"


def test_processes_claim_a_gpu_each_and_a_freed_one_is_taken_next(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_gpu_count", lambda: 3)
    claims = [devices.claim_gpu() for _ in range(4)]
    assert [name for name, _ in claims] == ["cuda:0", "cuda:1", "cuda:2", "cuda:0"]
    claims[1][1].release()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,0,1")
    assert devices.claim_gpu()[0] == "cuda:2"

"""A batch in several processes of one machine."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import downlook


@pytest.fixture
def clips(short_clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        (tmp_path / f"{name}.mp4").write_bytes(short_clip.read_bytes())
    return ["a.mp4", "missing.mp4", "b.mp4", "c.mp4"]


def workers_of(pid):
    return [child for child in psutil.Process(pid).children() if "popen_loky" in " ".join(child.cmdline())]


def test_results_are_those_of_one_process_and_a_crash_costs_only_its_input(analyzer, clips):
    killed, tasks = [], set()

    def kill_the_first(task, fraction):
        tasks.add(task)
        if not killed:
            killed.append(min(workers_of(os.getpid()), key=lambda worker: worker.pid))
            killed[0].kill()

    died, missing, *results = downlook.analyze_all(clips, "out", jobs=2, device="cpu", progress=kill_the_first)
    assert str(died) == "a.mp4: the process that analysed it died, perhaps for lack of memory"
    assert "no such file" in str(missing)
    alone = analyzer.analyze("b.mp4")
    assert [(result.folder.name, list(result.tracks())) for result in results] == [
        (n, list(alone.tracks())) for n in "bc"
    ]
    assert "Analysing b.mp4" in tasks
    assert not workers_of(os.getpid())


def test_workers_end_with_a_killed_batch(models, clips):
    batch = subprocess.Popen([sys.executable, "-m", "downlook", "analyze", *clips, "-o", "out", "--jobs", "2"])
    while len(workers := workers_of(batch.pid)) < 2 and batch.poll() is None:
        time.sleep(0.05)
    batch.send_signal(signal.SIGKILL)
    batch.wait()
    deadline_s = time.monotonic() + 30
    while any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers):
        assert time.monotonic() < deadline_s
        time.sleep(0.1)
    assert len(workers) == 2


def test_a_mistake_in_a_file_that_all_inputs_share_is_raised(clips, tmp_path):
    (tmp_path / "site.toml").write_text("timezone = 3")
    with pytest.raises(downlook.DownlookError, match=r"site\.toml"):
        list(downlook.analyze_all(clips, "out", jobs=2, site="site.toml"))
    with pytest.raises(downlook.DownlookError, match="--jobs"):
        list(downlook.analyze_all(clips, "out", jobs=0))

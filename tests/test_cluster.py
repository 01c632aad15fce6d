"""A real scheduler and two worker processes, on loopback and with TLS. The tests share them, and the last kill them."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import distributed
import psutil
import pytest
import stand_in
from conftest import lacking
from scenes import walker
from servers import HOST, free_port, make_certificate, program, wait_for
from test_batch import picture

import downlook
from downlook import Analyzer, DownlookError
from downlook.batch import cluster
from downlook.errors import SetupError
from downlook.results.camera_file import camera_json
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Scene, ceiling_fisheye


class Nodes:
    def __init__(self, folder, config):
        self.address, self.processes, self._folder = f"tls://{HOST}:{free_port()}", [], folder
        (folder / "dask.json").write_text(json.dumps(config))

    def start(self, *arguments):
        # Without a dashboard there is still an HTTP server, which by default listens on every interface.
        local = "--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"
        env = os.environ | {"DASK_CONFIG": str(self._folder / "dask.json"), "TMPDIR": str(self._folder)}
        command = [sys.executable, stand_in.__file__, *arguments, *local]
        self.processes.append(subprocess.Popen(command, cwd=self._folder, env=env))

    def run(self, inputs, out="out", **settings):
        return list(downlook.analyze_all(inputs, out, scheduler=self.address, **settings))


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    if not program("openssl"):
        lacking("no openssl on PATH")
    folder = tmp_path_factory.mktemp("cluster")
    cert, key = map(str, make_certificate(folder))
    tls = {"ca-file": cert} | {role: {"cert": cert, "key": key} for role in ("scheduler", "worker", "client")}
    comm = {"require-encryption": True, "tls": tls}
    quiet = {"profile": {"enabled": False}}
    nodes = Nodes(folder, {"distributed": {"comm": comm, "scheduler": {"allowed-failures": 1}, "worker": quiet}})
    try:
        nodes.start("scheduler", "--protocol", "tls", "--port", nodes.address.rpartition(":")[2])
        for _ in range(2):
            nodes.start("worker", nodes.address, "--nthreads", "2", "--no-nanny", "--memory-limit", "0")
        with dask.config.set({"distributed.comm": dask.config.merge(dask.config.get("distributed.comm"), comm)}):
            with distributed.Client(nodes.address, timeout=90, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=90)
            yield nodes
    finally:
        for process in nodes.processes:
            process.kill()
            process.wait()


@pytest.fixture(autouse=True)
def in_its_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def begun(source):
    """The process and the networks of each attempt."""
    log = Path(f"{source}.begun")
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()] if log.exists() else []


def files(out):
    """`run.json` holds timings, and the index page a digest of the files' times."""
    paths = (path for path in Path(out).rglob("*") if path.is_file() and path.name not in ("run.json", "index.html"))
    return {str(path.relative_to(out)): path.read_bytes() for path in paths}


def test_every_listener_is_on_loopback(nodes):
    sockets = [own for process in nodes.processes for own in psutil.Process(process.pid).net_connections()]
    assert [own.laddr.ip for own in sockets if own.status == "LISTEN"] == [HOST] * 6  # Dask's and HTTP, for each


@pytest.mark.parametrize("address", ["", "head", "inproc://", "http://127.0.0.1:8787"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(SetupError, match=r"--scheduler: .* is not an address"):
        list(downlook.analyze_all(picture("a.bmp"), "out", scheduler=address))


def test_a_scheduler_that_is_not_there_or_does_not_trust_us_is_named(nodes, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.3)
    with pytest.raises(SetupError, match=r"no connection .*ConnectionRefused"):
        list(downlook.analyze_all(picture("a.bmp"), "out", scheduler=f"tls://{HOST}:{free_port()}"))
    with pytest.raises(SetupError, match="must start with tls"):
        list(downlook.analyze_all("a.bmp", "out", scheduler=nodes.address.replace("tls", "tcp")))
    with dask.config.set({"distributed.comm.tls.ca-file": None}), pytest.raises(SetupError, match="lacks"):
        nodes.run("a.bmp")
    cert, key = map(str, make_certificate(tmp_path))
    with (
        dask.config.set({"distributed.comm.tls.client": {"cert": cert, "key": key}}),
        pytest.raises(SetupError, match="no connection"),
    ):
        nodes.run("a.bmp")
    assert not Path("out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_what_the_workers_do_not_share_is_named(nodes, monkeypatch):
    own = "/proc/self/cwd"  # another folder for each process
    picture("a.bmp")
    Path("camera.json").write_text(camera_json(ceiling_fisheye(400)))
    with pytest.raises(SetupError, match=r"cwd/out: the worker on .* does not see this folder"):
        nodes.run("a.bmp", f"{own}/out")
    with pytest.raises(SetupError, match="sees another camera, site or model file"):
        nodes.run("a.bmp", camera=f"{own}/camera.json")
    unshared, shared = nodes.run([f"{own}/a.bmp", picture("b.bmp")])
    assert "sees another file here, or none" in str(unshared)
    assert shared.folder == Path("out/b")
    monkeypatch.setattr(cluster, "code_digest", lambda: "another")
    with pytest.raises(SetupError, match="has another downlook"):
        nodes.run("a.bmp")


def test_names_and_order_do_not_depend_on_who_finishes_first(nodes, monkeypatch):
    Path("hall.mp4").write_text("<html>")
    inputs = ["hall.mp4", *(picture(f"{n}/hall.bmp", n) for n in range(5)), picture("hall-2.bmp")]
    Path("0/hall.bmp.hold").touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(nodes.run, inputs, "cluster/out")
        try:
            wait_for(Path("cluster/out/hall-2-2").exists, "the last input to overtake the first")
        finally:
            Path("0/hall.bmp.hold").unlink()
    assert [result.events[0].score for result in running.result()[1:]] == [0, 0.01, 0.02, 0.03, 0.04, 0.5]
    assert len({attempt for source in inputs for attempt in begun(source)}) == 2  # one set of networks in each worker

    monkeypatch.setattr(Analyzer, "fill", stand_in.fill)
    list(downlook.analyze_all(inputs, "out", jobs=1))
    assert files("cluster/out") == files("out")
    assert all(result.skipped for result in nodes.run(inputs, "out")[1:])
    assert all(result.skipped for result in downlook.analyze_all(inputs[1:], "cluster/out"))


def test_real_results_equal_the_local_ones_when_a_worker_is_killed_midway(models, nodes):
    camera = ceiling_fisheye(320)
    Path("camera.json").write_text(camera_json(camera))
    film(Scene(camera, [walker((-0.5, 2), (0.5, 2), 1)], 1, fps=10), Path("hall.mp4"))
    settings = {"camera": "camera.json", "device": "cpu"}
    Path("hall.mp4.hold").touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(nodes.run, ["hall.mp4", "gone.mp4"], "cluster/out", **settings)
        try:
            os.kill(wait_for(lambda: begun("hall.mp4"), "a worker to begin")[0][0], signal.SIGKILL)
        finally:
            Path("hall.mp4.hold").unlink()
    assert running.result()[0].people == 1
    assert len({process for process, _ in begun("hall.mp4")}) == 2

    list(downlook.analyze_all(["hall.mp4", "gone.mp4"], "out", **settings))
    assert files("cluster/out") == files("out")


def test_an_input_that_kills_its_workers_stops_nothing_else(nodes):
    Path("a.bmp.fatal").touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(nodes.run, [picture("a.bmp"), picture("b.bmp")])
        for deaths in (1, 2):
            wait_for(lambda: len(begun("a.bmp")) >= deaths, "a worker to die")  # noqa: B023
            nodes.start("worker", nodes.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
    fatal, harmless = running.result()
    assert isinstance(fatal, DownlookError)
    assert "a.bmp: each worker that tried it died" in str(fatal)
    assert harmless.folder.name == "b"


def test_a_cluster_that_loses_its_workers_or_its_scheduler_ends_the_batch(nodes, monkeypatch):
    scheduler, *workers = nodes.processes
    for process in workers:
        process.kill()
    monkeypatch.setattr(cluster, "_CONNECT_S", 2)
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="has had no worker"):
        patch.setattr(cluster, "_MOST_WITHOUT_WORKERS_S", 0)
        nodes.run(picture("a.bmp"))
    with pytest.raises(SetupError, match="the connection to the scheduler was lost"):
        nodes.run("a.bmp", progress=lambda task, fraction: scheduler.kill())

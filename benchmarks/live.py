"""`watch` on rendered streams, through real MediaMTX and Mosquitto servers on loopback (see .ci/run). Linux only."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from subprocess import Popen

import numpy as np
from common import DOWNLOOK, main

import downlook
from downlook.geometry.camera import Camera as Optics
from downlook.geometry.lenses import FisheyeLens
from downlook.results.camera_file import camera_json
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from servers import HOST, Camera, Subscriber, encode, mqtt_broker, rtsp_server, wait_for

SITE = """
[[lines]]
name = "middle"
metres = [[0, 0.5], [0, 4]]

[[rules]]
name = "crossed"
line = "middle"
"""
CROSSING_STEP_S = 6
"""The pacer crosses the line this often, starting 2 s into the loop."""
PACER = Actor(
    (-2.2, 2.0),
    [step for x in (2.2, -2.2) * 2 for step in (Step("walking", 4, (x, 2.0)), Step("standing still", 2))],
)
GREETER = Actor(
    (-3.0, -1.0),
    [
        step
        for spot in ((-0.8, -3.6), (-3.0, -1.0))
        for step in (Step("waving hand", 5), Step("walking", 3, spot), Step("standing still", 4))
    ],
    Outfit((240, 190, 40), (60, 60, 64), (150, 100, 72)),
)
FALLER = Actor(
    (4.0, 0.0),
    [
        *(Step("standing still", 6), Step("walking", 3, (1.6, -2.2)), Step("falling", 1.5)),
        *(Step("lying on the floor", 7.5), Step("standing still", 3), Step("walking", 3, (4.0, 0.0))),
    ],
    Outfit((50, 140, 90), (110, 85, 60), hair=(150, 110, 50)),
)
FAULTS = ("kill", "freeze", "kill", "broker", "kill", "kill", "freeze", "kill")


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


@contextmanager
def watching(scene: Scene, work: Path, *options: str) -> Iterator[tuple]:
    work.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="live-", dir=work)).resolve()
    (folder / "site.toml").write_text(SITE)
    (folder / "camera.json").write_text(camera_json(scene.camera))
    packets = encode((picture for _, picture, _ in Renderer(scene)), scene.fps)
    with rtsp_server(folder) as server, mqtt_broker(folder) as broker:
        server.start()
        broker.start()
        with Camera(server.port, packets, scene.fps) as camera, Subscriber(broker.port) as subscriber:
            command = [*DOWNLOOK, "watch", f"rtsp://{HOST}:{server.port}/hall", "-o", "out", "--name", "hall"]
            command += ["--mqtt", f"mqtt://{HOST}:{broker.port}", "--site", "site.toml", "--camera", "camera.json"]
            with (folder / "printed.jsonl").open("w") as printed:
                process = Popen([*command, *options], cwd=folder, stdout=printed)
            try:
                wait_for(lambda: subscriber.payloads("/events/"), "a first event", 600)
                yield folder, process, server, broker, camera, subscriber
            finally:
                process.terminate()
                process.wait()
            time.sleep(1)


def heard(subscriber: Subscriber, topic_part: str) -> list[tuple[float, dict]]:
    return [(at_s, json.loads(payload)) for at_s, topic, payload in subscriber.heard if topic_part in topic]


def latency(work: Path) -> dict[str, float]:
    """From the end of the window that makes an event certain to its first message at a subscriber."""
    optics = Optics(FisheyeLens((1280, 720), (639.5, 359.5), 355, 190), (0, 0, 1), 3.0)
    with watching(Scene(optics, [PACER, GREETER, FALLER], 24, fps=25), work) as (folder, *_, subscriber):
        time.sleep(120)
        events = heard(subscriber, "/events/")
    starts = [(at_s - seconds(told["end"]), told["action"]) for at_s, told in events if told["state"] == "started"]
    delays_s = [delay_s for delay_s, _ in starts]
    runs = [json.loads(file.read_text()) for file in folder.glob("out/hall/*/run.json")]
    return {
        "events": len(starts),
        "median_s": round(float(np.median(delays_s)), 2),
        "under_3_s": sum(delay_s < 3 for delay_s in delays_s),
        "worst_s": round(max(delays_s), 2),
        "worst_but_falls_s": round(max(delay_s for delay_s, action in starts if action != "falling"), 2),
        "falls": sum(action == "falling" for _, action in starts),
        "frames": sum(run["input"]["frames"] for run in runs),
        "dropped": sum(run["live"]["dropped_frames"] for run in runs),
    }


def endurance(work: Path, duration_s: float = 1200) -> dict[str, float]:
    """Recovery is from a server's return to the first frame that is analysed, or to the first message of a broker."""
    returns_s, memory_mb = {"server": [], "broker": []}, []
    scene = Scene(ceiling_fisheye(480), [PACER], 12, fps=10)
    with watching(scene, work, "--segment", "1m") as (folder, process, server, broker, camera, subscriber):
        began_s = time.time()

        def pass_time(until_s: float) -> None:
            while time.time() < began_s + until_s:
                status = Path(f"/proc/{process.pid}/status").read_text()
                memory_mb.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)
                time.sleep(1)

        for number, fault in enumerate(FAULTS, 1):
            pass_time(number * duration_s / (len(FAULTS) + 1))
            down, up = {
                "kill": (server.kill, server.start),
                "freeze": (server.freeze, server.thaw),
                "broker": (broker.stop, broker.start),
            }[fault]
            down()
            pass_time(time.time() - began_s + (45 if fault == "broker" else 3 * number + 2))
            returns_s["broker" if fault == "broker" else "server"].append(time.time())
            up()
        pass_time(duration_s)

    segments = [downlook.load_result(run.parent) for run in sorted(folder.glob("out/hall/*/run.json"))]
    gaps = [(at_s, seconds(gap["start"]), seconds(gap["end"])) for at_s, gap in heard(subscriber, "/gaps")]
    resumed = [
        next((at_s - back_s, end_s - back_s) for at_s, _, end_s in gaps if end_s > back_s)
        for back_s in returns_s["server"]
    ]
    alerts, [broker_back_s] = heard(subscriber, "/alerts/"), returns_s["broker"]
    printed = [json.loads(line) for line in (folder / "printed.jsonl").read_text().splitlines()]
    raised = {message["id"] for message in printed if message["type"] == "alert"}
    # What the scene itself says: every crossing, apart from those within 2 s of a time that nobody could watch.
    truths_s = np.arange(camera.began_s + 2, began_s + duration_s - 2, CROSSING_STEP_S)
    truths_s = [t for t in truths_s if t > began_s and not any(start - 2 < t < end + 2 for _, start, end in gaps)]
    errors_s = np.abs(np.subtract.outer(truths_s, [seconds(alert["time"]) for _, alert in alerts])).min(1)
    return {
        "gaps": len(gaps),
        "worst_recovery_s": round(max(filmed_s for _, filmed_s in resumed), 1),
        "worst_recovery_told_s": round(max(told_s for told_s, _ in resumed), 1),
        "broker_recovery_s": round(min(at_s for at_s, _ in alerts if at_s > broker_back_s) - broker_back_s, 1),
        "alerts": len(raised),
        "alerts_in_tables": sum(len(list(segment.alerts())) for segment in segments),
        "alerts_not_delivered": len(raised - {alert["id"] for _, alert in alerts}),
        "true_crossings": len(truths_s),
        "crossings_missed": int((errors_s > 1).sum()),
        "median_time_error_s": round(float(np.median(errors_s)), 2),
        **{f"memory_quarter_{n}_mb": round(np.median(part)) for n, part in enumerate(np.array_split(memory_mb, 4), 1)},
    }


if __name__ == "__main__":
    runs = {"latency": latency, "endurance": endurance}
    main(__doc__, list(runs), lambda name, shared, work: runs[name](work))

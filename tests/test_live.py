"""`watch`, against real MediaMTX and Mosquitto servers."""

import csv
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import av
import numpy as np
import pytest
import red_people
from conftest import lacking
from hypothesis import given
from hypothesis import strategies as st
from scenes import walker
from servers import HOST, Camera, Subscriber, encode, make_certificate, mqtt_broker, program, rtsp_server, wait_for

import downlook
from downlook import DownlookError
from downlook.live import archive
from downlook.live.addresses import parse_address
from downlook.live.calibration import Calibrator
from downlook.live.clock import FrameClock
from downlook.live.drops import Drops
from downlook.live.feed import Feed
from downlook.live.mqtt import Publisher, topic_level
from downlook.live.outbox import Outbox
from downlook.media.pictures import PictureFrame
from downlook.media.writing import write_picture
from downlook.people.tracker import Tracker
from downlook.results.camera_file import camera_json
from downlook.results.looks import read_portraits
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

PASSWORD = "hunter@2/x?y#z +é"
FPS = 10
PACER = Actor((-1, 2), [Step("walking", 1.5, (1, 2)), Step("walking", 1.5, (-1, 2))], red_people.RED)
SITE = '[[lines]]\nname = "door"\nmetres = [[0, 0.5], [0, 4]]\n[[rules]]\nname = "in/out #1"\nline = "door"\n'


def pictures_of(scene):
    return [picture for _, picture, _ in Renderer(scene)]


@pytest.fixture(scope="module")
def pacing():
    """Someone crosses the door 0.75 s into the loop, and then every 1.5 s."""
    return pictures_of(Scene(ceiling_fisheye(320), [PACER], 3, FPS))


@pytest.fixture
def servers():
    if missing := [name for name in ("mediamtx", "mosquitto", "openssl") if not program(name)]:
        lacking(f"{' and '.join(missing)} not found; .ci/run installs them")


@pytest.fixture
def stand_ins(monkeypatch):
    red_people.use_stand_ins(monkeypatch.setattr)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "camera.json").write_text(camera_json(ceiling_fisheye(320)))
    (tmp_path / "site.toml").write_text(SITE)
    return {"camera": tmp_path / "camera.json", "site": tmp_path / "site.toml"}


def rtsp(url):
    return parse_address(url, "URL", ("rtsp", "rtsps"))


def segments_in(folder):
    return [downlook.load_result(each) for each in sorted(folder.glob("*Z*"))]


def live_facts(segment):
    return json.loads((segment.folder / "run.json").read_text())["live"]


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("rtsp://cam/hall", "rtsp://cam/hall", ""),
        ("RTSP://me:secret@[::1]:554/a/b ", "rtsp://[::1]:554/a/b", "secret"),
        ("rtsp://me:se%40cret@cam", "rtsp://cam", "se@cret"),
        ("rtsp://me@firm.org:123/se@cret?#@cam/hall", "rtsp://cam/hall", "123/se@cret?#"),
        ("rtsp://cam:554/live?channel=2&p=se@c&ret&subtype=0", "rtsp://cam:554/live?channel=2&subtype=0", ""),
        ("rtsp://cam/user=me_password=secret_channel=1_stream=0.sdp", "rtsp://cam?channel=1&stream=0", ""),
        ("rtsp://cam/live;pwd=secret", "rtsp://cam/live", ""),
        ("rtsp://cam/hall@2", "rtsp://cam/hall@2", ""),
    ],
)
def test_an_address_is_shown_without_secrets(url, shown, password):
    address = rtsp(url)
    assert (f"{address}", f"{address!r}", address.password.decode()) == (shown, shown, password)


@given(st.text("aZ19@/?#:[]\\ &;é'\"", min_size=1), st.booleans())
def test_any_password_reaches_the_server_and_nothing_else(password, is_escaped):
    address = rtsp(f"rtsp://me:{quote(password, safe='') if is_escaped else password}@cam:554/hall")
    sent = urlsplit(address.with_secrets())
    assert (str(address), sent.hostname, unquote(sent.password)) == ("rtsp://cam:554/hall", "cam", password)


@given(st.text(min_size=1, max_size=50))
def test_any_name_is_one_level_of_a_topic(name):
    level = topic_level(name)
    assert unquote(level) == name and level.isprintable() and not set(level) & set("/+#$")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"url": f"http://me:{PASSWORD}@{HOST}/"}, "URL: has to start with rtsp://"),
        ({"url": f"rtsp://me:{PASSWORD}@{HOST}:port/"}, "URL: is not of the form"),
        ({"mqtt": f"me:{PASSWORD}@{HOST}"}, "--mqtt: has to start with mqtt://"),
        ({"mqtt": f"mqtt://{HOST}:1", "mqtt_ca": __file__}, "--mqtt-ca: is for a URL that starts with mqtts://"),
        ({"mqtt": f"mqtts://{HOST}:1", "mqtt_ca": __file__}, "holds no certificate"),
        ({"keep": 30}, "--keep: '30' is not a time such as"),
        ({"segment": "2d"}, "--segment: '2d' is not from 1s to 24h"),
        ({"name": "../hall"}, "--name: cannot"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, options, said):
    with pytest.raises(DownlookError, match=said) as caught:
        downlook.watch(**{"url": f"rtsp://{HOST}:1/hall", "out": tmp_path / "out"} | options)
    assert "hunter" not in "".join(traceback.format_exception(caught.value)) and not (tmp_path / "out").exists()


def test_a_slip_on_the_command_line_shows_no_password(cli):
    url = f"rtsp://me:{PASSWORD}@{HOST}:1/hall"
    done = cli("watch", url, url, "-o", "out")
    assert done.returncode == 2 and "rtsp://" in done.stderr and "hunter" not in done.stderr


@pytest.mark.parametrize(
    ("stamp", "delay"),
    [
        (lambda t: t * (1 + 1e-3), lambda t: 0),  # a fast clock
        (lambda t: t * (1 - 1e-3), lambda t: 0),
        (lambda t: t % 100, lambda t: 0),  # it starts again
        (lambda t: t + 500 * (t > 100), lambda t: 0),
        (lambda t: t, lambda t: (103 - t) * (100 < t < 103)),  # a stall, and then a burst
        (lambda t: None, lambda t: 0),
    ],
)
def test_frames_get_the_time_at_which_they_were_filmed(stamp, delay):
    clock, jitter = FrameClock(), np.random.default_rng(0)
    filmed_s = np.arange(0, 600, 0.2)
    times_s = [clock.time_of(stamp(t), 7 + t + delay(t) + jitter.uniform(0, 0.05)) - 7 for t in filmed_s]
    assert np.abs(times_s - filmed_s).max() < 0.06


def test_time_catches_up_with_a_camera_whose_stamps_stood_still():
    clock = FrameClock()
    assert [clock.time_of(t, t + 3 * (t > 5)) for t in np.arange(0, 10, 0.1)][-1] == pytest.approx(12.9, abs=0.01)


def test_live_tracks_are_those_of_a_file_but_sooner(pacing):
    def run(is_behind):
        seen_s, looks, rows, delays_s = [], [], [], []
        frames = (seen_s.append(i / FPS) or PictureFrame(i, i / FPS, p) for i, p in enumerate(pacing * 2))
        tracker = Tracker(
            ceiling_fisheye(320), lambda views: looks.append(1) or red_people.detect(views), None, None, is_behind
        )
        for stretch in tracker.run(frames, 1 / FPS):
            delays_s.append(seen_s[-1] - stretch.last_frame / FPS)
            rows += [[trail.person, *box] for trail in stretch.trails for box in trail.boxes]
        return np.array(rows), max(delays_s), len(looks)

    (filed, file_delay_s, looks), (live, live_delay_s, _) = run(None), run(lambda: False)
    assert len(filed) == 60 and np.allclose(live, filed) and live_delay_s <= 1.1 < 2 < file_delay_s
    hurried, _, fewer_looks = run(lambda: True)
    # The survey takes two calls, and then there is one every 2.5 s.
    assert fewer_looks == 2 + 6 // 2.5 < looks / 3 and set(hurried[:, 0]) == {1}
    assert np.abs(hurried[-40:] - filed[-40:]).max() < 0.15  # once a second look has confirmed them


def test_a_calibration_improves_when_people_come(stand_ins):
    stander = Actor((2.5, 1), [Step("standing still", 1)], red_people.RED)
    empty, visited = (pictures_of(Scene(ceiling_fisheye(480, height_m=4), cast, 1, 1))[0] for cast in ([], [stander]))
    frames = (PictureFrame(index, index, empty if index < 20 else visited) for index in itertools.count())
    calibrator = Calibrator(downlook.Analyzer(downlook.Settings(fov_deg=190)), "hall", next(frames), frames, None)
    assert calibrator.camera.known_height_m is None
    for frame in itertools.islice(frames, 25):
        calibrator.has_people = frame.index > 20
        calibrator.offer(frame)
    wait_for(lambda: calibrator.has_better, "a better calibration")
    calibrator.adopt_better(40)
    assert calibrator.camera.known_height_m == pytest.approx(4, rel=0.15)


def test_only_old_segments_expire_and_only_their_own_files(tmp_path):
    now = datetime(2030, 1, 9, tzinfo=UTC)

    def segment(age_days, **changes):
        folder = archive.make_segment_folder(tmp_path, now - timedelta(age_days + 1))
        run = {"end": f"{now - timedelta(age_days)}", "live": {"state": "closed"}, "files": ["run.json", "a.csv"]}
        (folder / "run.json").write_text(json.dumps(run | changes))
        (folder / "a.csv").touch()
        return folder

    old, young, annotated, foreign = segment(5), segment(2.5), segment(6), segment(7, live=None)
    (annotated / "notes.txt").touch()
    renamed = segment(8, files=["run.json"]).rename(tmp_path / "the fall")
    (tmp_path / "2020-01-01T00-00-00Z").symlink_to(renamed)
    segment(9, files=["run.json", "a.csv", "../the fall/a.csv"])
    archive.expire(tmp_path, now - timedelta(3), None)
    assert not old.exists() and os.listdir(annotated) == ["notes.txt"]
    assert all(len(os.listdir(folder)) == 2 for folder in (young, foreign, renamed))


def test_what_a_killed_run_of_format_1_left_is_still_recovered(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored/live-format-1", tmp_path / "hall")
    [left], sent = segments_in(folder), []
    tables = list(left.tracks()), list(left.alerts()), list(left.zone_visits())
    for table in left.folder.glob("*.csv"):  # so that all of it has to come from the journal
        table.unlink()
    archive.recover_all(folder, sent.append, print)
    [whole] = segments_in(folder)
    assert live_facts(whole)["state"] == "recovered" and whole.report.exists()
    assert (list(whole.tracks())[: len(tables[0])], list(whole.alerts()), list(whole.zone_visits())) == tables
    assert whole.events == [downlook.Event(1, "walking", 0.0, 2.0, 0.9)]
    with closing(Outbox(folder / ".outbox")) as outbox:
        *_, (_, topic, payload) = waiting = outbox.after(0, 10)
    assert (len(waiting), topic) == (4, "events/walking")
    assert [(message.id, message.state) for message in sent] == [(json.loads(payload)["id"], "ended")]


def test_a_slow_reader_gets_recent_frames_with_true_times(servers, tmp_path):
    counting = encode((np.full((64, 64, 3), 2 * index, np.uint8) for index in range(120)), FPS)
    certificate = make_certificate(tmp_path)
    with rtsp_server(tmp_path, PASSWORD, certificate) as server:
        server.start()
        address = rtsp(f"rtsps://viewer:{PASSWORD}@{HOST}:{server.tls_port}/hall")
        with Camera(server.port, counting, FPS) as camera:
            wait_for(lambda: camera.sent > 2, "the camera")
            untrusting = Feed(address, None, lambda: False)
            assert not list(untrusting) and "certificate" in untrusting.cause
            with closing(Feed(address, certificate[0], lambda: False)) as feed:
                first, sent = next(iter(feed)), camera.sent
                wait_for(lambda: camera.sent > sent + 4 * FPS, "four seconds of frames")
                later = next(iter(feed))
    numbers = [round(frame.grey(8).mean() / 2) for frame in (first, later)]
    assert FPS < later.index - first.index == pytest.approx(numbers[1] - numbers[0], abs=1)
    filmed_s = later.time_s + time.time() - time.monotonic() - camera.began_s
    assert filmed_s % 12 == pytest.approx(numbers[1] / FPS, abs=0.5)


def test_dropped_frames_are_told_now_and_then():
    said = []
    drops = Drops("hall", said.append)
    kept = [0, *range(30, 100), *range(100, 1000, 2)]
    assert len(list(drops.watch(PictureFrame(index, index / FPS, None) for index in kept))) == len(kept)
    assert said == [f"hall: cannot keep up; dropped {n} of its frames in {s} s" for n, s in ((1, 7), (301, 60))]
    assert (drops.take_analysed(99), drops.take_analysed(109)) == (71, 5)


def test_a_broker_needs_trust_and_the_right_login(servers, tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path)
    with mqtt_broker(tmp_path, PASSWORD, certificate) as broker, closing(Outbox(tmp_path / "outbox")) as outbox:
        broker.start()

        def publisher(login, ca_file, query=""):
            address = parse_address(f"mqtts://{login}{HOST}:{broker.port}/shop/7{query}", "--mqtt", ("mqtt", "mqtts"))
            return Publisher(address, ca_file, "hall", outbox, print)

        for login, ca_file, said in ((PASSWORD, None, "not trusted"), ("hunter", certificate[0], "not authorized")):
            with pytest.raises(DownlookError, match=said) as caught, publisher(f"sender:{login}@", ca_file):
                pass
            assert "hunter" not in str(caught.value)
        with Subscriber(broker.port, PASSWORD, certificate[0]) as subscriber:
            with publisher("", certificate[0], f"?username=sender&password={quote(PASSWORD)}") as connected:
                connected.send(("events", "a+b"), "one")
            monkeypatch.setenv("DOWNLOOK_MQTT_USERNAME", "sender")
            monkeypatch.setenv("DOWNLOOK_MQTT_PASSWORD", PASSWORD)
            with publisher("", certificate[0]) as connected:
                connected.send(("events", "a+b"), "two")
            wait_for(lambda: len(subscriber.payloads("shop/7/hall/status")) == 4, "both goodbyes")
    assert subscriber.payloads("shop/7/hall/events/a%2Bb") == ["one", "two"]
    assert subscriber.payloads("/status") == ["online", "offline"] * 2


def test_a_wrong_password_is_refused_at_once(servers, stand_ins, tmp_path):
    with rtsp_server(tmp_path, PASSWORD) as server, pytest.raises(DownlookError, match="password is refused") as caught:
        server.start()
        list(downlook.watch(f"rtsp://viewer:hunter@{HOST}:{server.port}/hall", tmp_path / "out"))
    assert "hunter" not in "".join(traceback.format_exception_only(caught.value)) and not caught.value.__context__


def test_watching_outlasts_a_late_a_killed_and_a_frozen_server(servers, stand_ins, site, pacing, tmp_path):
    told, smaller = [], encode((picture[::2, ::2].copy() for picture in pacing), FPS)

    def until(kind, state=None):
        for message in messages:
            told.append(message)
            if message.type == kind and getattr(message, "state", None) == state:
                return message
        raise AssertionError(f"no {kind} {state} in {told}")

    with rtsp_server(tmp_path) as server, Camera(server.port, encode(pacing, FPS), FPS) as camera:
        url = f"rtsp://{HOST}:{server.port}/hall"
        messages = downlook.watch(url, tmp_path, name="hall", segment=2, duration=120, video=True, blur=True, **site)
        with closing(messages):
            until("stream", "offline")
            with pytest.raises(DownlookError, match="another `watch` writes here"):
                next(downlook.watch(url, tmp_path, name="hall"))
            server.start()
            late_gap = until("gap")
            started = until("event", "started")
            until("alert"), until("alert")
            killed = datetime.now(UTC)
            server.kill()
            ended = until("event", "ended")
            until("stream", "offline")
            camera.packets = smaller
            server.start()
            first_gap = until("gap")
            server.freeze()
            time.sleep(4.5)  # it is noticed even if nobody is waiting for a frame
            server.thaw()
            assert until("stream", "offline").cause == "the server does not answer"
            second_gap = until("gap")

    assert started.id == ended.id and started.start == ended.start and started.end < ended.end
    assert first_gap.start.timestamp() == pytest.approx(killed.timestamp(), abs=1)
    segments = segments_in(tmp_path / "hall")
    gaps = [live_facts(segment)["gap_before"] for segment in segments]
    assert [gap["cause"] for gap in gaps if gap] == [late_gap.cause, first_gap.cause, second_gap.cause]
    for (before, after), gap in zip(itertools.pairwise(segments), gaps[1:], strict=True):
        resumed = datetime.fromisoformat(gap["start"]) if gap else after.start
        assert before.clock(before.duration_s).timestamp() == pytest.approx(resumed.timestamp(), abs=0.3)
    assert (segments[0].camera.lens.size_px, segments[-1].camera.lens.size_px) == ((320, 320), (160, 160))
    assert all(live_facts(segment)["state"] == "closed" and segment.report.exists() for segment in segments)

    # One visit and one event, in parts that join up.
    first_ones = [segment for segment in segments if segment.start < first_gap.end]
    parts = [event for segment in first_ones for event in segment.events]
    assert len(parts) > 1 and {event.person for event in parts} == {1}
    assert sum(e.end_s - e.start_s for e in parts) == pytest.approx((ended.end - ended.start).total_seconds(), abs=0.02)
    assert 0 <= next(first_ones[1].tracks()).time_s < 0.3
    alerts_s = [message.time.timestamp() for message in told if message.type == "alert"]
    tabled_s = [segment.clock(alert.time_s).timestamp() for segment in segments for alert in segment.alerts()]
    assert tabled_s[: len(alerts_s)] == pytest.approx(alerts_s, abs=0.01)
    assert [(time_s - camera.began_s) % 1.5 for time_s in alerts_s[:2]] == pytest.approx([0.85] * 2, abs=0.5)
    with av.open(first_ones[0].folder / "annotated.mp4") as video:
        shown = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    blurred, sharp = (np.mean([p[..., 0] // 8 > p[..., 2] + 4 for p in some]) for some in (shown, pacing))
    assert len(shown) > 2 and blurred < sharp / 5  # the share that is pure red


@contextmanager
def command(folder, *arguments):
    with (folder / "printed").open("a") as printed, (folder / "said").open("a") as said:
        line = [sys.executable, red_people.__file__, "watch", *map(str, arguments)]
        process = subprocess.Popen(line, cwd=folder, stdout=printed, stderr=said)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_a_kill_loses_no_message_and_the_next_run_makes_the_segment_whole(servers, site, pacing, tmp_path):
    work = tmp_path / "work"
    work.mkdir()

    def printed(kind):
        lines = (work / "printed").read_text().rpartition("\n")[0].splitlines()
        return [message for message in map(json.loads, lines) if message["type"] == kind]

    with rtsp_server(tmp_path, PASSWORD) as server, mqtt_broker(tmp_path, PASSWORD) as broker:
        server.start()
        broker.start()
        arguments = [
            f"rtsp://viewer:{PASSWORD}@{HOST}:{server.port}/hall?token=hunter",
            "-o",
            "out",
            "--video",
            "--site",
        ]
        arguments += [
            site["site"],
            "--camera",
            site["camera"],
            "--mqtt",
            f"mqtt://sender:{PASSWORD}@{HOST}:{broker.port}",
        ]
        name = f"{HOST}-{server.port}-hall"
        with Camera(server.port, encode(pacing, FPS), FPS), Subscriber(broker.port, PASSWORD) as subscriber:
            with command(work, *arguments):
                wait_for(lambda: subscriber.payloads("/events/walking") and len(printed("alert")) > 2, "an event")
            wait_for(lambda: subscriber.payloads(f"downlook/{name}/status") == ["online", "offline"], "the last will")
            [left] = segments_in(work / "out" / name)
            with (left.folder / "tracks.csv").open() as table:
                rows = list(csv.DictReader(table))
            for file in ("tracks.csv", ".journal"):
                with (left.folder / file).open("a") as torn:
                    torn.write('["Fi')

            broker.stop()
            with command(work, *arguments) as process:
                count = len(printed("alert"))
                wait_for(lambda: len(printed("alert")) > count, "an alert while the broker is down")
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 0
            with command(work, *arguments) as process:
                count = len(printed("alert"))
                wait_for(lambda: len(printed("alert")) > count, "another")
                broker.start()
                wait_for(
                    lambda: subscriber.payloads("/camera")[-1] == "online" and len(subscriber.payloads("/gaps")) == 2,
                    "the backlog",
                )
                process.terminate()
                assert process.wait(60) == 0
            with Subscriber(broker.port, PASSWORD, name="latecomer") as late:
                assert wait_for(lambda: late.payloads("/status"), "the retained status") == ["offline"]
            wait_for(lambda: subscriber.payloads("/status")[-1] == "offline", "the goodbye")

    delivered = [json.loads(payload) for payload in dict.fromkeys(subscriber.payloads("/alerts/in%2Fout %231"))]
    assert [alert for alert in delivered if alert in printed("alert")] == printed("alert")
    events = [json.loads(payload) for payload in subscriber.payloads("/events/")]
    started, ended = ({event["id"] for event in events if event["state"] == state} for state in ("started", "ended"))
    assert started == ended
    assert [gap["cause"] for gap in printed("gap")] == ["downlook was not running"] * 2

    segments = segments_in(work / "out" / name)
    assert [live_facts(segment)["state"] for segment in segments] == ["recovered", "closed", "closed"]
    whole = [(row.frame, row.cx) for row in segments[0].tracks()]
    assert len(rows) > 5 and whole[: len(rows) - 1] == [(int(row["frame"]), float(row["cx"])) for row in rows[:-1]]
    assert segments[0].events and segments[0].report.exists() and not list(work.rglob(".journal"))
    last = json.loads((segments[-1].folder / "run.json").read_text())  # one person is in nearly every frame
    analysed = last["input"]["frames"] - last["live"]["dropped_frames"]
    assert 0.8 * analysed < len(list(segments[-1].tracks())) <= analysed
    with av.open(segments[0].folder / "annotated.mp4") as video:
        assert next(video.decode(video=0)).width == 320
    downlook.export(segments[0].folder, tmp_path / "tracks.txt", format="mot")
    assert len((tmp_path / "tracks.txt").read_text().splitlines()) == len(whole)
    for file in work.rglob("*"):
        assert "hunter" not in str(file) and (file.is_dir() or b"hunter" not in file.read_bytes())
    assert "hunter" not in str(subscriber.heard)


def test_the_real_networks_see_a_walker_whom_find_then_finds(servers, models, tmp_path):
    there_and_back = Actor((-2, 2), [*walker((0, 0), (2, 2), 3).steps, *walker((0, 0), (-2, 2), 3).steps])
    scene = Scene(ceiling_fisheye(480), [there_and_back], 6, FPS)
    (tmp_path / "camera.json").write_text(camera_json(scene.camera))
    with rtsp_server(tmp_path) as server, Camera(server.port, encode(pictures_of(scene), FPS), FPS):
        server.start()
        options = {"name": "hall", "camera": tmp_path / "camera.json", "duration": 90, "device": "cpu"}
        stop = threading.Event()
        with closing(downlook.watch(f"rtsp://{HOST}:{server.port}/hall", tmp_path, stop=stop, **options)) as messages:
            event = next(message for message in messages if getattr(message, "action", "") == "walking")
            # On a busy machine the first seconds are only followed, so go on for a whole lap.
            threading.Timer(6, stop.set).start()
            list(messages)
    [segment] = segments_in(tmp_path / "hall")
    assert np.median([row.floor_y for row in segment.tracks()]) == pytest.approx(2, abs=0.4)
    write_picture(tmp_path / "wanted.png", read_portraits(segment.folder, [0])[0])
    assert event.person in [match.person for match in downlook.find(tmp_path / "hall", like=tmp_path / "wanted.png")]

"""Real RTSP and MQTT servers on loopback, a camera that publishes to one, and a subscriber to the other."""

import base64
import getpass
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from paho.mqtt.client import CallbackAPIVersion, Client

HOST = "127.0.0.1"
_INSTALLED = Path(__file__).resolve().parents[1] / ".tools/servers"


def program(name):
    """From where `.ci/run` puts it, or from PATH."""
    folders = _INSTALLED / "bin", _INSTALLED / "sbin", os.environ["PATH"], "/usr/sbin"
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, patience_s=90):
    until_s = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < until_s, f"waited in vain for {what}"
        time.sleep(0.02)
    return found


def make_certificate(folder):
    """Self-signed, for loopback: the certificate and its key."""
    files = folder / "server.crt", folder / "server.key"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -addext subjectAltName=IP:{HOST}".split()
    subprocess.run(
        [program("openssl"), *request, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


class Server:
    def __init__(self, command, port, folder):
        self._command, self.port, self._folder, self._process = command, port, folder, None

    def start(self):
        with (self._folder / f"{self.port}.log").open("a") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        wait_for(self._listens, f"{self._command[0]} to listen")

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def rtsp_server(folder, password=None, certificate=None):
    """Not started yet. Anyone may publish, and reading takes the user `viewer` if there is a password.

    With a certificate, `tls_port` speaks RTSPS.
    """
    port, tls_port = free_port(), free_port()
    reader = {"user": "any", "permissions": [{"action": "read"}]}
    if password:  # as a hash, because MediaMTX takes few odd characters in a plain one
        digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        reader |= {"user": "viewer", "pass": f"sha256:{digest}"}
    settings = dict.fromkeys(("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"), False) | {
        "rtspAddress": f"{HOST}:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": [{"user": "any", "permissions": [{"action": "publish"}]}, reader],
        "paths": {"all_others": {}},
    }
    if certificate:
        settings |= {"rtspEncryption": "optional", "rtspsAddress": f"{HOST}:{tls_port}"}
        settings |= {"rtspServerCert": str(certificate[0]), "rtspServerKey": str(certificate[1])}
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    server = Server([program("mediamtx"), "mediamtx.yml"], port, folder)
    server.tls_port = tls_port
    return server


def mqtt_broker(folder, password=None, certificate=None):
    """Not started yet. It keeps sessions over a restart, and takes the user `sender` if there is a password."""
    port = free_port()
    lines = [f"user {getpass.getuser()}", "persistence true", "max_queued_messages 0", f"listener {port} {HOST}"]
    if certificate:
        lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
    if password:
        subprocess.run([program("mosquitto_passwd"), "-b", "-c", folder / "users", "sender", password], check=True)
    lines.append("password_file users" if password else "allow_anonymous true")
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    return Server([program("mosquitto"), "-c", "mosquitto.conf"], port, folder)


def encode(pictures, fps):
    """RGB pictures as the H.264 packets of a camera, with a key frame each second."""
    codec = av.CodecContext.create("libx264", "w")
    codec.time_base, codec.framerate, codec.gop_size, codec.pix_fmt = Fraction(1, fps), Fraction(fps), fps, "yuv420p"
    codec.options, packets = {"tune": "zerolatency", "preset": "veryfast", "crf": "20"}, []
    for index, picture in enumerate(pictures):
        if not index:
            codec.height, codec.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = index
        packets += map(bytes, codec.encode(frame))
    return packets


class Camera:
    """Plays packets round and round in real time, and comes back to a server that went away."""

    def __init__(self, port, packets, fps):
        self.packets, self._fps, self._url = packets, fps, f"rtsp://{HOST}:{port}/hall"
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)
        self.sent = 0
        self.began_s = time.time()
        """Packet `n` is sent `n / fps` after this."""

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join(10)

    def _run(self):
        while not self._stop.wait(0.1):
            with suppress(av.FFmpegError):
                self._publish(self.packets)

    def _publish(self, packets):
        first = int((time.time() - self.began_s) * self._fps) + 1
        options = {"rtsp_transport": "tcp", "timeout": "2000000"}
        with av.open(self._url, "w", "rtsp", container_options=options) as container:
            stream = container.add_mux_stream("h264", self._fps, width=16, height=16)
            for number in range(first, 2**31):
                if self._stop.wait(self.began_s + number / self._fps - time.time()):
                    return
                packet = av.Packet(packets[number % len(packets)])
                packet.stream, packet.time_base = stream, Fraction(1, self._fps)
                packet.pts = packet.dts = number - first
                container.mux(packet)
                self.sent += 1


class Subscriber:
    """Hears every topic, in a session that the broker keeps. `heard` has the time, topic and payload of each."""

    def __init__(self, port, password=None, ca_file=None, name="listener"):
        self.heard, subscribed = [], threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        if password:
            self._client.username_pw_set("sender", password)
        if ca_file:
            self._client.tls_set(str(ca_file))
        self._client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _, __, got: self.heard.append((time.time(), got.topic, got.payload.decode()))
        self._client.reconnect_delay_set(0.2, 0.2)
        self._client.connect(HOST, port)
        self._client.loop_start()
        assert subscribed.wait(30)

    def payloads(self, topic_part):
        return [payload for _, topic, payload in self.heard if topic_part in topic]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

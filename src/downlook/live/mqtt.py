"""Delivers messages to an MQTT broker: in order, at least once, and whenever the broker is there."""

import ssl
import threading
import time
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from downlook.errors import DownlookError
from downlook.live.addresses import Address
from downlook.live.outbox import MOST_MESSAGES, Outbox
from downlook.records import Warn

_KEEPALIVE_S = 10  # a broker sends the last will after one and a half times this
_RETRY_S = 1.0
_GRACE_S = 3.0  # a broker that has restarted drops messages for subscribers who are not back yet
_POLL_S = 0.02
_FAREWELL_S = 3.0
_MOST_IN_FLIGHT = 20
_MOST_LEVEL_LETTERS = 200


def topic_level(name: str) -> str:
    """A user's text as one level of a topic. What MQTT would take for a separator or wildcard is percent-encoded."""
    letters = name[:_MOST_LEVEL_LETTERS]
    return "".join(c if c.isprintable() and c not in "/+#$%" else quote(c, "", errors="replace") for c in letters)


def tls_context(ca_file: Path | None, option: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise DownlookError(f"{option} {ca_file}", str(cause)) from None


class Publisher:
    """A thread that empties the outbox. Each connection has a new client, so the outbox is the only queue."""

    def __init__(self, broker: Address, ca_file: Path | None, name: str, outbox: Outbox, warn: Warn) -> None:
        self._broker, self._outbox, self._warn = broker, outbox, warn
        self._tls = tls_context(ca_file, "--mqtt-ca") if broker.scheme == "mqtts" else None
        levels = [unquote(level) for level in broker.plain_path.split("/") if level] or ["downlook"]
        self._root = "/".join(map(topic_level, [*levels, name]))
        self._closing, self._tried = threading.Event(), threading.Event()
        self._refusal = self._trouble = ""
        self._camera, self._is_full = "offline", False
        self._thread = threading.Thread(target=self._run, name="downlook-mqtt", daemon=True)

    def __enter__(self) -> "Publisher":
        """A broker that is down may come back. One that turns us away at the start is a mistake in the options."""
        self._thread.start()
        self._tried.wait(_FAREWELL_S)
        if self._refusal:
            raise DownlookError(str(self._broker), self._refusal)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(2 * _FAREWELL_S)

    def send(self, levels: tuple[str, ...], payload: str) -> None:
        was_full, self._is_full = self._is_full, self._outbox.add("/".join(map(topic_level, levels)), payload)
        if self._is_full and not was_full:
            self._warn(f"{MOST_MESSAGES} messages wait for {self._broker}, so the oldest are given up")

    def set_camera(self, state: str) -> None:
        self._camera = state

    def _run(self) -> None:
        while not self._closing.is_set():
            trouble, is_refusal = self._connect_and_deliver()
            if is_refusal and not self._tried.is_set():
                self._refusal = trouble
                self._closing.set()
            elif trouble != self._trouble and not self._closing.is_set():
                self._warn(f"{self._broker}: {trouble}; messages are kept until it is back")
            self._trouble = trouble
            self._tried.set()
            self._closing.wait(_RETRY_S)

    def _connect_and_deliver(self) -> tuple[str, bool]:
        """What ended the connection, and whether the broker was there but would not have it."""
        client, answers = self._new_client(), list[ReasonCode]()
        client.on_connect = lambda client, data, flags, reason, properties: answers.append(reason)
        port = self._broker.port or (8883 if self._tls else 1883)
        try:
            client.connect(self._broker.host.strip("[]"), port, _KEEPALIVE_S)
            while not answers and not self._closing.is_set() and not client.loop(_POLL_S):
                pass
            if not answers:
                return "it does not answer as an MQTT broker", False
            if answers[0].is_failure:
                return f"it refuses the connection: {str(answers[0]).lower()}", answers[0] != "Server unavailable"
            self._tried.set()
            self._deliver(client)
            return "the connection is lost", False
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); see --mqtt-ca", True
        except (OSError, UnicodeError, DownlookError) as error:
            return str(getattr(error, "strerror", None) or error), False
        finally:
            if socket := client.socket():
                socket.close()

    def _new_client(self) -> Client:
        # The same id each time, so that the broker ends a stale connection before its will can follow our "online".
        client = Client(CallbackAPIVersion.VERSION2, self._root, reconnect_on_failure=False)
        client.will_set(f"{self._root}/status", "offline", qos=1, retain=True)
        query = dict(parse_qsl(self._broker.rest.partition("?")[2].replace("+", "%2B")))
        if user := self._broker.user.decode(errors="replace") or query.get("username"):
            client.username_pw_set(user, self._broker.password or query.get("password"))  # type: ignore[arg-type]
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def _deliver(self, client: Client) -> None:
        in_flight, confirmed = dict[int, int](), list[int]()
        client.on_publish = lambda client, data, mid, reason, properties: confirmed.append(mid)
        client.publish(f"{self._root}/status", "online", qos=1, retain=True)
        from_s, self._trouble = time.monotonic() + _GRACE_S * bool(self._trouble), ""
        last, camera, until_s = 0, "", None
        while not client.loop(_POLL_S):
            self._outbox.remove(in_flight.pop(mid) for mid in confirmed if mid in in_flight)
            confirmed.clear()
            if self._closing.is_set():
                from_s, until_s = 0.0, until_s or time.monotonic() + _FAREWELL_S
            if camera != self._camera:
                camera = self._camera
                client.publish(f"{self._root}/camera", camera, qos=1, retain=True)
            if time.monotonic() >= from_s:
                for last, topic, payload in self._outbox.after(last, _MOST_IN_FLIGHT - len(in_flight)):  # noqa: B020
                    in_flight[client.publish(f"{self._root}/{topic}", payload, qos=1).mid] = last
            if until_s and (not in_flight or time.monotonic() > until_s):
                return self._sign_off(client, confirmed)
        return None

    def _sign_off(self, client: Client, confirmed: list[int]) -> None:
        client.publish(f"{self._root}/camera", "offline", qos=1, retain=True)
        mid = client.publish(f"{self._root}/status", "offline", qos=1, retain=True).mid
        until_s = time.monotonic() + 1
        while mid not in confirmed and time.monotonic() < until_s and not client.loop(_POLL_S):
            pass
        if mid in confirmed:  # otherwise the will has to say it
            client.disconnect()

"""The command that watches a live camera."""

import signal
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

import downlook
from downlook.cli.options import app, given, option
from downlook.cli.settings import with_settings
from downlook.cli.terminal import say, say_warning, showing_progress


@app.command()
@with_settings("fps", "start")
def watch(
    url: Annotated[str, typer.Argument(metavar="URL", help="rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH, or rtsps://.")],
    out: Annotated[Path, option("OUT", "Segments go to OUT/<name>/<start time>/.", "-o", "--out")],
    settings: dict[str, Any],
    name: Annotated[str | None, option("TEXT", "The camera's name in folders and topics.", "--name")] = None,
    segment: Annotated[str | None, option("TIME", "How long a segment lasts, such as 90s. Default: 10m.")] = None,
    keep: Annotated[str | None, option("TIME", "Delete segments older than this, such as 30d. Default: never.")] = None,
    duration: Annotated[str | None, option("TIME", "Stop after this long. Default: at Ctrl-C or SIGTERM.")] = None,
    mqtt: Annotated[str | None, option("URL", "Also publish to mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC].")] = None,
    mqtt_ca: Annotated[Path | None, option("FILE", "The certificate to trust for mqtts://.")] = None,
    rtsp_ca: Annotated[Path | None, option("FILE", "The certificate to trust for rtsps://.")] = None,
) -> None:
    """Analyse a live camera, and print events and alerts as JSON lines.

    Logins may also come from DOWNLOOK_RTSP_USERNAME, DOWNLOOK_RTSP_PASSWORD, DOWNLOOK_MQTT_USERNAME and
    DOWNLOOK_MQTT_PASSWORD.
    """
    settings |= given(name=name, segment=segment, keep=keep, duration=duration)
    settings |= given(mqtt=mqtt, mqtt_ca=mqtt_ca, rtsp_ca=rtsp_ca)
    stop = threading.Event()
    with showing_progress() as progress:
        messages = downlook.watch(url, out, stop=stop, progress=progress, warn=say_warning, **settings)
    _stop_on_signals(stop)
    with closing(messages):
        for message in messages:
            say(message.to_json())


def _stop_on_signals(stop: threading.Event) -> None:
    """The first signal lets the frames in hand be finished. A second has its usual effect."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def ask_to_stop(number: int, frame: object) -> None:
        signal.signal(number, usual[signal.Signals(number)])
        threading.Thread(target=stop.set).start()  # this thread may hold the event's lock just now

    for number in usual:
        signal.signal(number, ask_to_stop)

"""Arguments, progress and messages. Each command is a thin shell over a Python call."""

import signal
import sys

from downlook.cli.commands import app
from downlook.cli.terminal import say_error
from downlook.errors import DownlookError


def main() -> None:
    # Leave by an exception, as Ctrl-C does, so that drafts are cleared away.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app(prog_name="downlook")
    except DownlookError as error:
        say_error(error)
        sys.exit(2)

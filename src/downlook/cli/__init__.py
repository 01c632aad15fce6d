"""Arguments, progress and messages. Each command is a thin shell over a Python call."""

import signal
import sys

import typer

from downlook.cli import analysis, commands, learning, live  # noqa: F401 (importing them adds their commands)
from downlook.cli.options import app
from downlook.cli.terminal import say_error
from downlook.errors import DownlookError


def main() -> None:
    # Leave by an exception, as Ctrl-C does, so that drafts are cleared away.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="downlook", standalone_mode=False))
    except DownlookError as error:
        say_error(str(error))
        sys.exit(2)
    except typer.TyperException as error:
        say_error(f"{error.format_message().rstrip('.')}; see --help")
        sys.exit(2)

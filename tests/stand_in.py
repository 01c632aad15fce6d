"""An analysis without networks, for tests of what is done round it.

As a script it is Dask's command line, in a process that uses the stand-in for stills and may reach only loopback.
"""

import os
import sys
import time
from pathlib import Path

from downlook import Analyzer, Event
from downlook.results.camera_file import camera_json
from downlook.results.result import write_run
from downlook.results.tables import open_table
from downlook.synthetic.scenes import ceiling_fisheye


def fill(analyzer, folder, source):
    """One event of the first action, whose score is the picture's brightness."""
    (folder / "camera.json").write_text(camera_json(ceiling_fisheye(64)))
    (folder / "report.html").write_text(f"<title>{source.samples(1)[0].max()}</title>")
    with open_table(folder, Event) as table:
        table.write([Event(1, analyzer.actions[0], 0.0, 2.0, int(source.samples(1)[0].max()) / 100)])
    facts = {"input": {"path": source.path.resolve(), "duration_s": 2.0}, "people": 1, "warnings": []}
    write_run(folder, facts | {"start": analyzer.settings.start})


def _on_worker(analyzer, folder, source, real_fill=Analyzer.fill):
    """Files beside the input tell that it has begun, hold it back, or make it fatal."""
    with Path(f"{source.path}.begun").open("a") as log:
        print(os.getpid(), id(analyzer.networks), file=log)
    while Path(f"{source.path}.hold").exists():
        time.sleep(0.02)
    if Path(f"{source.path}.fatal").exists():
        os._exit(1)
    (real_fill if source.fps else fill)(analyzer, folder, source)


def _stay_on_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and arguments[1][0] != "127.0.0.1":
        print(f"stopped before {event} to {arguments[1]}", file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    sys.addaudithook(_stay_on_loopback)
    Analyzer.fill = _on_worker
    from dask.__main__ import main

    main()

"""Runs a command in the project's locked environment, and first sets that up if need be. Needs only Python.

python3 run.py downlook demo
python3 run.py pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"
SCRIPTS = TOOLS / ("Scripts" if os.name == "nt" else "bin")


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if not any(SCRIPTS.glob("uvx*")):
        venv.create(TOOLS, clear=True, with_pip=True)
        subprocess.run([SCRIPTS / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    try:
        return subprocess.run([SCRIPTS / "uv", "run", "--project", ROOT, "--frozen", "--", *sys.argv[1:]]).returncode
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())

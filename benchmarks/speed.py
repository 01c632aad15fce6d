"""Whole-process time on the six 360Action clips with a warm cache, beside the glue baseline in the same run."""

import sys

from common import DOWNLOOK, arguments, run

if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    data = args.shared / "data/360action"
    clips, actions = sorted(data.glob("*.mp4")), ("--actions", (data / "actions.txt").read_text().strip())
    run(*DOWNLOOK, "prepare")
    ours = run(*DOWNLOOK, "analyze", *clips, "-o", args.work / "speed", *actions)
    glue = run(sys.executable, args.shared / "tools/glue_baseline.py", *clips, "-o", args.work / "glue", *actions)
    print(f"downlook {ours.seconds:.0f} s, baseline {glue.seconds:.0f} s: {glue.seconds / ours.seconds:.2f}x its speed")

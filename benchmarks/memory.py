"""Peak memory and time for one minute and for ten minutes of a 360Action clip on a loop. Needs ffmpeg."""

from common import DOWNLOOK, arguments, run

if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    run(*DOWNLOOK, "prepare")
    for minutes in (1, 10):
        clip, video = args.shared / "data/360action/Scene6B_59.mp4", args.work / f"{minutes}-min.mp4"
        run("ffmpeg", "-y", "-stream_loop", -1, "-i", clip, "-t", 60 * minutes, "-an", "-c", "copy", video)
        cost = run(*DOWNLOOK, "analyze", video, "-o", args.work / "memory")
        report_mb = (args.work / "memory" / video.stem / "report.html").stat().st_size / 1e6
        print(f"{minutes} min: {cost.peak_mb:.0f} MB, {cost.seconds:.0f} s, report {report_mb:.1f} MB", flush=True)

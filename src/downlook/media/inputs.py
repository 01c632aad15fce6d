"""Works out what the paths that a user gave stand for."""

import os
import re
from pathlib import Path

from downlook.errors import DownlookError
from downlook.media.pictures import FrameFolder, Still
from downlook.media.source import Source
from downlook.media.video import Video

# fmt: off
PICTURE_SUFFIXES = {".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm",
    ".wmv", ".y4m",
}
# fmt: on


def expand(path: Path, fps: float | None) -> list[Path]:
    """The separate inputs in `path`. With `fps`, a folder stands for the video that its pictures make."""
    if not path.is_dir():
        return [path]
    pictures, videos = files_in(path, PICTURE_SUFFIXES), files_in(path, VIDEO_SUFFIXES)
    if not pictures and not videos:
        raise DownlookError(path, "this folder holds no videos or pictures")
    return videos + ([path] if pictures and fps else pictures)


def open_source(path: Path, fps: float | None = None) -> Source:
    if path.is_dir():
        if fps and (pictures := files_in(path, PICTURE_SUFFIXES)):
            return FrameFolder(path, pictures, fps)
        raise DownlookError(path, "a folder is one input only if it holds pictures and --fps is given")
    if not path.is_file():
        raise DownlookError(path, "not a regular file" if path.exists() else "no such file or folder")
    if not path.stat().st_size:
        raise DownlookError(path, "the file is empty")
    return Still(path) if path.suffix.lower() in PICTURE_SUFFIXES else Video(path)


def subfolders(folder: Path) -> list[Path]:
    return sorted(folder / e.name for e in entries_of(folder) if e.is_dir())


def entries_of(folder: Path) -> list[os.DirEntry[str]]:
    """Without litter: hidden files, such as the `._name.jpg` of macOS, and the folder that it adds to an archive."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.name[0] != "." and entry.name != "__MACOSX"]
    except OSError as error:
        raise DownlookError(folder, f"cannot be read: {error.strerror}") from error


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """In counting order, 2 before 10."""
    files = [
        folder / e.name
        for e in entries_of(folder)
        if f".{e.name.rpartition('.')[2].lower()}" in suffixes and not e.is_dir()
    ]

    def counting_order(file: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"([0-9]+)", file.stem.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name

    return sorted(files, key=counting_order)

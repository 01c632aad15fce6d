"""When a recording began, by the wall clock."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import av
from PIL import ExifTags
from PIL import Image as Pillow

from downlook.media.inputs import PICTURE_SUFFIXES, files_in

# Apple's tag keeps the local offset. FFmpeg gives `creation_time` in UTC for MP4 and Matroska, and as it is for AVI.
_VIDEO_TAGS = ("com.apple.quicktime.creationdate", "creation_time")
_UNSET_UNTIL = datetime(2000, 1, 3, tzinfo=UTC)  # a clock that was never set starts at 1904, 1970 or 2000


def recorded_start(path: Path) -> datetime | None:
    """From the metadata of a video, a still or a folder's first picture. A file's own date says nothing of it."""
    with suppress(OSError, ValueError, SyntaxError, av.FFmpegError):
        first = files_in(path, PICTURE_SUFFIXES)[0] if path.is_dir() else path
        start = _taken_at(first) if first.suffix.lower() in PICTURE_SUFFIXES else _created_at(first)
        if start.replace(tzinfo=UTC) > _UNSET_UNTIL:
            return start
    return None


def in_timezone(moment: datetime, timezone: tzinfo | None) -> datetime:
    """A time without an offset is taken to be in `timezone`. Without that it keeps none: nothing is guessed."""
    if timezone is None:
        return moment
    return moment.astimezone(timezone) if moment.tzinfo else moment.replace(tzinfo=timezone)


def _created_at(video: Path) -> datetime:
    with av.open(str(video.absolute()), metadata_errors="replace", options={"protocol_whitelist": "file"}) as container:
        tags = {name.lower(): value for name, value in container.metadata.items()}
    return datetime.fromisoformat(next((tags[name] for name in _VIDEO_TAGS if name in tags), ""))


def _taken_at(picture: Path) -> datetime:
    with Pillow.open(picture) as stored:
        tags = stored.getexif().get_ifd(ExifTags.IFD.Exif)
    taken, offset = (
        str(tags.get(tag, "")).strip("\0 :")
        for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
    )
    return datetime.fromisoformat(taken.replace(":", "-", 2) + offset)

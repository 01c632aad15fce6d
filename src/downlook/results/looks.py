"""`looks.npz`, which `find` searches, and `attributes.csv`, which people read."""

import csv
import io
import math
import mmap
import struct
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from downlook.errors import DownlookError
from downlook.media.writing import encode_webp
from downlook.people.appearance import in_words
from downlook.records import ATTRIBUTES, Appearance, Array, Image

LOOKS_FILE = "looks.npz"
ATTRIBUTES_FILE = "attributes.csv"
FORMAT_VERSION = 1
_MOST_VARIATIONS = 200


@dataclass(frozen=True)
class Look:
    """What is kept of an `Appearance`."""

    visit: tuple[int, int, float, float, float, bool]
    """Person, identity, start, end, the portrait's height in the source, and whether it has colour."""
    portrait_webp: bytes
    descriptor: Array
    chances: Array | None
    meaning: Array | None


class LookKeeper:
    def __init__(self) -> None:
        self.looks: dict[int, Look] = {}
        self._variations: list[Array] = []

    def add(self, seen: Appearance) -> None:
        visit = seen.person, seen.identity, seen.start_s, seen.end_s, seen.height_px, seen.has_colour
        mean = seen.descriptors.mean(0)
        self.looks[seen.person] = Look(
            visit, encode_webp(seen.portrait, 80), mean.astype(np.float16), seen.chances, seen.meaning
        )
        if len(seen.descriptors) > 1 and len(self._variations) < _MOST_VARIATIONS:
            self._variations += list(seen.descriptors - mean)

    def write(self, folder: Path, with_attributes: bool) -> None:
        looks = [self.looks[person] for person in sorted(self.looks)]
        np.savez(
            folder / LOOKS_FILE,
            format_version=FORMAT_VERSION,
            visits=np.array([look.visit for look in looks], float).reshape(-1, 6),
            descriptors=np.array([look.descriptor for look in looks], np.float16),
            variations=np.array(self._variations, np.float16),
            chances=np.array([look.chances for look in looks if look.chances is not None], np.float32),
            meanings=np.array([look.meaning for look in looks if look.meaning is not None], np.float16),
            portraits=np.frombuffer(b"".join(look.portrait_webp for look in looks), np.uint8),
            portrait_ends=np.cumsum([len(look.portrait_webp) for look in looks], dtype=int),
        )
        if with_attributes:
            rows = [{"person": look.visit[0], **in_words(look.chances)} for look in looks if look.chances is not None]
            # Only a model that the user trained gives gender.
            columns = [name for name in ATTRIBUTES if name != "gender" or any(row[name] != "unknown" for row in rows)]
            with (folder / ATTRIBUTES_FILE).open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, ["person", *columns], extrasaction="ignore", lineterminator="\n")
                writer.writeheader()
                writer.writerows(rows)


def read_looks(folder: Path, *names: str) -> Mapping[str, Array]:
    """The arrays are mapped from the file, which stays open while any of them lives. Copy what you keep."""
    try:
        with (folder / LOOKS_FILE).open("rb") as file, zipfile.ZipFile(file) as archive:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if _array_in(archive, "format_version", mapped) > FORMAT_VERSION:
                raise DownlookError(folder, f"its {LOOKS_FILE} needs a newer downlook")
            return {name: _array_in(archive, name, mapped) for name in names}
    except (OSError, ValueError, KeyError, EOFError, struct.error, zipfile.BadZipFile) as error:
        raise DownlookError(folder / LOOKS_FILE, f"cannot be read ({error})") from error


def _array_in(archive: zipfile.ZipFile, name: str, mapped: mmap.mmap) -> Array:
    """NumPy cannot map an array in an archive, and copying 100,000 descriptors takes it most of a second."""
    entry = archive.getinfo(f"{name}.npy")
    if entry.compress_type != zipfile.ZIP_STORED:
        return np.load(archive.open(entry))
    mapped.seek(entry.header_offset + 30 + sum(struct.unpack_from("<HH", mapped, entry.header_offset + 26)))
    np.lib.format.read_magic(mapped)
    shape, is_by_column, dtype = np.lib.format.read_array_header_1_0(mapped)
    return np.frombuffer(mapped, dtype, math.prod(shape), mapped.tell()).reshape(
        shape, order="F" if is_by_column else "C"
    )


def as_float32(stored: Array) -> Array:
    """OpenCV widens 16-bit floats seven times as fast as NumPy."""
    return cv2.multiply(stored, 1, dtype=cv2.CV_32F) if stored.size else stored.astype(np.float32)


def products(stored: Array, directions: Array) -> Array:
    """`stored @ directions`, in pieces that stay in the processor's cache."""
    directions = directions.astype(np.float32)
    return np.concatenate([as_float32(stored[at : at + 64]) @ directions for at in range(0, len(stored), 64)])


def read_portraits(folder: Path, rows: list[int]) -> list[Image]:
    stored = read_looks(folder, "portraits", "portrait_ends")
    starts = np.append(0, stored["portrait_ends"])
    files = (io.BytesIO(stored["portraits"][starts[row] : starts[row + 1]].tobytes()) for row in rows)
    try:
        return [np.asarray(Pillow.open(file).convert("RGB")) for file in files]
    except OSError as error:
        raise DownlookError(folder / LOOKS_FILE, "holds a portrait that is damaged") from error


def read_attributes(folder: Path) -> dict[int, dict[str, str]]:
    if not (folder / ATTRIBUTES_FILE).exists():
        return {}
    with (folder / ATTRIBUTES_FILE).open(newline="", encoding="utf-8-sig") as file:
        return {int(row.pop("person")): row for row in csv.DictReader(file)}

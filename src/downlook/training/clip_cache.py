"""What has been worked out from a clip, kept under the clip's content and the settings that went into it."""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from downlook.errors import SetupError
from downlook.records import Array
from downlook.runtime.cache import cache_root

Arrays = Mapping[str, Array]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def version_of(path: Path) -> tuple[int, int]:
    """Changes when the file does, and costs no reading."""
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def content_of(path: str | os.PathLike[str]) -> str:
    """A digest of a file, or of a folder's files. What is neither, such as a hub id, stands for itself."""
    path = Path(path)
    if path.is_dir():
        return digest([(file.name, content_of(file)) for file in sorted(path.iterdir()) if file.is_file()])
    if not path.is_file():
        return str(path)
    facts = path.stat()
    return _file_digest(path.resolve(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entry(kind: str, *key: object) -> Path:
    """Put a version into `kind` or `key`, and raise it whenever the same key would give other arrays."""
    return cache_root() / "clips" / f"{kind}-{digest(*key)}.npz"


def cached(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """A damaged entry is computed again."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = compute()
    draft = path.with_suffix(f".{uuid.uuid4().hex}.npz")
    with writing_cache(path):
        np.savez(draft, allow_pickle=False, **arrays)
        draft.replace(path)
    return arrays


@contextmanager
def writing_cache(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # it tells of the footage
        yield
    except OSError as error:
        raise SetupError(cache_root(), f"{error.strerror}; set DOWNLOOK_CACHE to another folder") from error

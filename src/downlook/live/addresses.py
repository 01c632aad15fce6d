"""URLs of cameras and brokers, with their secrets kept apart from what may be shown."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import quote, unquote_to_bytes

from downlook.errors import DownlookError

_PLACE = re.compile(r"(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?P<rest>[/?].*)?", re.DOTALL)
_FIRST_VALUE = re.compile(r"\?\w+=|(user|pass|pwd|token|key|auth|secret)\w*=", re.IGNORECASE)
# Makers put passwords under any key, in the path too. These keys only choose among a recorder's pictures.
_HARMLESS_PAIR = re.compile(r"[?&_/;]((?:channel|camera|subtype|stream)=[0-9]{1,3})(?=$|[&_;.])", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Address:
    """As text it is the URL without its login, and without any value that could be a password."""

    scheme: str
    host: str
    port: int | None
    rest: str
    """The path and the query."""
    user: bytes = b""
    password: bytes = b""

    @property
    def place(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def plain_path(self) -> str:
        """Up to the first part that holds a value."""
        return re.split(r"[?#;]|/[^/?;]*=", self.rest, maxsplit=1)[0]

    def __repr__(self) -> str:
        choices = "&".join(_HARMLESS_PAIR.findall(self.rest))
        return f"{self.scheme}://{self.place}{self.plain_path}{'?' * bool(choices)}{choices}"

    def with_secrets(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user or self.password else ""
        rest = quote(os.fsencode(self.rest), safe="/?&=%:;@!$'()*+,[]")
        return f"{self.scheme}://{login}{self.place}{rest}"


def parse_address(url: str, option: str, schemes: Sequence[str]) -> Address:
    """Takes passwords as people paste them, with `@`, `/`, `?` or `#` unescaped, which `urlsplit` cannot.

    A login that the URL lacks comes from `DOWNLOOK_<the first scheme>_USERNAME` and `_PASSWORD`.
    """
    scheme, _, after = url.strip().partition("://")
    if scheme.lower() not in schemes:
        raise DownlookError(option, f"has to start with {' or '.join(f'{each}://' for each in schemes)}")
    for start in (0, *(at.end() for at in re.finditer("@", after))):
        place = _PLACE.fullmatch(after, start)
        if place and not _may_be_in_login(place) and int(place["port"] or 0) < 2**16:
            user, _, password = map(unquote_to_bytes, os.fsencode(after[: max(start - 1, 0)]).partition(b":"))
            user = user or os.fsencode(os.environ.get(f"DOWNLOOK_{schemes[0].upper()}_USERNAME", ""))
            password = password or os.fsencode(os.environ.get(f"DOWNLOOK_{schemes[0].upper()}_PASSWORD", ""))
            port = int(place["port"]) if place["port"] else None
            return Address(scheme.lower(), place["host"], port, place["rest"] or "", user, password)
    raise DownlookError(option, f"is not of the form {schemes[0]}://[USER:PASSWORD@]HOST[:PORT][/PATH]")


def _may_be_in_login(place: re.Match[str]) -> bool:
    """An `@` further on ends a password, unless it lies in a value or no colon has begun one."""
    before, at, _ = (place["rest"] or "").partition("@")
    has_colon = ":" in place.string[: place.start("rest")]
    return bool(at) and has_colon and not _FIRST_VALUE.search(before)


def without_secrets(text: str, arguments: Iterable[str]) -> str:
    """For a message that may quote a command's arguments, as they were typed or as paths."""
    for argument in arguments:
        if url := re.search(r"(rtsps?|mqtts?|rtmps?|https?):/.+", argument, re.IGNORECASE | re.DOTALL):
            for quoted in (url[0], repr(url[0])[1:-1], str(PurePath(url[0]))):
                text = text.replace(quoted, f"{url[1]}://...")
    return text

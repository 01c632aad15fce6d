"""The code in UAV-Human's file names, such as `P070S01G10B00H10UC102000LC092000A031R0_09131758`."""

import re
from dataclasses import dataclass
from pathlib import Path

from downlook.errors import DownlookError
from downlook.records import ATTRIBUTES

# Of each pair of fields the first half is the main person's, and only that is kept.
SAMPLE = re.compile(
    r"P(?P<person>\d{3})S(?P<setup>\d\d)G(?P<gender>\d)\dB(?P<backpack>\d)\dH(?P<hat>\d)\d"
    r"UC(?P<upper_colour>\d\d)(?P<upper_style>\d)\d{3}LC(?P<lower_colour>\d\d)(?P<lower_style>\d)\d{3}"
    r"A(?P<action>\d{3})R\d_\d{8}",
    re.IGNORECASE,
)
_CODE = re.compile(SAMPLE.pattern + r"(?:_(?P<frame>\d+))?(?:_bbx)?", re.IGNORECASE)
_TRAINING_SPANS = {
    "csv1": "0 2 5-8 10-21 25-30 32-40 42-53 55-57 59 61-65 67-71 73 76-90 98 100 102 103 105 106 110-112 114-118",
    "csv2": "0 3-6 8 10-12 14 16 18-22 24 26 29-32 35-40 43-47 49 52 54 56 57 59-64 66 67 69-75 77-81 83 84 86-89 "
    "91-97 99-104 106-115 117 118",
}
TRAINING_SUBJECTS = {
    protocol: frozenset(
        subject
        for span in spans.split()
        for subject in range(int(span.partition("-")[0]), int(span.rpartition("-")[2]) + 1)
    )
    for protocol, spans in _TRAINING_SPANS.items()
}
_CAN_BE_NONE = ("backpack", "hat")


@dataclass(frozen=True)
class Code:
    person: int
    setup: int
    """A change of clothes, hat or backpack."""
    action: int
    frame: int
    attributes: dict[str, str]
    """Without those that the name leaves open."""


def has_code(path: Path) -> bool:
    return _CODE.fullmatch(path.stem) is not None


def parse_code(path: Path) -> Code:
    if not (match := _CODE.fullmatch(path.stem)):
        raise DownlookError(
            path, "its name is not a UAV-Human code such as P070S01G10B00H10UC102000LC092000A031R0_09131758"
        )
    attributes = {}
    for name, values in ATTRIBUTES.items():
        number = int(match[name])
        if name in _CAN_BE_NONE and number in (0, 5):
            attributes[name] = "none"
        elif number > len(values):
            raise DownlookError(path, f"its name gives {name} the number {number}, which stands for nothing")
        elif number:
            attributes[name] = values[number - 1]
    return Code(int(match["person"]), int(match["setup"]), int(match["action"]), int(match["frame"] or 0), attributes)

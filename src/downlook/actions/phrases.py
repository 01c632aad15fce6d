"""The list of actions to look for."""

from collections.abc import Iterable

from downlook.errors import DownlookError

PAPER_ACTIONS = (
    "walking",
    "running",
    "waving hand",
    "picking up something",
    "dropping something",
    "taking off a jacket",
    "putting on a jacket",
    "talking on the phone",
    "looking at a phone",
    "eating",
    "going up stairs",
    "going down stairs",
    "drinking",
    "tapping out at a station gate",
    "tapping in at a station gate",
    "shaking hands",
    "taking something from someone",
    "giving something to someone",
    "pushing someone",
)
"""The 19 of 360Action, in the order of its Table 2."""
DEFAULT_ACTIONS = (*PAPER_ACTIONS, "standing still", "sitting", "falling", "lying on the floor", "fighting")
MOST_ACTIONS = 500
LONGEST_ACTION = 200


def parse_actions(actions: str | Iterable[str]) -> tuple[str, ...]:
    """One string is split at commas, semicolons and line ends. Blanks and repeats are dropped."""
    if isinstance(actions, str):
        actions = [part for line in actions.replace(";", ",").splitlines() for part in line.split(",")]
    unique: dict[str, str] = {}
    for action in actions:
        tidy = " ".join(action.encode(errors="replace").decode().split())
        unique.setdefault(tidy.casefold(), tidy)
    unique.pop("", None)
    if not 1 <= len(unique) <= MOST_ACTIONS:
        raise DownlookError("--actions", f"names {len(unique)} actions; give from 1 to {MOST_ACTIONS}")
    if len(longest := max(unique.values(), key=len)) > LONGEST_ACTION:
        raise DownlookError("--actions", f"{longest[:30]!r}… is longer than {LONGEST_ACTION} characters")
    return tuple(unique.values())

"""The error that users see."""

import os


class DownlookError(Exception):
    """Something that the user can put right. The message is one line: what it concerns, and the cause."""

    def __init__(self, subject: str | os.PathLike[str], cause: str) -> None:
        super().__init__(os.fspath(subject), cause)

    def __str__(self) -> str:
        subject, cause = self.args
        return " ".join(f"{subject}: {cause}".splitlines())


class SetupError(DownlookError):
    """A fault of the machine or the models rather than of one input, so a batch stops at it."""

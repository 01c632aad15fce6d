"""A task reads its kind of data and judges predictions, whichever method made them."""

from typing import Any

from downlook.training.tasks.actions import Actions
from downlook.training.tasks.task import Task

TASKS: dict[str, Task[Any]] = {"actions": Actions()}

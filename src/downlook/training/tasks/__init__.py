"""A task reads its kind of data and judges predictions, whichever method made them."""

from typing import Any

from downlook.training.tasks.actions import Actions
from downlook.training.tasks.attributes import Attributes
from downlook.training.tasks.pose import Pose
from downlook.training.tasks.reid import Reid
from downlook.training.tasks.task import Task

TASKS: dict[str, Task[Any]] = {"pose": Pose(), "reid": Reid(), "attributes": Attributes(), "actions": Actions()}

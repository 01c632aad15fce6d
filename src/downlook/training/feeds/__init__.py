"""A feed turns a task's items into the examples that a family of methods takes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from downlook.records import Labels
from downlook.training.examples import Examples
from downlook.training.feeds.panorama import panorama_examples
from downlook.training.feeds.pictures import attribute_examples, likeness_examples, person_examples
from downlook.training.feeds.poses import person_pose_examples, picture_pose_examples
from downlook.training.feeds.skeletons import skeleton_examples
from downlook.training.feeds.tubes import tube_examples
from downlook.training.feeds.video import guided_examples, video_examples
from downlook.training.job import Job

Feed = Callable[[Sequence[Any], Any, Labels, Path | None, Job], Examples]
"""Takes the items, the method's settings, the classes, and the model's folder if it has been trained already."""

FEEDS: dict[str, Feed] = {
    "tubes": tube_examples,
    "panorama": panorama_examples,
    "video": video_examples,
    "guided-video": guided_examples,
    "skeletons": skeleton_examples,
    "person-poses": person_pose_examples,
    "poses": picture_pose_examples,
    "likeness": likeness_examples,
    "people": person_examples,
    "attributes": attribute_examples,
}

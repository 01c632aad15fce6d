"""Labelled data to a model folder."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from downlook.errors import DownlookError
from downlook.media.writing import write_picture
from downlook.methods.method import Learner, Method, MethodSettings, tidy_keys
from downlook.methods.model_folder import Model, save_model
from downlook.methods.table import find_method
from downlook.pipeline.settings import Settings
from downlook.records import Labels, Progress, Warn, no_progress, no_warning
from downlook.training.charts import write_curves, write_evaluation
from downlook.training.clip_cache import digest
from downlook.training.examples import Examples, load_batches
from downlook.training.feeds import FEEDS
from downlook.training.job import Job
from downlook.training.loop import Validation, fit, predict
from downlook.training.model_place import check_place, draft_model, working_on, workspace_of
from downlook.training.tasks import TASKS
from downlook.training.tasks.actions import suited_method
from downlook.training.teachers import teacher_network
from downlook.training.verdict import Evaluation

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_ILLUSTRATED = 4


def train(
    data: Data,
    out: str | os.PathLike[str],
    *,
    method: str | None = None,
    settings: Mapping[str, object] | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    tell: Warn = no_warning,
    warn: Warn = no_warning,
    **footage: Any,
) -> Model:
    """Train `method`, or the one that suits `data`, and save the model in `out`.

    `settings` are the method's. `footage` are those of `analyze` that say how videos are read, such as `lens` or
    `camera`, and `device`. `tell` hears what was chosen. A run that was stopped goes on when it is repeated.

        model = downlook.train("labels.csv", "hall-model", settings={"epochs": 100})
    """
    paths, folder, given = as_paths(data), Path(out), tidy_keys(settings or {})
    chosen = find_method(method or default_method(paths[0], given))
    asked = chosen.choose(given)  # a mistake in them is reported before any work
    job = Job(Settings(**footage), progress, tell, warn)
    if job.accelerator.is_main_process:
        check_place(folder, overwrite)
    items = TASKS[chosen.task].read(paths, "train", asked, job)
    with working_on(folder) if job.accelerator.is_main_process else nullcontext():
        model = _train(chosen, given, items, folder, overwrite, job)
    job.accelerator.wait_for_everyone()
    return model


def as_paths(data: Data) -> list[Path]:
    paths = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(path) for path in data]
    if not paths:
        raise DownlookError("DATA", "none is given")
    for path in paths:
        if not os.path.exists(path):
            raise DownlookError(path, "no such file or folder")
    return paths


def default_method(data: Path, given: Mapping[str, object]) -> str:
    """What has no table of clips and no published layout is taken for a folder of clips for each class."""
    if name := TASKS["actions"].default_method(data, given):
        return name
    suited = {task_name: name for task_name, task in TASKS.items() if (name := task.default_method(data, given))}
    if len(suited) > 1:
        raise DownlookError(data, f"holds data for {' and '.join(suited)}; name the folder of one, or give --method")
    return next(iter(suited.values()), None) or suited_method(data, given)


def _train(
    method: Method, given: Mapping[str, object], items: list[Any], out: Path, overwrite: bool, job: Job
) -> Model:
    task = TASKS[method.task]
    settings, labels = method.choose({**given, **task.choices_in(items)}, job.has_gpu, len(items)), task.labels(items)
    held = task.hold_out(items, settings.validation, settings.seed)
    kept = sorted(set(range(len(items))) - set(held))
    machine = f"{job.accelerator.num_processes} × " * (job.accelerator.num_processes > 1)
    machine += torch.cuda.get_device_name() if job.has_gpu else f"{job.cores} CPU cores"
    job.tell(f"Training {method.name} on {machine}: {len(kept)} {task.noun}, and {len(held)} for validation")
    job.tell("Settings: " + " ".join(f"{key}={value}" for key, value in settings.__repr_args__() if value != ""))
    if labels.background:
        job.tell(f"The class {labels.background} is taken to mean that none of the others happens")
    if settings.validation and not held:
        job.warn(f"too few {task.noun} to set any aside for validation, so the last epoch is kept")

    examples = FEEDS[method.feed](items, settings, labels, None, job)
    settings = settings.model_copy(update=examples.found)
    run = digest(method.name, settings.model_dump(), items, examples.content)
    checkpoint = workspace_of(out) / f"{run}.pt"

    teacher = None
    if wanted := settings.teacher():
        lessons = task.for_teacher([items[index] for index in kept], job)
        place = checkpoint.with_stem(f"{run}-teacher")
        teacher = teacher_network(wanted, partial(_learn_teacher, lessons, labels, place, job))

    def new_learner() -> Learner[Any]:
        learner = _seeded(method, settings, labels)
        learner.teacher = teacher
        return learner

    def judge(learner: Learner[Any], among: list[int]) -> Evaluation:
        return task.judge([items[index] for index in among], predict(learner, examples, among, job), labels, None)

    learner = new_learner()
    validation = Validation(lambda now: judge(now, held).figures, 0.25 / math.sqrt(len(held))) if held else None
    history = fit(learner, examples, examples.of(kept), settings.epochs, validation, checkpoint, job)
    evaluation = judge(learner, held or kept)
    if held and settings.refit:
        learner, everything = new_learner(), examples.of(range(len(items)))
        fit(learner, examples, everything, history.picked_epoch, None, checkpoint.with_stem(f"{run}-refit"), job)

    facts = {"items": len(items), "validation_items": len(held), "picked_epoch": history.picked_epoch}
    training = facts | {"validation": evaluation.figures if held else {}}
    model = Model(
        out, method, settings, labels, evaluation.thresholds if held else {}, examples.preprocessing, training
    )
    if job.accelerator.is_main_process:
        with draft_model(out, overwrite, run) as draft:
            examples.save_extras(draft)
            save_model(model, learner, draft)
            write_curves(draft, history.curves, history.picked_epoch)
            write_evaluation(draft, evaluation)
            _illustrate(draft, learner, examples, job)
    return model


def _learn_teacher(
    items: list[Any], labels: Labels, checkpoint: Path, job: Job, method: Method, settings: MethodSettings
) -> Learner[Any]:
    job.tell(f"First training its teacher, {method.name}, on {len(items)} {TASKS[method.task].noun}")
    examples, learner = FEEDS[method.feed](items, settings, labels, None, job), _seeded(method, settings, labels)
    fit(learner, examples, examples.of(range(len(items))), settings.epochs, None, checkpoint, job)
    return learner


def _seeded(method: Method, settings: MethodSettings, labels: Labels) -> Learner[Any]:
    torch.manual_seed(settings.seed)
    return method.learner(settings, labels)


def _illustrate(folder: Path, learner: Learner[Any], examples: Examples, job: Job) -> None:
    rows = np.unique(np.linspace(0, len(examples.owners) - 1, _ILLUSTRATED).astype(int))
    with torch.no_grad():
        for batch in load_batches(examples, [rows], None, job.accelerator.device):
            for name, picture in learner.eval().illustrations(batch).items():
                write_picture(folder / name, picture)

"""A model and test data to figures."""

import os
from pathlib import Path
from typing import Any

from downlook.errors import DownlookError
from downlook.methods.model_folder import load_model
from downlook.methods.table import find_method
from downlook.pipeline.settings import Settings
from downlook.records import Progress, Warn, no_progress, no_warning
from downlook.results.folders import writing_to
from downlook.training.charts import write_evaluation
from downlook.training.feeds import FEEDS
from downlook.training.job import Job
from downlook.training.loop import predict
from downlook.training.tasks import TASKS
from downlook.training.train import Data, as_paths, default_method
from downlook.training.verdict import Evaluation

BUILTIN = "builtin"


def evaluate(
    model: str | os.PathLike[str],
    data: Data,
    out: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = no_progress,
    warn: Warn = no_warning,
    **footage: Any,
) -> Evaluation:
    """Judge a model from `train`, or `"builtin"`, on the test part of `data`.

    With `out`, the per-class table and the picture of confusions are written into that folder.
    """
    trained = None if model == BUILTIN else load_model(model)
    paths, job = as_paths(data), Job(Settings(**footage), progress, no_warning, warn)
    task = TASKS[(trained.method if trained else find_method(default_method(paths[0], {}))).task]
    items = task.read(paths, "test", trained.settings if trained else find_method("tubes").choose({}), job)
    if trained is None:
        labels, predictions = task.builtin(items, paths, job)
    else:
        labels, learner = trained.labels, trained.load_learner(str(job.accelerator.device))
        task.check_known(items, labels, job.warn)
        examples = FEEDS[trained.method.feed](items, trained.settings, labels, trained.folder, job)
        predictions = predict(learner, examples, range(len(items)), job, "Evaluating")
    evaluation = task.judge(items, predictions, labels, trained.thresholds if trained else {})
    if out is not None and job.accelerator.is_main_process:
        try:
            with writing_to(Path(out)):
                Path(out).mkdir(parents=True, exist_ok=True)
                write_evaluation(Path(out), evaluation)
        except DownlookError as error:  # the figures are worth having all the same
            job.warn(str(error))
    return evaluation

"""The frozen network that a method learns from: a finished model's, or one that is trained first."""

from collections.abc import Callable
from typing import Any

from torch import nn

from downlook.errors import DownlookError
from downlook.methods.method import Learner, Method, MethodSettings, Teacher
from downlook.methods.model_folder import load_model
from downlook.methods.table import METHODS


def teacher_network(teacher: Teacher, learn: Callable[[Method, MethodSettings], Learner[Any]]) -> nn.Module:
    if not teacher.folder:
        return learn(METHODS[teacher.method], teacher.settings).network.requires_grad_(False)
    model = load_model(teacher.folder)
    if model.method.name != teacher.method:
        raise DownlookError(teacher.folder, f"is a model of {model.method.name}, where {teacher.method} is needed")
    for name in teacher.must_match:
        if (own := getattr(model.settings, name)) != getattr(teacher.settings, name):
            raise DownlookError(teacher.folder, f"its {name} differs; give --set {name}={own}")
    return model.load_learner().network

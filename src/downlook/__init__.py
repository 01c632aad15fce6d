"""Who did what, where and when in video shot from above.

import downlook

for event in downlook.analyze("hall.mp4").events:
    print(event.person, event.action, event.start_s, event.end_s)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from downlook.batch import analyze_all as analyze_all
    from downlook.camera_tools import calibrate as calibrate
    from downlook.camera_tools import unwrap as unwrap
    from downlook.errors import DownlookError as DownlookError
    from downlook.geometry.camera import Camera as Camera
    from downlook.getting_started import demo as demo
    from downlook.getting_started import prepare as prepare
    from downlook.live.messages import AlertMessage as AlertMessage
    from downlook.live.messages import EventMessage as EventMessage
    from downlook.live.messages import GapMessage as GapMessage
    from downlook.live.messages import Message as Message
    from downlook.live.messages import StreamMessage as StreamMessage
    from downlook.live.watch import watch as watch
    from downlook.methods.model_folder import Model as Model
    from downlook.methods.model_folder import load_model as load_model
    from downlook.methods.table import list_methods as list_methods
    from downlook.pipeline.analyzer import Analyzer as Analyzer
    from downlook.pipeline.analyzer import analyze as analyze
    from downlook.pipeline.settings import Settings as Settings
    from downlook.records import Alert as Alert
    from downlook.records import Crossing as Crossing
    from downlook.records import Event as Event
    from downlook.records import Occupancy as Occupancy
    from downlook.records import Pose as Pose
    from downlook.records import Position as Position
    from downlook.records import Score as Score
    from downlook.records import ZoneVisit as ZoneVisit
    from downlook.results.exports.export import export as export
    from downlook.results.result import Result as Result
    from downlook.results.result import load_result as load_result
    from downlook.search.find import Match as Match
    from downlook.search.find import find as find
    from downlook.training.evaluate import evaluate as evaluate
    from downlook.training.train import train as train
    from downlook.training.verdict import Evaluation as Evaluation

# Imported on first use, so that `downlook --help` need not wait for OpenCV and OpenVINO.
_HOMES = {
    "Alert": "records",
    "AlertMessage": "live.messages",
    "Analyzer": "pipeline.analyzer",
    "Camera": "geometry.camera",
    "Crossing": "records",
    "DownlookError": "errors",
    "Evaluation": "training.verdict",
    "Event": "records",
    "EventMessage": "live.messages",
    "GapMessage": "live.messages",
    "Match": "search.find",
    "Message": "live.messages",
    "Model": "methods.model_folder",
    "Occupancy": "records",
    "Pose": "records",
    "Position": "records",
    "Result": "results.result",
    "Score": "records",
    "Settings": "pipeline.settings",
    "StreamMessage": "live.messages",
    "ZoneVisit": "records",
    "analyze": "pipeline.analyzer",
    "analyze_all": "batch",
    "calibrate": "camera_tools",
    "demo": "getting_started",
    "evaluate": "training.evaluate",
    "export": "results.exports.export",
    "find": "search.find",
    "list_methods": "methods.table",
    "load_model": "methods.model_folder",
    "load_result": "results.result",
    "prepare": "getting_started",
    "train": "training.train",
    "unwrap": "camera_tools",
    "watch": "live.watch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'downlook' has no attribute {name!r}")
    return getattr(import_module(f"downlook.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

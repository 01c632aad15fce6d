"""The tables and pictures that tell how a model learned and where it errs."""

import csv
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from downlook.results.tables import as_cell
from downlook.training.verdict import Confusion, Evaluation

CLASSES_FILE = "classes.csv"
CONFUSION_FILE = "confusion.png"
_MOST_DRAWN = 40
_LONGEST_NAME = 28


def write_curves(folder: Path, curves: Sequence[Mapping[str, float]], picked_epoch: int) -> None:
    _write_rows(folder / "curves.csv", curves)
    epochs = [point["epoch"] for point in curves]
    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(epochs, [point["loss"] for point in curves], ".-")
    for name in list(curves[0])[3:]:
        right.plot(epochs, [point[name] for point in curves], ".-", label=name)
    for axes, title in ((left, "Training loss"), (right, "Validation")):
        axes.axvline(picked_epoch, color="grey", linestyle=":", label="picked")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.set_ylim(0, 1.02)
    right.legend()
    figure.savefig(folder / "curves.png", dpi=110)


def write_evaluation(folder: Path, evaluation: Evaluation) -> None:
    if evaluation.per_class:
        _write_rows(folder / CLASSES_FILE, evaluation.per_class)
    if evaluation.confusion:
        _draw_confusion(folder / CONFUSION_FILE, evaluation.confusion)


def _write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows([f"{v:.4g}" if isinstance(v, float) else as_cell(v) for v in row.values()] for row in rows)


def _draw_confusion(path: Path, confusion: Confusion) -> None:
    """Of many classes, those that are confused most. Each has its row number in the table, whatever the font lacks."""
    mistakes = confusion.shares - np.diag(np.diag(confusion.shares))
    shown = np.sort(np.argsort(-np.maximum(mistakes.max(0), mistakes.max(1)), kind="stable")[:_MOST_DRAWN])
    names = [f"{confusion.classes[index][:_LONGEST_NAME]} ({index + 1})" for index in shown]
    shares = confusion.shares[np.ix_(shown, shown)]

    side = 4 + 0.36 * len(shown)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.where(np.eye(len(shown)), shares, -shares), cmap="RdBu", vmin=-1, vmax=1)
    axes.set_xticks(range(len(shown)), names, rotation=60, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(len(shown)), names, parse_math=False)
    title = "What gets confused with what" if len(shown) == len(mistakes) else f"The {len(shown)} most confused"
    axes.set(title=f"{title}\n(% of the row)", ylabel="true", xlabel="reported rightly (blue) or wrongly (red)")
    for row, column in np.argwhere(shares >= 0.005):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", color=colour, size=9)
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(path, dpi=100, bbox_inches="tight")

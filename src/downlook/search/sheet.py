"""The contact sheet."""

from collections.abc import Sequence

import cv2
import numpy as np

from downlook.geometry.views import resized
from downlook.records import Image

_CELL_PX, _PORTRAIT_PX, _COLUMNS = (150, 262), (138, 200), 8


def contact_sheet(entries: Sequence[tuple[Image, Sequence[str]]]) -> Image:
    """Each picture above its three lines of caption."""
    columns = min(max(len(entries), 1), _COLUMNS)
    sheet = np.full((max(-(-len(entries) // columns), 1) * _CELL_PX[1], columns * _CELL_PX[0], 3), 255, np.uint8)
    for number, (picture, lines) in enumerate(entries):
        row, column = divmod(number, columns)
        cell = sheet[row * _CELL_PX[1] :, column * _CELL_PX[0] :][: _CELL_PX[1], : _CELL_PX[0]]
        scale = min(np.divide(_PORTRAIT_PX, picture.shape[1::-1]))
        width, height = (max(round(side * scale), 1) for side in picture.shape[1::-1])
        cell[6 : 6 + height, 6 : 6 + width] = resized(picture, (width, height))
        captions = cell[_PORTRAIT_PX[1] + 8 :].copy()
        for index, line in enumerate(lines):
            text = (line if len(line) <= 22 else f"{line[:9]}..{line[-11:]}").encode(errors="replace").decode()
            cv2.putText(
                captions, text, (6, 13 + 16 * index), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (28, 36, 48), 1, cv2.LINE_AA
            )
        cell[_PORTRAIT_PX[1] + 8 :] = captions
    return sheet

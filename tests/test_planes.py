"""Large frames are read from the decoder's planes. FFmpeg's own conversion is the answer to hold that against."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import downlook
from downlook.geometry.views import CloseUp, look, pixel_grid
from downlook.media import video
from downlook.media.planes import planes_of
from downlook.media.sampling import sample
from downlook.media.video import Video
from downlook.records import Planes, no_warning
from downlook.results.camera_file import camera_json
from downlook.synthetic.scenes import ceiling_fisheye

SIDE_PX = 1300
CAMERA = ceiling_fisheye(SIDE_PX, tilt_deg=15)
PICTURE = cv2.resize(np.random.default_rng(0).integers(20, 235, (20, 20, 3), np.uint8), (SIDE_PX, SIDE_PX))


def filmed(path, colour_space=1, colour_range=1):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "0", "preset": "ultrafast"})
        stream.width = stream.height = SIDE_PX
        stream.codec_context.colorspace, stream.codec_context.color_range = colour_space, colour_range
        frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24")
        matrix = "ITU709" if colour_space == 1 else "ITU601"
        frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=colour_range)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def first_frame(path):
    return next(Video(path).frames(no_warning))


def gap(ours, theirs):
    return np.abs(ours.astype(int) - theirs).mean()


@pytest.mark.parametrize("tags", [(1, 1), (1, 2), (2, 1), (6, 2)])
def test_planes_give_the_colours_that_were_filmed(tmp_path, tags):
    frame = first_frame(filmed(tmp_path / "large.mp4", *tags))
    views = [CloseUp(np.array([0.6, 0, 0.8]), px_per_rad, (64, 96)) for px_per_rad in (40, 400)]
    assert isinstance(frame.pixels(), Planes)
    for ours, theirs in zip(look(frame.pixels(), views, CAMERA), look(PICTURE, views, CAMERA), strict=True):
        assert gap(ours, theirs) < 1.5
    assert gap(frame.rgb(400), cv2.resize(PICTURE, (400, 400), interpolation=cv2.INTER_AREA)) < 1.5
    luma = PICTURE @ ((0.2126, 0.7152, 0.0722) if tags[0] == 1 else (0.299, 0.587, 0.114))
    assert gap(frame.grey(400), cv2.resize(luma, (400, 400), interpolation=cv2.INTER_AREA)) < 1

    (tmp_path / "camera.json").write_text(camera_json(CAMERA))
    for name in "panorama.mp4", "panorama.png":
        downlook.unwrap(tmp_path / "large.mp4", tmp_path / name, camera=tmp_path / "camera.json")
    assert gap(first_frame(tmp_path / "panorama.mp4").rgb(), cv2.imread(tmp_path / "panorama.png")[..., ::-1]) < 3


@given(st.floats(-200, SIDE_PX), st.floats(-200, SIDE_PX), st.sampled_from([1, 2.5, 5, 9]))
def test_reducing_only_a_part_gives_what_reducing_all_does(left, top, step_px):
    grid, cell = pixel_grid((24, 30)) * np.float32(step_px) + np.float32([left, top]), 2 ** int(np.log2(step_px))
    whole = PICTURE[: SIDE_PX // cell * cell, : SIDE_PX // cell * cell]
    reduced = cv2.resize(whole, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA)
    expected = cv2.remap(reduced, (grid + 0.5) / cell - 0.5, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    assert cv2.absdiff(sample(PICTURE, [grid])[0], expected).max() <= 2


def test_tensors_in_the_layout_of_nvdec_give_what_arrays_do():
    frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
    arrays, tensors = planes_of(frame), planes_of(frame.reformat(format="nv12"))
    assert type(tensors.luma).__module__ == "torch"
    views = [CloseUp(np.array([0, 0.8, 0.6]), px_per_rad, (64, 96)) for px_per_rad in (20, 150, 900)]
    for ours, theirs in zip(look(tensors, views, CAMERA), look(arrays, views, CAMERA), strict=True):
        assert cv2.absdiff(ours, theirs).max() <= 4


def test_a_gpu_decodes_only_if_it_can(tmp_path, monkeypatch):
    def without_nvdec(device):
        raise av.error.PermissionError(1, "no such device")

    footage = Video(filmed(tmp_path / "large.mp4"))
    for accelerator, gpu in (without_nvdec, None), (lambda device: None, "cuda:0"):
        monkeypatch.setattr(video, "nvdec_on", accelerator)
        footage.decode_on("cuda:0")
        assert footage.gpu == gpu
        assert gap(next(footage.frames(no_warning)).rgb(), PICTURE) < 3

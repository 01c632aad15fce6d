"""`--blur`: of someone in a finely striped shirt, no picture may keep the stripes."""

import base64
import io
import json
import re

import av
import cv2
import numpy as np
import pytest
from PIL import Image as Pillow
from scenes import EQUIRECT, standing_box, walker

import downlook
from downlook.media.pictures import PictureFrame
from downlook.media.writing import write_video
from downlook.people.hiding import Cover, CoverKeeper, Hider
from downlook.people.ignoring import IgnoredAreas
from downlook.pipeline.networks import Networks
from downlook.records import Stretch, Trail
from downlook.results.camera_file import camera_json
from downlook.results.looks import read_portraits
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

FISHEYE, NOBODY = ceiling_fisheye(480), np.empty((0, 5))
SHIRT = Outfit((230, 20, 20))


def striped(picture):
    """Half of the red shirt becomes green. Any smearing mixes the two."""
    is_shirt = picture[..., 0].astype(int) - picture[..., 1:].max(-1) > 90
    is_stripe = (np.indices(is_shirt.shape).sum(0) // 6) % 2 == 0
    return np.where((is_shirt & is_stripe)[..., None], np.uint8([0, 230, 0]), picture)


def stripe_px(picture):
    picture = np.asarray(picture).astype(int)
    return int(((picture[..., 1] - picture[..., 0] > 110) & (picture[..., 1] - picture[..., 2] > 110)).sum())


def filmed(camera, actor, duration_s, fps=8):
    frames = enumerate(Renderer(Scene(camera, [actor], duration_s, fps)))
    return [PictureFrame(index, time_s, striped(picture)) for index, (time_s, picture, _) in frames]


def standing(camera, spot_m):
    (frame,) = filmed(camera, Actor(spot_m, [Step("standing still", 1)], SHIRT), 1, fps=1)
    assert stripe_px(frame.picture) > 20
    return frame, standing_box(spot_m, camera.height_m)[None]


@pytest.mark.parametrize(
    ("camera", "spot_m"), [(FISHEYE, (0.1, 0)), (FISHEYE, (3, 1)), (EQUIRECT, (0, 2)), (EQUIRECT, (0.1, 0))]
)
def test_a_box_is_hidden_under_the_lens_and_across_the_seam_and_the_rest_stays(camera, spot_m):
    frame, box = standing(camera, spot_m)
    hidden = Hider(camera, None).hide(frame, Cover(0, box, True)).rgb()
    assert stripe_px(hidden) == 0
    assert (hidden == frame.picture).all(-1).mean() > 0.7


def test_someone_whom_the_detector_never_sees_is_hidden_because_they_move():
    frames = filmed(FISHEYE, walker((-2, 2), (1, 2), 2, SHIRT, enters_s=0.25), 2)
    assert min(stripe_px(frame.picture) for frame in frames[2:]) > 20
    assert not any(stripe_px(frame.rgb()) for frame in Hider(FISHEYE, None).hide_all(frames, [Cover(0, NOBODY, True)]))


def test_in_a_still_and_in_a_mirror_nobody_has_to_be_found():
    frame, _ = standing(ceiling_fisheye(960), (3, 1))
    still, mirror = (
        Cover.of(Stretch(frame, [], [], 0)),
        IgnoredAreas([np.array([[500, 400], [900, 400], [900, 700], [500, 700]])], (960, 960)),
    )
    assert stripe_px(Hider(ceiling_fisheye(960), None).hide(frame, still).rgb()) < stripe_px(frame.picture) / 10
    assert stripe_px(Hider(ceiling_fisheye(960), mirror).hide(frame, Cover(0, NOBODY, True)).rgb()) == 0


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_someone_who_is_lost_stays_covered_until_they_have_gone(is_confirmed):
    (frame, box), keeper = standing(FISHEYE, (2, 1)), CoverKeeper(FISHEYE)
    trails = [Trail(1, np.zeros(1, int), np.zeros(1), box, np.ones(1), 0.25)] * is_confirmed
    keeper.add(Stretch(frame, trails, [1] * is_confirmed, 1, suspects=box))
    empty_room = Renderer(Scene(FISHEYE, [], 1)).render(0)[0]
    later = [(1, frame.picture), (100, frame.picture), (101, empty_room)]
    assert [len(keeper.add(Stretch(PictureFrame(9, *each), [], [], 9)).boxes) for each in later] == [1, 1, 0]


def by_colour(pictures):
    """Stands in for the detector: the figure is all that is not pale."""
    spots = (
        cv2.findNonZero(((np.ptp(picture, axis=-1) > 70) | (picture[..., 2] > picture[..., 0] * 1.3)).view(np.uint8))
        for picture in pictures
    )
    boxes = [np.reshape([] if own is None else cv2.boundingRect(own), (-1, 4)) for own in spots]
    return [np.column_stack([box[:, :2] + box[:, 2:] / 2, box[:, 2:], np.full(len(box), 0.99)]) for box in boxes]


@pytest.fixture
def clip(models, tmp_path, monkeypatch):
    monkeypatch.setattr(Networks, "detector", staticmethod(by_colour))
    (folder := tmp_path / "footage").mkdir()
    frames = filmed(FISHEYE, walker((-1.5, 1.5), (1.5, 1.5), 2.5, SHIRT), 2.5)
    write_video(folder / "hall.mp4", ((frame.time_s, frame.picture) for frame in frames), (480, 480), 8)
    (folder / "camera.json").write_text(camera_json(FISHEYE))
    return folder / "hall.mp4"


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def pictures_of(result):
    """By kind."""
    page = result.report.read_text(encoding="utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    inline = {
        "scene": re.findall(r"data:image/webp;base64,([\w+/=]{99,})", page)[:3],
        "clips": [event[5] for event in data["events"]],
        "portraits": [look[1] for look in data["looks"].values()],
    }
    decoded = {
        kind: [Pillow.open(io.BytesIO(base64.b64decode(text))).convert("RGB") for text in texts]
        for kind, texts in inline.items()
    }
    return decoded | {"looks": read_portraits(result.folder, [0]), "video": frames_of(result.folder / "annotated.mp4")}


def test_no_picture_of_a_result_or_a_search_shows_anyone(clip, tmp_path):
    settings = {"camera": clip.with_name("camera.json"), "video": True, "device": "cpu"}
    plain, blurred = (downlook.analyze(clip, tmp_path / str(blur), blur=blur, **settings) for blur in (False, True))
    assert (blurred.events, list(blurred.tracks())) == (plain.events, list(plain.tracks()))
    for (kind, shown), hidden in zip(pictures_of(plain).items(), pictures_of(blurred).values(), strict=True):
        assert len(shown) == len(hidden) > 0, kind
        assert min(map(stripe_px, shown)) > 0 == max(map(stripe_px, hidden)), kind

    Pillow.fromarray(cv2.resize(read_portraits(plain.folder, [0])[0], (60, 150))).save(tmp_path / "wanted.png")
    for result, blur, is_shown in [(plain, False, True), (plain, True, False), (blurred, False, False)]:
        downlook.find(
            result.folder, like=tmp_path / "wanted.png", sheet=tmp_path / "found.png", blur=blur, device="cpu"
        )
        assert bool(stripe_px(Pillow.open(tmp_path / "found.png"))) == is_shown
    with pytest.raises(downlook.DownlookError, match="its portraits are blurred"):
        downlook.find(blurred.folder, text="red shirt", device="cpu")


def test_nor_does_a_panorama_or_a_preview(clip, tmp_path):
    settings = {"camera": clip.with_name("camera.json"), "device": "cpu"}
    for blur in (False, True):
        downlook.unwrap(clip, tmp_path / "panorama.mp4", blur=blur, **settings)
        downlook.calibrate(clip, tmp_path / "camera.json", blur=blur, **settings)
        preview = np.asarray(Pillow.open(tmp_path / "camera-preview.jpg"))
        pictures = [*frames_of(tmp_path / "panorama.mp4"), preview[-300:]]  # the rest has a green circle drawn on it
        assert {stripe_px(picture) > 0 for picture in pictures} == {not blur}

"""Identities, attributes and `find`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import BLUE, YELLOW, people_of_actors, walker

import downlook
from downlook.people.identities import IdentityLinker
from downlook.people.likeness import Whitening
from downlook.people.portraits import Portrait, Sitting
from downlook.results.camera_file import camera_json
from downlook.search import likeness
from downlook.search.words import Wish, parse_description
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import Renderer, film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

CAMERA = ceiling_fisheye(960)
RED = Outfit((200, 35, 35), (40, 70, 170))


@pytest.fixture(scope="module")
def visits(models, tmp_path_factory):
    """Red and blue walk by. Later red is back, and yellow walks where red did. Each actor's `person` comes too."""
    folder = tmp_path_factory.mktemp("visits")
    first, second = ((-1, 2.6), (1, 2.6), 1.6), ((1, -2.6), (-1, -2.6), 1.6)
    actors = [
        walker(*first, RED),
        walker(*second, BLUE),
        walker(*second, RED, enters_s=4.4),
        walker(*first, YELLOW, enters_s=4.4),
    ]
    truths = film(Scene(CAMERA, actors, 6, fps=5), folder / "hall.mp4")
    (folder / "camera.json").write_text(camera_json(CAMERA))
    result = downlook.analyze(folder / "hall.mp4", folder / "out", camera=folder / "camera.json", attributes=True)
    counts = people_of_actors(result, truths)
    return result, [next(person for person, _ in counts[actor].most_common() if person) for actor in range(4)]


def test_who_comes_back_keeps_their_identity_and_a_newcomer_gets_their_own(visits):
    result, (red, blue, red_again, yellow) = visits
    identities = {(row.person, row.identity) for row in result.tracks()}
    assert identities == {(red, red), (blue, blue), (red_again, red), (yellow, yellow)}
    assert (result.people, result.identities) == (4, 3)


def test_twins_are_never_merged():
    def link(person, start_s, end_s):
        sitting = Sitting(person, start_s, end_s, [Portrait(None, 0, 1, 100, True)])
        return linker.link(sitting, np.random.default_rng(person).normal(0, 0.003, (1, 2448)))

    linker = IdentityLinker()
    assert [link(1, 0, 5), link(2, 6, 9)] == [1, 1]
    assert link(3, 8, 12) == 3  # there at the same time
    assert link(4, 20, 25) == 4  # could be either
    linker = IdentityLinker()
    assert [link(1, 0, 0), link(2, 0, 0)] == [1, 2]  # side by side in a still


def test_clothes_are_named(visits):
    result, (red, blue, _, yellow) = visits
    words = result.attributes()
    assert [words[person]["upper_colour"] for person in (red, blue, yellow)] == ["red", "blue", "yellow"]
    assert [words[person]["lower_colour"] for person in (red, blue)] == ["blue", "black"]
    assert list(words[red]) == ["backpack", "hat", "upper_colour", "upper_style", "lower_colour", "lower_style"]


@pytest.fixture(scope="module")
def portrait():
    picture, (truth,) = Renderer(Scene(CAMERA, [Actor((0, -2.4), [Step("walking", 1, (1, -2.4))], YELLOW)], 1)).render(
        0.1
    )
    x, y = truth.box_px[:2].astype(int)
    return picture[y - 110 : y + 110, x - 130 : x + 130]


def test_night_vision_has_no_colours(models, portrait, tmp_path):
    cv2.imwrite(tmp_path / "night.png", (portrait.mean(-1, keepdims=True) * [0.3, 1, 0.3]).astype(np.uint8))
    (words,) = downlook.analyze(tmp_path / "night.png", attributes=True).attributes().values()
    assert (words["upper_colour"], words["lower_colour"]) == ("unknown", "unknown")
    assert words["lower_style"] != "unknown"


def test_find_by_track_picture_and_words(visits, portrait, cli, tmp_path):
    result, (red, blue, red_again, yellow) = visits
    cv2.imwrite(tmp_path / "wanted.png", portrait[..., ::-1])
    assert downlook.find(result.folder, like=f"{result.folder}:{red}")[0].person == red_again
    assert downlook.find(result.folder, like=tmp_path / "wanted.png")[0].person == yellow
    assert downlook.find(result.folder, text="Navy top and black trousers")[0].person == blue
    listed = json.loads(cli("find", result.folder.parent, "--text", "red shirt", "--top", 2, "--json").stdout)
    assert {match["person"] for match in listed} == {red, red_again}
    sheet = cv2.imread(tmp_path / "found.jpg").astype(int)
    assert ((sheet[..., 2] - sheet[..., 0]) > 90).mean() > 0.01


def test_find_reads_attributes_that_were_not_asked_for_and_names_results_it_cannot_search(visits, portrait, tmp_path):
    cv2.imwrite(tmp_path / "still.png", portrait[..., ::-1])
    plain = downlook.analyze(tmp_path / "still.png", tmp_path / "out")
    shutil.copytree(Path(__file__).parent / "stored/format-1", tmp_path / "out/old")
    warnings = []
    matches = downlook.find([tmp_path / "out", visits[0].folder], text="yellow shirt", top=2, warn=warnings.append)
    assert {match.result for match in matches} == {plain.folder, visits[0].folder}
    assert "old: has no looks.npz" in warnings[0]


def test_the_report_shows_portraits_and_who_came_back(visits, browser):
    page = browser.new_context(offline=True).new_page()
    page.goto(visits[0].report.as_uri())
    assert page.inner_text("#summary").startswith("3 people (4 visits)")
    assert page.locator(".portrait img").count() == 4
    assert "Upper: red" in page.locator(".portrait", has_text="again").inner_text()
    page.context.close()


@pytest.mark.parametrize(
    ("text", "wishes", "rest"),
    [
        (
            "red jacket, backpack",
            [("upper_colour", "red"), ("upper_style", "long"), ("backpack", "red black green yellow")],
            [],
        ),
        ("Gray top with white cap", [("upper_colour", "grey"), ("hat", "white")], []),
        ("in red without a hat", [("upper_colour", "red"), ("hat", "none")], []),
        ("dark blue shorts; pushing a pram", [("lower_colour", "blue"), ("lower_style", "short")], ["pushing a pram"]),
    ],
)
def test_descriptions_are_read(text, wishes, rest):
    found, phrases = parse_description(text)
    assert [replace(wish, weight=1) for wish in found] == [Wish(name, tuple(values.split())) for name, values in wishes]
    assert phrases == rest


def test_whitening_is_the_inverse_root_of_the_floored_covariance():
    rng = np.random.default_rng(0)
    variations, descriptors = rng.normal(size=(6, 10)), rng.normal(size=(3, 10))
    scatter = variations.T @ variations
    values, vectors = np.linalg.eigh(np.eye(10) + scatter / (0.2 * np.trace(scatter) / 6))
    assert Whitening.fit(variations, np.zeros(10))(descriptors) == pytest.approx(
        descriptors @ vectors / values**0.5 @ vectors.T, abs=1e-4
    )
    assert Whitening.fit(variations[:0], np.zeros(10))(descriptors) == pytest.approx(descriptors)


def test_looks_of_format_1_can_still_be_searched(models, portrait, tmp_path):
    """The stored result is of `visits`, in which people 3 and 4 came last, one of them in yellow."""
    stored = Path(__file__).parent / "stored/looks-format-1"
    cv2.imwrite(tmp_path / "wanted.png", portrait[..., ::-1])
    (by_words,), (by_picture,) = (
        downlook.find(stored, top=1, sheet=tmp_path / "sheet.png", **query)
        for query in ({"text": "yellow top"}, {"like": tmp_path / "wanted.png"})
    )
    assert by_words.person == by_picture.person == by_picture.identity > 2


def test_the_shortlist_holds_the_best_of_a_search_through_everyone(tmp_path, monkeypatch):
    rng, folders = np.random.default_rng(0), [tmp_path / str(number) for number in range(12)]
    people = rng.normal(size=(len(folders), 50, 32)).astype(np.float16)
    for folder, own in zip(folders, people, strict=True):
        folder.mkdir()
        changes = (rng.normal(size=(4, 32)) * np.linspace(0.1, 1, 32)).astype(np.float16)
        np.savez(folder / "looks.npz", format_version=1, descriptors=own, variations=changes)
    wanted = people[7, 3] + rng.normal(0, 0.2, 32)
    everyone = likeness.likenesses(wanted, folders)
    monkeypatch.setattr(likeness, "SHORTLIST", 40)
    shortlisted = likeness.likenesses(wanted, folders)
    best = np.argsort(-everyone)[:5]
    assert (best[0], np.isfinite(everyone).sum(), np.isfinite(shortlisted).sum()) == (353, 600, 40)
    assert shortlisted[best] == pytest.approx(everyone[best], abs=1e-5)

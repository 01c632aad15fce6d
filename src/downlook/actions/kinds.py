"""Kinds of action, by what they ask of a track. A phrase gets the kind whose examples are nearest in meaning."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import expit

from downlook.actions.movement import Movement

# In body heights a second. A stroll is about 0.5, a brisk walk 0.9 and a jog 1.3.
WALK_SPEED = 0.17
RUN_SPEED = 1.2


@dataclass(frozen=True)
class Kind:
    pace: Callable[[Movement], float]
    """From 0 to 1, how well the track's speed allows for such an action."""
    shape: Callable[[Movement], float]
    """The same for all else: the box's shape and its changes, and who is near. At 0.5 it cannot tell."""
    examples: str
    """Separated by commas. Those before a `|` also stand in as rivals of the user's phrases."""
    told_from: tuple[str, ...] | None = None
    """The only kinds that looks have to rule out: none where the track settles it. None: every rival."""
    head_start: float = 0.0
    """In logits, over those kinds."""
    telltale: Callable[[Movement], float] = lambda m: 0.0
    """In logits, what movement adds to X-CLIP's view when it is typical of this kind and of little else."""

    @property
    def phrases(self) -> list[str]:
        return [phrase.strip() for phrase in self.examples.replace("|", ",").split(",") if phrase.strip()]

    @property
    def rivals(self) -> list[str]:
        return [phrase.strip() for phrase in self.examples.partition("|")[0].split(",") if phrase.strip()]


def _above(value: float, threshold: float, softness: float) -> float:
    return float(expit((value - threshold) / softness))


def _any(m: Movement) -> float:
    return 1.0


def _moving(m: Movement) -> float:
    return _above(m.speed, WALK_SPEED, 0.03)


def _staying(m: Movement) -> float:
    return 1 - _moving(m)


def _running(m: Movement) -> float:
    return _above(m.speed, RUN_SPEED, 0.08)


def _on_stairs(m: Movement) -> float:
    return _above(m.speed, 0.12, 0.03) * (1 - _above(m.speed, 1.0, 0.08))


def _rising(climb: float) -> float:
    return 0.3 if math.isnan(climb) else _above(climb, 0.06, 0.03)


def _stirring(m: Movement) -> float:
    return _above(m.stir, 0.02, 0.005)


def _shorter(stature: float, threshold: float) -> float:
    """Undecided where the stature is not known."""
    return 0.5 if math.isnan(stature) else 1 - _above(stature, threshold, 0.04)


def _gesturing(m: Movement) -> float:
    """Arms in the air widen a box as sitting does, but leave the stature whole."""
    return _stirring(m) * _above(m.stir_aloft, 0.62, 0.05) * (1 - _shorter(m.stature, 0.85))


def _standing(m: Movement) -> float:
    return max(_above(m.uprightness, 0.8, 0.05), 0.5 * _gesturing(m))


def _sitting(m: Movement) -> float:
    return (1 - _above(m.uprightness, 0.85, 0.07)) * (1 - _stooping(m)) * (1 - 0.8 * _gesturing(m))


def _lying(m: Movement) -> float:
    return _sitting(m) * max(_shorter(m.stature, 0.88), 0.2)


def _stooping(m: Movement) -> float:
    return _above(m.stoop, 0.15, 0.04) * _stirring(m)


def _falling(m: Movement) -> float:
    ends_low = (1 - _above(m.last_uprightness, 0.7, 0.06)) * min(2 * _shorter(m.last_stature, 0.75), 1)
    # Stepping behind a desk lowers a box as well, but does not widen it.
    return _above(m.drop, 0.3, 0.04) * ends_low * _above(m.widening, 1.25, 0.1) * _stirring(m)


def is_flat(m: Movement) -> float:
    """Flatter at the end than bending gets."""
    return 1 - _above(m.last_uprightness, 0.4, 0.04)


def is_up_again(m: Movement) -> float:
    return _above(max(m.uprightness, m.last_uprightness), 0.85, 0.04)


KINDS = {
    "still": Kind(
        _staying,
        _any,
        "| waiting, not moving, staying in one place, staying put, idling, stationary, motionless, stopped, stopping, "
        "pausing, loitering, lingering, still, keeping still, waiting in line, queuing, hanging around, doing nothing",
        told_from=(),
    ),
    "walk": Kind(
        lambda m: _moving(m) * (1 - _running(m)),
        _any,
        "walking, walking past, walking down a corridor, walking across a tiled floor, walking on the pavement, "
        "walking away | walks, strolling, going on foot, wandering around, walking slowly, pacing, striding, "
        "taking a walk, passing by",
        told_from=(),
    ),
    "run": Kind(
        _running,
        _any,
        "running | runs, sprinting, jogging, hurrying, rushing, dashing, racing, running away, fleeing, moving fast",
        told_from=(),
    ),
    "move": Kind(_moving, _any, "| moving, moving around, in motion, on the move, going somewhere", told_from=()),
    "stand": Kind(
        _staying,
        _standing,
        "standing, standing still, standing around, standing in a room | stands, standing idle, upright",
        told_from=("sit", "lie", "stoop"),
        head_start=0.3,
    ),
    "sit": Kind(
        _staying,
        _sitting,
        "sitting, sitting on a chair, sitting at a desk, sitting at a table | "
        "seated, sits, sitting on the floor, sitting still",
        told_from=("stand", "lie", "stoop"),
        head_start=0.2,  # X-CLIP underrates it, and a false "lying" is the dearer mistake
    ),
    "lie": Kind(
        _staying,
        _lying,
        "lying on the floor, lying down | laying on the ground, lying still, lying unconscious, lying in bed",
        told_from=("stand", "sit", "stoop"),
    ),
    "fall": Kind(
        _any,
        _falling,
        "falling, falling down, collapsing on the floor, fallen on the floor | "
        "falls, collapsing, tripping, slipping, fainting, stumbling",
        told_from=("stoop", "sit"),
        telltale=is_flat,
    ),
    "stoop": Kind(
        _any,
        _stooping,
        "picking up something, bending down | crouching, squatting, kneeling down, bowing, tying shoelaces, "
        "putting something on the floor, sitting down, standing up, getting up, lifting a box",
        telltale=lambda m: _above(m.stoop, 0.3, 0.03) * (1 - _above(m.drop, 0.2, 0.04)),  # down and up again
    ),
    "ascend": Kind(
        _on_stairs,
        lambda m: _rising(m.climb),
        "going up stairs | walking upstairs, climbing stairs, ascending, climbing a ladder",
    ),
    "descend": Kind(
        _on_stairs,
        lambda m: _rising(-m.climb),
        "going down stairs | walking downstairs, descending",
    ),
    "travel": Kind(
        _moving,
        _any,
        "riding a bicycle, pushing a cart, skateboarding | cycling, riding a scooter, walking a dog, crawling, "
        "pulling a suitcase, using a wheelchair, limping, jumping forward, skipping, entering a room, leaving",
    ),
    "together": Kind(
        lambda m: 1 - 0.9 * _above(m.speed, 0.5, 0.06),
        lambda m: (1 - _above(m.nearest, 0.65, 0.08)) * _stirring(m),
        "shaking hands, hugging, giving something to someone | handshake, taking something from someone, "
        "handing something over, kissing, high five",
    ),
    "clash": Kind(
        _any,
        lambda m: (1 - _above(m.nearest, 0.8, 0.08)) * _above(m.stir, 0.1, 0.02),
        "fighting, pushing someone | punching someone, kicking someone, attacking someone, wrestling, shoving",
    ),
    "wave": Kind(
        lambda m: 1 - 0.85 * _above(m.speed, 0.25, 0.04),
        lambda m: _stirring(m) * _above(m.stir_aloft, 0.57, 0.03),
        "waving hand | waves, waving both hands, raising a hand, waving goodbye, waving for help, beckoning",
        telltale=lambda m: 1.5 * _above(m.stir_aloft, 0.88, 0.03),
    ),
    "gesture": Kind(
        lambda m: 1 - 0.85 * _above(m.speed, 0.25, 0.04),
        _stirring,
        "putting on a jacket, taking off a jacket, clapping, dancing, stretching, jumping in place, "
        "throwing something, dropping something, sweeping the floor, opening a door, shopping | exercising, "
        "doing jumping jacks, tapping a card at a gate, putting on a hat, knocking, pointing, cleaning, "
        "tapping in at a station gate, tapping out at a station gate, "
        "playing a sport, painting, washing, brushing hair, digging",
    ),
    "other": Kind(
        _any,
        _any,
        "talking on the phone, looking at a phone, eating, drinking, reading, smoking, talking, carrying a bag, "
        "looking around, working at a desk, posing for a photo, with hands in pockets | texting, typing, writing, "
        "cooking, sleeping, singing, playing an instrument, swimming, stealing, wearing a mask, taking a photo, "
        "using a laptop, holding an umbrella, giving a presentation, driving, playing a game, coughing, crying, "
        "doing something, other, unknown, class 1, xyz",
    ),
}

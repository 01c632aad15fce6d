"""Every trainable method."""

from downlook.errors import DownlookError
from downlook.methods import miml, tubes
from downlook.methods.method import Method

_360ACTION = "Li et al., Weakly-Supervised Multi-Person Action Recognition in 360° Videos, WACV 2020"

_ROWS = (
    Method("tubes", "actions", "tubes", f"downlook's own, after {_360ACTION}", tubes.Settings, tubes.Tubes),
    Method("miml", "actions", "panorama", _360ACTION, miml.Settings, miml.Miml, miml.small),
)
METHODS = {method.name: method for method in _ROWS}


def list_methods() -> list[Method]:
    """Every trainable method, with its task, paper and settings."""
    return list(_ROWS)


def find_method(name: str) -> Method:
    if (method := METHODS.get(name.strip().lower())) is None:
        raise DownlookError("--method", f"{name!r} is none of {', '.join(METHODS)}")
    return method

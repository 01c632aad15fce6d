"""timm's architectures, without their weights."""

from typing import Any


def backbone_named(name: str, **options: Any) -> Any:
    import timm  # it takes seconds, and most methods have no use for it

    return timm.create_model(name, **options)

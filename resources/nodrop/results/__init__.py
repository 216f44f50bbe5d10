"""Stored records, and the figures that are read from them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodrop.results.frame import load_frame

__all__ = ["load_frame"]


def __getattr__(name: str) -> Any:
    if name != "load_frame":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nodrop.results.frame import load_frame  # pandas is slow to import

    return load_frame

"""From YAML, flags and keywords to a checked recipe."""

from .choice import typed_settings

__all__ = ["typed_settings"]

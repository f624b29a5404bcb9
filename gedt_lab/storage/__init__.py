"""Models and analyses as versioned JSON. docs/saving.md describes the format."""

from gedt_lab.storage.envelope import dumps, load, loads, save

__all__ = ["dumps", "load", "loads", "save"]

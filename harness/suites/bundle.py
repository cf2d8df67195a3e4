"""The folder or archive that a built-in suite is installed from."""

from harness.graph.readers.bundle import Bundle

__all__ = ["Bundle"]

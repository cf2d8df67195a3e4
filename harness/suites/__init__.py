"""Suites: a graph, its splits and its default rules."""

from harness.suites.catalog import open_suite
from harness.suites.suite import Suite

__all__ = ["Suite", "open_suite"]

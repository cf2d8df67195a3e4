"""A reader for each format that a graph comes in."""

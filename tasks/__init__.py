"""The built-in suites, as data."""

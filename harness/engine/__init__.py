"""Runs any kind of work: from specs to finished records, under one cap."""

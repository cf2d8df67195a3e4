"""Records in; statistics, JSON and pages out. Needs no graph and no model."""

"""Players side by side: runs, people, and games that were recorded elsewhere."""

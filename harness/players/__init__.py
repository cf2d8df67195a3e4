"""Players: whatever picks a link."""

"""Paid calls: journalled, retried, paced and kept within a budget. Knows no game."""

"""Publishing and verifying: the half of the leaderboard that needs a graph and run folders."""

"""The leaderboard's site on runs that are still going. It only reads them."""

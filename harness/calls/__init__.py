"""One question to a provider: journalled, retried, paced and kept within a cap. Knows no game.

A step's `Asker` words the questions, `ItemCalls` keeps an item's failures from its player, a run's `Caller` makes
the calls, and a `Transport` carries them. The `Journal` keeps the replies, the `Bill` adds them up, the `Cap` limits
them, and the `Guard` says when to stop. With `--batch` the caller is `Rounds`, and its transport is `Batches`.
"""

"""The figures for a set of episodes, added up one by one so that no run need fit in memory."""

import math
from collections import Counter
from dataclasses import dataclass, field, fields

from harness.leaderboard.statistics import Interval, TaskScores, success_interval
from harness.records import Episode, Outcome, Spend, Usage

FREE = (dict.fromkeys(Usage.model_fields, 0), 0, 0)  # a game's tokens, cost and lost calls


@dataclass
class Tally:
    episodes: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    by_task: TaskScores = field(default_factory=dict)
    steps: int = 0
    """Every turn, the unanswered last one of a `no_answer` game too."""
    moves: int = 0
    closer_moves: int = 0
    extra_moves: int = 0
    by_spl: Counter[tuple[str, float]] = field(default_factory=Counter)
    """The games with each task and value, so that their order leaves no trace in the sum."""
    looped: int = 0
    recovered: int = 0
    spend: Spend = field(default_factory=Spend)
    served: set[str] = field(default_factory=set)
    unconstrained_replies: int = 0
    """Replies that were to name an option, and that nothing held to one."""

    def add(self, episode: Episode) -> None:
        self.episodes += 1
        self.outcomes[episode.outcome] += 1
        wins, games = self.by_task.get(episode.task_id, (0, 0))
        self.by_task[episode.task_id] = (wins + episode.won, games + 1)
        self.steps += len(episode.steps)
        self.moves += episode.moves
        self.extra_moves += episode.moves - episode.shortest if episode.won else 0
        self.by_spl[episode.task_id, episode.spl] += 1
        self.looped += episode.revisits > 0
        self.recovered += episode.recovered
        if (vars(episode.usage), episode.cost_usd, episode.lost_calls) != FREE:
            self.spend = Spend.sum([self.spend, episode])
        before: int | None = episode.shortest
        for step in episode.steps:
            after = step.distance
            self.closer_moves += after is not None and (before is None or after < before)
            before = after
            for reply in step.replies:
                self.served.add(reply.served)
                self.unconstrained_replies += reply.constraint in ("none", "json_object")
        self.served.discard("")

    def merge(self, other: "Tally") -> None:
        """As if its games were added."""
        for name in (each.name for each in fields(self) if each.type is int):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.outcomes.update(other.outcomes)
        self.by_spl.update(other.by_spl)
        for task, (wins, games) in other.by_task.items():
            own_wins, own_games = self.by_task.get(task, (0, 0))
            self.by_task[task] = (own_wins + wins, own_games + games)
        self.spend = Spend.sum([self.spend, other.spend])
        self.served |= other.served

    @property
    def successes(self) -> int:
        return self.outcomes["reached"]

    @property
    def success_interval(self) -> Interval | None:
        return success_interval(self.by_task) if self.episodes else None

    @property
    def spl(self) -> float | None:
        return ratio(math.fsum(spl * games for (_, spl), games in self.by_spl.items()), self.episodes)

    @property
    def spl_by_task(self) -> float | None:
        """Each task counts once, however often it was played."""
        parts = (spl * games / self.by_task[task][1] for (task, spl), games in self.by_spl.items())
        return ratio(math.fsum(parts), len(self.by_task))

    @property
    def suboptimal_steps(self) -> float | None:
        return ratio(self.extra_moves, self.successes)

    @property
    def loop_rate(self) -> float | None:
        return ratio(self.looped, self.episodes)

    @property
    def recovery_rate(self) -> float | None:
        return ratio(self.recovered, self.looped)

    @property
    def closer_rate(self) -> float | None:
        return ratio(self.closer_moves, self.moves)

    @property
    def tokens_per_step(self) -> float | None:
        return ratio(self.spend.usage.total, self.steps)


def ratio(part: float | None, whole: int) -> float | None:
    return None if part is None or not whole else part / whole

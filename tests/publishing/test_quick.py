"""The quick check passes exactly the plain games that the full replay passes, and shows the same links."""

import pytest

from harness.game.rules import Game
from harness.game.session import Follow, Session
from harness.graph import Distances
from harness.leaderboard.folder import Mismatch
from harness.publishing.quick import QuickReplay
from harness.publishing.replay import replay
from harness.publishing.sent import Sent
from harness.records import Call, Episode, Peek, PlayerInfo, Reply, Rules, Step, Usage
from harness.suites import catalog

PLAYER = PlayerInfo(name="random", kind="baseline")
RULES = [
    Rules(max_steps=6),
    Rules(max_steps=6, max_links=3),
    Rules(max_steps=6, link_order="shuffled", max_visits=1),
    Rules(max_steps=6, link_order="alphabetical", stop_on_loop=True),
]
OTHER_VALUES = {
    "kind": "back",
    "outcome": "gave_up",
    "first_loop_step": 9,
    "usage": Usage(input=1, cached_input=0, cache_write=0, output=0, reasoning=0),
    "offered": ("Unix",),
    "replies": (Reply(text="1"),),
    "unused_replies": (Reply(text="1"),),
    "calls": (Call(purpose="pick"),),
    "peeks": (Peek(choice=1, page="Unix", offered_count=1, offered_digest=""),),
}


@pytest.fixture
def suite():
    return catalog.open_suite("foldoc")


def games(suite, rules):
    distances = Distances(suite.graph)
    for task in suite.tasks("easy")[:4]:
        for trial in range(10):
            start = Game.start(
                suite.graph, rules, task, distances.to(suite.graph.page(task.target)), 0, trial
            )
            session = Session(start, "easy", task)
            while session.outcome is None:
                session.act(Follow(1 + (trial + session.game.step) % len(session.game.offer)))
            yield start, task, session.episode()


def in_full(start, task, episode):
    return replay(Session(start, episode.split, task), episode, PLAYER, Sent(PLAYER, keeps=True))


def edited(record, name):
    value = getattr(record, name)
    if name in OTHER_VALUES:
        return record.but(**{name: OTHER_VALUES[name]})
    return record.but(**{name: value[:-1] if isinstance(value, str | tuple) else (value or 0) + 1})


@pytest.mark.parametrize("rules", RULES)
def test_it_gives_the_offers_of_the_full_replay(suite, rules):
    quick = QuickReplay(suite.graph)
    for game in games(suite, rules):
        assert quick.offers(*game) == in_full(*game)


@pytest.mark.parametrize("name", [*Step.model_fields, *Episode.model_fields])
def test_no_edited_field_passes(suite, name):
    """The format and the lost calls follow from nothing else, and the split has chosen the task."""
    quick, (start, task, episode) = QuickReplay(suite.graph), next(games(suite, RULES[0]))
    assert quick.offers(start, task, episode)
    if name in Step.model_fields:
        episode = episode.but(steps=(*episode.steps[:-1], edited(episode.steps[-1], name)))
    else:
        episode = edited(episode, name)
    if name in ("version", "split", "lost_calls"):
        assert quick.offers(start, task, episode) == in_full(start, task, episode)
        return
    assert quick.offers(start, task, episode) is None
    with pytest.raises(Mismatch):
        in_full(start, task, episode)

"""The navigators of "Textual understanding boost in the WikiRace".

Each is a memory, which narrows the links, and a scorer, which ranks those left. A hybrid switches scorers.
"""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_serializer

from harness.graph import Graph
from harness.players.base import BACK, Choice, Player, Turn
from harness.players.centrality import REVISION, betweenness
from harness.players.embeddings import DEFAULT_MODEL, Embeddings, model_name
from harness.providers.base import Options

EMBED_ALL = 20_000  # pages; up to here, one big batch is quicker than many small ones

Scores = NDArray[np.floating[Any]]


def forgetful(turn: Turn) -> list[int]:
    """The places of all links on offer. The other memories leave some out."""
    return list(range(len(turn.links)))


def no_step_back(turn: Turn) -> list[int]:
    return _avoiding(turn, set(turn.visited[-2:-1]))


def unvisited(turn: Turn) -> list[int]:
    return _avoiding(turn, set(turn.visited))


def _avoiding(turn: Turn, pages: set[str]) -> list[int]:
    return [place for place, title in enumerate(turn.links) if title not in pages] or forgetful(turn)


class Navigator(Player):
    """Takes the link with the highest score, among those that its `memory` leaves."""

    memory: ClassVar[Any] = staticmethod(unvisited)

    def choose(self, turn: Turn) -> Choice:
        if not turn.links:
            return BACK
        places: list[int] = self.memory(turn)
        return turn.links[places[self.score(turn, places).argmax()]]

    @abstractmethod
    def score(self, turn: Turn, places: list[int]) -> Scores: ...


class BetweennessOptions(Options):
    samples: int = Field(512, ge=1, description="Sources from which centrality is estimated.")
    sample_seed: int = Field(0, ge=0)


class ByBetweenness(Navigator):
    Options = BetweennessOptions
    sees_graph = True
    revision = REVISION

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        self._centrality = betweenness(graph, self.options.samples, self.options.sample_seed)

    def score(self, turn: Turn, places: list[int]) -> Scores:
        return self._centrality[turn.game.offer[places]]


class SemanticOptions(Options):
    embedding_model: str = Field(DEFAULT_MODEL, description="Any sentence-transformers model or folder.")

    @field_serializer("embedding_model")
    def _without_path(self, model: str) -> str:
        return model_name(model)


class BySimilarity(Navigator):
    Options = SemanticOptions

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        self._embeddings = Embeddings(graph.hash, self.options.embedding_model)
        if len(graph) <= EMBED_ALL:
            self._embeddings.of(graph.titles.all())

    def score(self, turn: Turn, places: list[int]) -> Scores:
        titles = [turn.links[place] for place in places]
        vectors = self._embeddings.of([turn.target, *titles])
        scores: Scores = vectors[1:] @ vectors[0]
        if turn.target in titles:  # an uncased model scores Actor and actor alike
            scores[titles.index(turn.target)] = np.inf
        return scores


class Betweenness(ByBetweenness):
    memory = staticmethod(no_step_back)


class Semantic(BySimilarity):
    memory = staticmethod(forgetful)


class SemanticEpsilon(BySimilarity):
    class Options(SemanticOptions):
        epsilon: float = Field(0.1, ge=0, le=1, description="The chance of a random link.")

    def choose(self, turn: Turn) -> Choice:
        if turn.links and turn.random() < self.options.epsilon:
            return turn.links[int(turn.random() * len(turn.links))]
        return super().choose(turn)


class BetweennessThenSemantic(ByBetweenness, BySimilarity):
    class Options(BetweennessOptions, SemanticOptions):
        hops: int = Field(3, ge=0, description="Steps by betweenness before the switch.")

    def score(self, turn: Turn, places: list[int]) -> Scores:
        if turn.step <= self.options.hops:
            return ByBetweenness.score(self, turn, places)
        return BySimilarity.score(self, turn, places)


class SemanticFallback(ByBetweenness, BySimilarity):
    class Options(BetweennessOptions, SemanticOptions):
        threshold: float = Field(0.25, description="Where no link is this similar, betweenness decides.")

    def score(self, turn: Turn, places: list[int]) -> Scores:
        similarity = BySimilarity.score(self, turn, places)
        if similarity.max() >= self.options.threshold:
            return similarity
        return ByBetweenness.score(self, turn, places)

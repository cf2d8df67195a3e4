"""Made-up titles, for `--titles invented`. Each is computed from the page's id and the seed, so no table is kept."""

import hashlib

from harness.graph import Graph

# Stored games hold these titles, so none of this may change.
SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"]
ENDINGS = "nrlsmktx"
ROUNDS = 4


def invented_title(graph: Graph, seed: int, page: int) -> str:
    """A word such as "Bakotirun". No other page has it, as its invented title or as its real one."""
    base = len(SYLLABLES)
    length = 4 if len(graph) <= base**4 else 6
    number = _permuted(page, base ** (length // 2), seed)
    stem = "".join(SYLLABLES[number // base**place % base] for place in range(length)).capitalize()
    ending = next((letter for letter in ENDINGS if graph.titles.find(stem + letter) is None), "q")
    return stem + ending


def _permuted(number: int, half: int, seed: int) -> int:
    """A Feistel network, which shuffles the numbers below `half` squared."""
    left, right = divmod(number, half)
    for turn in range(ROUNDS):
        noise = hashlib.shake_256(f"{seed}:title:{turn}:{right}".encode()).digest(8)
        left, right = right, (left + int.from_bytes(noise, "little")) % half
    return left * half + right

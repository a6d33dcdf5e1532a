"""Count the information states of one point: the positions, as the mover knows them, that play can reach.

Such a position is the ranks played so far, the hands that they came from and were aimed at, and the mover's cards.
The first two are free of each other, and the third depends only on how many of each rank are gone. So the count is
a sum of products, and needs no walk of the tree.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from card_tennis_agents.methods import Method, method_for
from card_tennis_env import TASKS, CardTennisError, Rules
from card_tennis_env.game.cards import SIDES, SUITS

COPIES = len(SUITS)  # of each rank
BASE = COPIES + 1  # the cards played are named by one number, with a digit for each rank's count


def information_states(rules: Rules) -> int:
    """Both players' together, forced misses included. Suits never matter, so they are not told apart."""
    if method_for(rules) is not Method.TREE:
        raise CardTennisError("Information states are counted only where hands are hidden and dealt for each point.")
    total = 0
    for depth, rallies in enumerate(rallies_by_depth(rules)):
        for (left, right), paths in paths_by_cards_left(rules, depth).items():
            total += paths * sum(count * holdings(unseen, left, right) for unseen, count in rallies.items())
    return total


def paths_by_cards_left(rules: Rules, depth: int) -> Counter[tuple[int, int]]:
    """How many runs of hands and aims lead to a move at this depth, by the mover's cards in each hand."""
    if depth == 0:
        return Counter({(rules.hand_size, rules.hand_size): 1})
    paths: Counter[tuple[int, int]] = Counter()
    for hands in product(SIDES, repeat=depth + 1):  # the serve's hand, then each aim
        if all(hands[player::2].count(side) <= rules.hand_size for player in (0, 1) for side in SIDES):
            own = hands[depth % 2 : depth : 2]
            left, right = (rules.hand_size - own.count(side) for side in SIDES)
            paths[left, right] += 1
    return paths


def rallies_by_depth(rules: Rules) -> Iterator[Counter[tuple[int, ...]]]:
    """For each depth, how many runs of good ranks there are, by the copies of each rank that they leave."""
    yield Counter({(COPIES,) * rules.ranks: 1})
    ranks = range(rules.lowest, rules.lowest + rules.ranks)
    places = BASE ** np.arange(rules.ranks)
    played, runs = places, np.eye(rules.ranks, dtype=np.int64)  # runs is by [cards played, ball]
    for depth in range(1, 4 * rules.hand_size):
        unseen = (COPIES - played[:, None] // places % BASE).astype(np.int8)
        yield _by_copies_left(unseen, runs.sum(axis=1))
        if depth + 1 < 4 * rules.hand_size:
            good = np.array([[rules.beats(rank, ball, rules.direction(depth)) for rank in ranks] for ball in ranks])
            replies = (runs @ good) * (unseen > 0)
            rows, balls = np.nonzero(replies)
            played, new_rows = np.unique(played[rows] + places[balls], return_inverse=True)
            runs = np.zeros((len(played), rules.ranks), np.int64)
            runs[new_rows, balls] = replies[rows, balls]


def _by_copies_left(unseen: np.ndarray, runs: np.ndarray) -> Counter[tuple[int, ...]]:
    """Which rank has how many copies left makes no difference to a count, so each row is sorted."""
    ordered = np.sort(unseen, axis=1)
    _, firsts, kinds = np.unique(ordered @ BASE ** np.arange(unseen.shape[1]), return_index=True, return_inverse=True)
    return Counter(
        {tuple(ordered[first].tolist()): int(runs[kinds == kind].sum()) for kind, first in enumerate(firsts)}
    )


@cache
def holdings(unseen: tuple[int, ...], left: int, right: int) -> int:
    """How many ways there are to fill two hands with ranks, given the copies left of each."""
    if not unseen:
        return 1 if left == right == 0 else 0
    return sum(
        holdings(unseen[1:], left - in_left, right - in_right)
        for in_left in range(left + 1)
        for in_right in range(right + 1)
        if in_left + in_right <= unseen[0]
    )


if __name__ == "__main__":
    for name, task in TASKS.items():
        if method_for(task) is Method.TREE:
            print(f"{name}: {information_states(task):,}")

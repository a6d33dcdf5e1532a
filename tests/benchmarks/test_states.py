from copy import deepcopy
from itertools import combinations_with_replacement, product

import pytest

from benchmarks.reference.states import information_states
from card_tennis_env import TASKS, Card, CardTennisError, Match, Rules, observe
from card_tennis_env.game.cards import SUITS
from helpers import ROOT


def by_brute_force(rules):
    """Play every deal in every way, and count the different observations that a mover has."""
    seen, ranks = set(), range(rules.lowest, rules.lowest + rules.ranks)

    def visit(match):
        if match.mover is not None:
            seen.add(observe(match.view(match.mover))["observation"].tobytes())
            for action in match.legal_actions:
                later = deepcopy(match)
                later.play(action)
                visit(later)

    for hands in product(combinations_with_replacement(ranks, rules.hand_size), repeat=4):
        dealt = [rank for hand in hands for rank in hand]
        if max(map(dealt.count, dealt)) <= len(SUITS):
            cards = [Card(rank, SUITS[dealt[:place].count(rank)]) for place, rank in enumerate(dealt)]
            visit(Match(rules, 0, server=0, decks=[" ".join(map(str, cards))]))
    return len(seen)


@pytest.mark.parametrize(
    "options",
    [
        {"ranks": 3, "hand_size": 1, "ties": "good"},
        {"ranks": 4, "hand_size": 1, "surface": "grass"},
        pytest.param({"ranks": 3, "hand_size": 2, "ties": "good"}, marks=pytest.mark.slow),  # a rank can run out
    ],
    ids=str,
)
def test_the_count_is_that_of_playing_every_deal(options):
    rules = Rules(match="point", **options)
    assert information_states(rules) == by_brute_force(rules)


def test_a_rank_runs_out_at_four():
    """What the slow test above finds by brute force."""
    assert information_states(Rules(ranks=3, hand_size=2, ties="good")) == 42_840


@pytest.mark.parametrize("options", [{"refill": True}, {"open_hands": True}, {"mode": "random"}], ids=str)
def test_other_games_are_refused(options):
    with pytest.raises(CardTennisError, match="counted only"):
        information_states(Rules(**options))


@pytest.mark.parametrize(
    "task", ["small", "medium", *(pytest.param(task, marks=pytest.mark.slow) for task in ("full", "default"))]
)
def test_the_docs_give_each_tasks_count(task):
    lines = (ROOT / "docs/results/benchmark.md").read_text(encoding="utf-8").splitlines()
    row = next(line for line in lines if line.startswith(f"| `{task}` |"))
    assert f"| {information_states(TASKS[task]):,} |" in row

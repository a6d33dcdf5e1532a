"""The best response as a textbook has it, on the plain game's rules: the reference for the fast one.

A history is the deal and the shots. An information state is the set of histories that the responder cannot tell
apart, each with its counterfactual reach: the chance of the deal, and of the agent's shots.
"""

from collections import Counter, defaultdict
from copy import deepcopy
from functools import cache
from itertools import combinations

import numpy as np

from card_tennis_env import Match, observe


def exploitability(agent, rules):
    wins = 0
    for responder in (0, 1):  # player 0 serves
        by_holding = defaultdict(list)
        for hands, chance in deals(rules):
            by_holding[hands[2 * responder : 2 * responder + 2]].append((dealt(rules, hands), chance))
        wins += sum(value(agent, responder, state) for state in by_holding.values())
    return wins / 2 - 0.5


def value(agent, responder, state):
    """The responder's counterfactual value of an information state."""
    match = state[0][0]
    if match.mover is None:
        return sum(reach for _, reach in state) if match.score.winner == responder else 0
    if match.mover == responder:
        return max(
            value(agent, responder, [(after(history, action), reach) for history, reach in state])
            for action in match.legal_actions
        )
    by_action = defaultdict(list)  # the responder sees the agent's shot, so each leads to a state of its own
    for (history, reach), policy in zip(state, policies(agent, state), strict=True):
        for action in np.flatnonzero(policy):
            by_action[action].append((after(history, action), reach * policy[action]))
    return sum(value(agent, responder, later) for later in by_action.values())


def policies(agent, state):
    vectors, masks = zip(*(observe(history.view(history.mover)).values() for history, _ in state), strict=True)
    return agent.probabilities(np.array(vectors), np.array(masks)).astype(float)


def after(history, action):
    later = deepcopy(history)
    later.play(action)
    return later


@cache
def deals(rules):
    """Each way to deal four hands, by rank alone, with its chance."""
    ways = Counter({(): 1})
    for _ in range(4):
        before, ways = ways, Counter()
        for hands, count in before.items():
            left = Counter(card.rank for card in rules.deck) - Counter(rank for hand in hands for rank in hand)
            for hand in combinations(sorted(left.elements()), rules.hand_size):
                ways[*hands, hand] += count
    return [(hands, count / ways.total()) for hands, count in ways.items()]


def dealt(rules, hands):
    deck = list(rules.deck)
    top = [deck.pop([card.rank for card in deck].index(rank)) for hand in hands for rank in hand]
    return Match(rules.replace(match="point"), 0, server=0, decks=[" ".join(map(str, top))])

"""A best response from the middle of a point: what the agent may hold by now, and what each shot is worth."""

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules
from card_tennis_env.game.actions import action_count, card_of

from .best_response import BestResponse, parts, play
from .bounds import UPPER, lower
from .holdings import Weights, holdings
from .nodes import Nodes
from .ranges import Actions, Indices, Packed, Range, one_of_each
from .reach import AgentRange, ResponderRange
from .sampling import Sampler

# Every shot of the agent's is taken to have this much more chance, so that one which it never plays has an answer too.
_TREMBLE = np.float32(1e-9)
_SPARE_HOLDINGS = 4  # times the budget are dealt to the agent, since most would have played other shots
_FEWEST_POSITIONS = 64  # a smaller batch gets the work of so many, as most of its cost is in the calls


def shot_values(
    agent: Agent, rules: Rules, shots: NDArray[np.intp], held: Packed, budget: float, generator: np.random.Generator
) -> Weights:
    """[row, action]: the value of each good shot, for a mover who has seen these [row, shot] shots and `held` these.

    Values compare only within a row. `budget` is as for a `Sampler`.
    """
    rallies, node_of = np.unique(shots.astype(np.uint8), axis=0, return_inverse=True)
    movers = _movers(rules, rallies, node_of, held)
    priority = max(_FEWEST_POSITIONS / len(held), 1)
    sampler, values = Sampler(budget, generator), np.zeros((len(held), action_count(rules)))
    wanted = _SPARE_HOLDINGS * sampler.sample_size(np.ones(len(rallies)), priority * movers.sizes.astype(np.float64))
    counts = np.minimum(wanted, len(holdings(rules).prior)).astype(np.intp)

    for part in parts(counts + movers.sizes):
        nodes, own = Nodes(rules, rallies[part]), movers.at(part)
        entries = np.arange(own.entries)
        responders = ResponderRange(own, entries, np.zeros(own.entries), np.full(own.entries, float(priority)))
        opponents = _agents_range(agent, nodes, counts[part], generator)
        found = BestResponse(agent, rules, sampler).try_shots(nodes, responders, opponents, np.ones(own.entries, bool))
        rows = movers.source[own.source[found.entry]]
        values[rows, found.action] = (lower(found.values) + found.values[:, UPPER]) / 2
    return values


def _movers(rules: Rules, rallies: Actions, node_of: Indices, held: Packed) -> Range:
    """The rows as a range, whose `source` is the row."""
    own_shots = rallies[:, rallies.shape[1] % 2 :: 2]
    as_dealt = held + one_of_each(card_of(own_shots)).sum(axis=1)[node_of]
    rows, deals = np.argsort(node_of), holdings(rules)
    starts = np.concatenate([[0], np.bincount(node_of).cumsum()])
    return Range(starts, held[rows], deals.range(deals.index_of(as_dealt[rows])).dealt, rows)


def _agents_range(agent: Agent, nodes: Nodes, counts: Indices, generator: np.random.Generator) -> AgentRange:
    """Up to so many holdings for each node, with their chances given the agent's shots so far (Bayes' rule)."""
    deals, its_shots = holdings(nodes.rules), range((nodes.depth + 1) % 2, nodes.depth, 2)
    its_cards = np.sort(card_of(nodes.shots[:, its_shots]), axis=1).tolist()
    samples = [deals.sample(count, generator, tuple(cards)) for count, cards in zip(counts, its_cards, strict=True)]
    chosen, shares = map(np.concatenate, zip(*samples, strict=True))
    starts = np.cumsum([0, *(len(sample) for sample, _ in samples)])
    opponents = AgentRange(deals.range(chosen)._replace(starts=starts), np.column_stack([shares, shares]))

    for shot in its_shots:
        policy = Nodes(nodes.rules, nodes.shots[:, :shot]).policy(agent, opponents.range)
        opponents, _ = play(opponents, policy + _TREMBLE, np.arange(len(counts)), nodes.shots[:, shot])
    return opponents._replace(reach=opponents.reach / opponents.range.each(opponents.node_reach))

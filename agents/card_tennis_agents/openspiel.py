"""An OpenSpiel policy as an agent."""

from collections import Counter
from typing import Any

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks, require_same_cards
from card_tennis_env.game import SIDES, hand_of, rank_index_of
from card_tennis_env.observation import rally_in
from card_tennis_env.text import position

from .policy import Policy

Hands = list[list[int]]  # [side]: rank indexes


def from_openspiel(policy: Any, rules: Rules, seed: int | None = None) -> Policy:
    """An agent that plays as this policy does in the OpenSpiel game `card_tennis`, at any score.

    The policy is anything with `action_probabilities(state)`, from Python or C++. It is asked about one position at
    a time, in a state whose hidden cards are made up: it must go by what its player knows.
    """
    return OpenSpielAgent(policy, rules, seed)


class OpenSpielAgent(Policy):
    ignores_score = True  # OpenSpiel's game is one point

    def __init__(self, policy: Any, rules: Rules, seed: int | None = None) -> None:
        from card_tennis_env.openspiel import CardTennisGame  # OpenSpiel is an extra

        if not callable(getattr(policy, "action_probabilities", None)):
            raise CardTennisError(
                f"An OpenSpiel policy has action_probabilities(state), and {type(policy).__name__} has none. "
                "From a solver, pass its average_policy()."
            )
        super().__init__(rules, seed)
        self.name, self._policy = type(policy).__name__, policy
        parameters = CardTennisGame().get_type().parameter_specification
        if beyond := sorted(rules.unusual.keys() - parameters.keys()):
            raise CardTennisError(f"The OpenSpiel game is one Classic point, with no option {beyond[0]}. Leave it out.")
        self._game = CardTennisGame({name: getattr(rules, name) for name in parameters})
        if hasattr(policy, "game"):  # those written in C++ do not say
            if not isinstance(policy.game, CardTennisGame):
                raise CardTennisError(f"{self.name} was made for {policy.game}. Train it on the game card_tennis.")
            require_same_cards(self, policy.game.rules, rules)

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        rows = masks.astype(np.float32)
        for row, observation in zip(rows, observations, strict=True):
            history = _history(self.rules, observation)
            if history is not None:  # a best response also asks about holdings that the rally has ruled out
                row *= self._ask(history, observation, len(row))
        return rows / rows.sum(axis=1, keepdims=True)

    def _ask(self, history: list[int], observation: Floats, actions: int) -> Floats:
        """Weights that need not add up to 1: Deep CFR leaves some of its own on illegal actions."""
        state = self._game.new_initial_state()
        for action in history:
            state.apply_action(action)
        weights = np.zeros(actions, np.float32)
        try:
            for action, probability in self._policy.action_probabilities(state).items():
                weights[action] = probability
        except (LookupError, RuntimeError) as error:  # how a table says that it has no such state
            raise self._blame(f"failed ({type(error).__name__}: {error})", observation) from error
        if not weights[state.legal_actions()].sum() > 0:
            raise self._blame("gave no legal action a chance", observation)
        return weights

    def _blame(self, fault: str, observation: Floats) -> CardTennisError:
        where = position(self.rules, observation)
        return CardTennisError(f"{self.name} {fault}, {where}. Check that it was trained on {self._game}.")


def _history(rules: Rules, observation: Floats) -> list[int] | None:
    """A deal and the shots that lead to the mover's observation, or None if no deal can."""
    shots, plan = rally_in(rules, observation), layout(rules)
    own = _hands(plan.part(observation, "hands"))
    other = _hands(plan.part(observation, "opponent_hands")) if "opponent_hands" in plan else [[], []]
    players = (own, other) if len(shots) % 2 == 0 else (other, own)  # the server first
    for number, shot in enumerate(shots):
        players[number % 2][hand_of(rules, shot)].append(rank_index_of(rules, shot))

    unseen = Counter(card.rank - rules.lowest for card in rules.deck)
    unseen.subtract(rank for hand in (*own, *other) for rank in hand)
    if min(unseen.values()) < 0:
        return None
    spare = unseen.elements()
    for hand in other:
        hand += [next(spare) for _ in range(rules.hand_size - len(hand))]
    return [rank for player in players for hand in player for rank in hand] + shots


def _hands(counts: Floats) -> Hands:
    return [np.repeat(np.arange(counts.shape[1]), counts[side].astype(int)).tolist() for side in SIDES]

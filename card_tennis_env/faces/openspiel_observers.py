"""What OpenSpiel's observers show of a `CardTennisState`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..encoding.layout import layout
from ..encoding.observation import Vector, height, observe
from ..game.actions import action_count
from ..game.cards import SIDES
from ..game.rules import Rules
from ..game.view import View
from ..render.text import hands_in_words, position, shot

if TYPE_CHECKING:
    from .openspiel import CardTennisState

Owners = Callable[[int], tuple[int, ...]]  # whose private cards a player is shown


class Observer:
    """The environment's own observation, which has perfect recall. It is empty until the deal is whole."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._layout = rules, layout(rules)
        self.tensor = np.zeros(self._layout.size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: "CardTennisState", player: int) -> None:
        if state.match is None:
            self.tensor[:] = 0
        elif state.is_terminal():
            self._set_final(state.match.view(player))
        else:
            self.tensor[:] = observe(state.match.view(player))["observation"]

    def string_from(self, state: "CardTennisState", player: int) -> str:
        self.set_from(state, player)
        words = f"player {player} {position(self._rules, self.tensor)}"
        if state.is_terminal():
            serve = state.history()[len(state.dealt)]
            words += f", the end of a point that began with {shot(self._rules, serve)}"
        return words

    def _set_final(self, view: View) -> None:
        """The environment clears the rally when a point ends, so this puts it back.

        A rally that used every card is one shot too long for the observation. No shot follows, so the serve's
        height takes the place of the first direction. Its hand and aim follow from the other shots.
        """
        assert view.last_point is not None
        rally = view.last_point.shots
        (room,) = self._layout.pieces["shot_ranks"].shape
        self.tensor[:] = observe(view._replace(shots=rally[-room:]))["observation"]
        directions = self._layout.part(self.tensor, "directions")
        directions[:] = 0
        if len(rally) > room:
            directions[0] = height(self._rules, rally[0].card.rank)


class FactoredObserver:
    """The public part of a point, the private part, or both. It too is empty until the deal is whole.

    The shots are public. Each player's deal is private, unless hands are open. `tensor` holds these pieces in order:
    `hands` as dealt, by [player, hand, rank index], with zeros for those not shown; then, if the public part is shown,
    `shots`, by [shot, action].
    """

    def __init__(self, rules: Rules, public: bool, owners: Owners) -> None:
        self._rules, self._public, self._owners = rules, public, owners
        held, actions = 2 * len(SIDES) * rules.ranks, action_count(rules)
        self.tensor = np.zeros(held + public * 4 * rules.hand_size * actions, np.float32)
        self.dict: dict[str, Vector] = {"hands": self.tensor[:held].reshape(2, len(SIDES), rules.ranks)}
        if public:
            self.dict["shots"] = self.tensor[held:].reshape(-1, actions)

    def set_from(self, state: "CardTennisState", player: int) -> None:
        self.tensor[:] = 0
        if state.match is None:
            return
        deal = np.reshape(state.dealt, (2, len(SIDES), self._rules.hand_size))
        for owner in self._shown(player):
            self.dict["hands"][owner] = np.eye(self._rules.ranks)[deal[owner]].sum(axis=1)
        for number, action in enumerate(self._shots(state)):
            self.dict["shots"][number, action] = 1

    def string_from(self, state: "CardTennisState", player: int) -> str:
        if state.match is None:
            return ""
        self.set_from(state, player)
        hands = {owner: hands_in_words(self._rules, self.dict["hands"][owner]) for owner in self._shown(player)}
        deals = [f"player {owner} was dealt {cards}" for owner, cards in hands.items()]
        return ", ".join(deals + [shot(self._rules, action) for action in self._shots(state)])

    def _shown(self, player: int) -> tuple[int, ...]:
        if self._rules.open_hands:
            return (0, 1) if self._public else ()
        return self._owners(player)

    def _shots(self, state: "CardTennisState") -> list[int]:
        return state.history()[len(state.dealt) :] if self._public else []

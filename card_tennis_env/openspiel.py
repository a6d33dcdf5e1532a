"""One Classic point as an OpenSpiel game. Importing this module registers it, as `card_tennis`."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .game.actions import action_count, hand_of, rank_index_of
from .game.cards import RANK_NAMES, SIDES, SUITS, Card
from .game.errors import CardTennisError, IllegalAction, suggestion, whole_number, with_install_advice
from .game.match import Match
from .game.rules import Rules
from .game.view import View
from .observation import Vector, height, layout, observe
from .text import hands_in_words, position, shot

with with_install_advice():
    import pyspiel

__all__ = ["CardTennisGame", "CardTennisState"]

Owners = Callable[[int], tuple[int, ...]]  # whose private cards a player is shown


# The options known to hold for a lone Classic point with one deal. A new rule stays out until it is listed.
_PARAMETERS = {name: getattr(Rules, name) for name in ("surface", "ties", "ranks", "hand_size", "open_hands")}
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_OWNERS: dict[Any, Owners] = {
    pyspiel.PrivateInfoType.NONE: lambda player: (),
    pyspiel.PrivateInfoType.SINGLE_PLAYER: lambda player: (player,),
    pyspiel.PrivateInfoType.ALL_PLAYERS: lambda player: (0, 1),
}
_TYPE = pyspiel.GameType(
    short_name="card_tennis",
    long_name="Card Tennis, one point",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


class CardTennisGame(pyspiel.Game):  # type: ignore[misc]
    """One Classic point, which `pyspiel.load_game("card_tennis", params)` returns."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = _rules(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=action_count(rules),
            max_chance_outcomes=rules.ranks,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=4 * rules.hand_size,
        )
        super().__init__(_TYPE, info, params or {})

    @cached_property
    def rules(self) -> Rules:
        return _rules(self.get_parameters())

    def new_initial_state(self) -> "CardTennisState":
        return CardTennisState(self)

    def max_chance_nodes_in_history(self) -> int:
        return int(self.max_game_length())

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "Observer | FactoredObserver":
        if params:
            raise CardTennisError(f"The observers of card_tennis take no parameters, not {params}.")
        if kind is None or (kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER):
            return Observer(self.rules)
        return FactoredObserver(self.rules, kind.public_info, _OWNERS[kind.private_info])


class CardTennisState(pyspiel.State):  # type: ignore[misc]
    """A state of that game. Its first moves are chance moves, which deal ranks, since suits never matter.

    The plain game then plays the point, and player 0 serves.
    """

    def __init__(self, game: CardTennisGame) -> None:
        super().__init__(game)
        self.rules = game.rules
        self.dealt: tuple[int, ...] = ()  # rank indices: player 0's left hand and right, then player 1's
        self.match: Match | None = None

    def current_player(self) -> int:
        if self.match is None:
            return _CHANCE
        return _TERMINAL if self.match.mover is None else self.match.mover

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.match is not None:
            raise CardTennisError("Chance has no move here: the deal is whole.")
        left = self._deck_without(self.dealt)
        total = left.total()
        return [(rank_index, count / total) for rank_index, count in left.items()]

    def is_terminal(self) -> bool:
        return self.match is not None and self.match.mover is None

    def returns(self) -> list[float]:
        if self.match is None or self.match.score.winner is None:
            return [0.0, 0.0]
        return [1.0, -1.0] if self.match.score.winner == 0 else [-1.0, 1.0]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "CardTennisState":
        """A state that this player cannot tell from this one: the cards that it has not seen are dealt afresh.

        `sampler` gives uniform numbers from 0 up to 1.
        """
        known = self._cards_known_to(whole_number("player", player, 0, 1))
        unseen = list(self._deck_without(tuple(card for card in known if card is not None)).elements())
        state: CardTennisState = self.get_game().new_initial_state()
        for card in known:
            state.apply_action(unseen.pop(int(sampler() * len(unseen))) if card is None else card)
        for action in self.history()[len(known) :]:
            state.apply_action(action)
        return state

    def _cards_known_to(self, player: int) -> list[int | None]:
        """The deal, with None for each of the opponent's cards that has not been shown."""
        rules, opponent = self.rules, 1 - player
        if rules.open_hands:
            return list(self.dealt)
        played = [turn.action for turn in self.full_history() if turn.player == opponent]
        known: list[int | None] = list(self.dealt)
        for hand in SIDES:
            shown = [rank_index_of(rules, action) for action in played if hand_of(rules, action) == hand]
            first = (len(SIDES) * opponent + hand) * rules.hand_size
            for place in range(first, min(first + rules.hand_size, len(known))):
                known[place] = shown.pop() if shown else None
        return known

    def _deck_without(self, rank_indices: tuple[int, ...]) -> Counter[int]:
        return Counter(dict.fromkeys(range(self.rules.ranks), len(SUITS))) - Counter(rank_indices)

    def _legal_actions(self, player: int) -> list[int]:
        assert self.match is not None
        return self.match.legal_actions

    def _apply_action(self, action: int) -> None:
        if self.match is not None:
            self.match.play(action)
            return
        if not 0 <= action < self.rules.ranks or self.dealt.count(action) == len(SUITS):
            raise IllegalAction(f"Chance cannot deal {action} here. Choose from chance_outcomes().")
        self.dealt += (action,)
        if len(self.dealt) == 4 * self.rules.hand_size:
            self.match = Match(self.rules, 0, server=0, decks=[self._deck()])

    def _deck(self) -> str:
        """The deal as cards: each rank takes the suits in turn."""
        cards = []
        for place, rank_index in enumerate(self.dealt):
            suit = SUITS[self.dealt[:place].count(rank_index)]
            cards.append(Card(self.rules.lowest + rank_index, suit))
        return " ".join(map(str, cards))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"deal {RANK_NAMES[self.rules.lowest + action]}"
        return shot(self.rules, action)

    def __str__(self) -> str:
        return ", ".join(self._action_to_string(turn.player, turn.action) for turn in self.full_history())


def _rules(parameters: dict[str, Any]) -> Rules:
    for name in parameters.keys() - _PARAMETERS.keys():
        raise CardTennisError(f"OpenSpiel's card_tennis has no parameter {name!r}. {suggestion(name, _PARAMETERS)}")
    return Rules(match="point").replace(**parameters)


class Observer:
    """The environment's own observation, which has perfect recall. It is empty until the deal is whole."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._layout = rules, layout(rules)
        self.tensor = np.zeros(self._layout.size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: CardTennisState, player: int) -> None:
        if state.match is None:
            self.tensor[:] = 0
        elif state.is_terminal():
            self._set_final(state.match.view(player))
        else:
            self.tensor[:] = observe(state.match.view(player))["observation"]

    def string_from(self, state: CardTennisState, player: int) -> str:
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

    def set_from(self, state: CardTennisState, player: int) -> None:
        self.tensor[:] = 0
        if state.match is None:
            return
        deal = np.reshape(state.dealt, (2, len(SIDES), self._rules.hand_size))
        for owner in self._shown(player):
            self.dict["hands"][owner] = np.eye(self._rules.ranks)[deal[owner]].sum(axis=1)
        for number, action in enumerate(self._shots(state)):
            self.dict["shots"][number, action] = 1

    def string_from(self, state: CardTennisState, player: int) -> str:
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

    def _shots(self, state: CardTennisState) -> list[int]:
        return state.history()[len(state.dealt) :] if self._public else []


pyspiel.register_game(_TYPE, CardTennisGame)

"""One Classic point as an OpenSpiel game. Importing this module registers it as `card_tennis`.

Chance deals ranks, since suits never matter. The plain game then plays the point, and player 0 serves.
"""

from collections import Counter
from typing import Any

import numpy as np

from .encoding.layout import layout
from .encoding.observation import observe
from .game.actions import action_count
from .game.cards import RANK_NAMES, SUITS, Card
from .game.errors import CardTennisError
from .game.match import Match
from .game.rules import Rules
from .render.text import position, shot

try:
    import pyspiel
except ImportError:
    raise ImportError('This needs OpenSpiel. Run: pip install "card-tennis[openspiel]"') from None

_PARAMETERS = {name: getattr(Rules, name) for name in ("surface", "ties", "ranks", "hand_size", "open_hands")}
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

    def new_initial_state(self) -> "CardTennisState":
        return CardTennisState(self)

    def max_chance_nodes_in_history(self) -> int:
        return int(self.max_game_length())

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "_Observer":
        if params or (kind and (not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER)):
            raise CardTennisError("card_tennis has one observer: all that a player has seen of the point.")
        return _Observer(_rules(self.get_parameters()))


class CardTennisState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: CardTennisGame) -> None:
        super().__init__(game)
        self.rules = _rules(game.get_parameters())
        self.dealt: list[Card] = []
        self.match: Match | None = None

    def current_player(self) -> int:
        if self.match is None:
            return int(pyspiel.PlayerId.CHANCE)
        return int(pyspiel.PlayerId.TERMINAL) if self.match.mover is None else self.match.mover

    def chance_outcomes(self) -> list[tuple[int, float]]:
        left = Counter(card.rank - self.rules.lowest for card in self.rules.deck if card not in self.dealt)
        return [(rank, count / left.total()) for rank, count in left.items()]

    def is_terminal(self) -> bool:
        return self.match is not None and self.match.mover is None

    def returns(self) -> list[float]:
        winner = None if self.match is None else self.match.score.winner
        return [0.0 if winner is None else 1.0 if winner == player else -1.0 for player in (0, 1)]

    def _legal_actions(self, player: int) -> list[int]:
        assert self.match is not None
        return [int(action) for action in np.flatnonzero(observe(self.match.view(player))["action_mask"])]

    def _apply_action(self, action: int) -> None:
        if self.match is not None:
            self.match.play(action)
            return
        rank = self.rules.lowest + action
        self.dealt.append(Card(rank, SUITS[sum(card.rank == rank for card in self.dealt)]))
        if len(self.dealt) == 4 * self.rules.hand_size:
            self.match = Match(self.rules, 0, server=0, decks=[" ".join(map(str, self.dealt))])

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"deal {RANK_NAMES[self.rules.lowest + action]}"
        return shot(self.rules, action)

    def __str__(self) -> str:
        return ", ".join(self._action_to_string(turn.player, turn.action) for turn in self.full_history())


class _Observer:
    """The environment's own observation, which has perfect recall. It is empty until the deal is whole."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self.tensor = rules, np.zeros(layout(rules).size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: CardTennisState, player: int) -> None:
        self.tensor[:] = 0 if state.match is None else observe(state.match.view(player))["observation"]

    def string_from(self, state: CardTennisState, player: int) -> str:
        self.set_from(state, player)
        return f"player {player} {position(self._rules, self.tensor)}"


def _rules(parameters: dict[str, Any]) -> Rules:
    return Rules(match="point").replace(**parameters)


pyspiel.register_game(_TYPE, CardTennisGame)

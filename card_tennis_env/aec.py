"""The PettingZoo environments. The others take their players' names and their options for a reset."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import logger, spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from .engine.batch import REWARDS
from .engine.match import CompiledMatch
from .game.chance import NEXT_MATCH, checked_seed, parse_decks, random_bits
from .game.errors import CardTennisError, IllegalAction, one_of, suggestion, true_or_false, whole_number
from .game.rules import Rules
from .game.view import View
from .observation import Observation, observe
from .spaces import ActionSpace, observation_space, state_space
from .text import ansi

ByAgent = dict[str, Any]
PLAYERS = ("player_0", "player_1")
_PETTINGZOOS_PROBE = "options"  # its api_test passes this key, to see that an unknown one is no error
_SEATS = {"player_0": 0, "player_1": 1}
_OTHER = {"player_0": "player_1", "player_1": "player_0"}
_VIEWERS = {**_SEATS, "spectator": None}
_NO_MATCH_YET = "There is no match yet. Call reset() first."
# Copying a dict is several times quicker than building it.
_NO_REWARDS = dict.fromkeys(PLAYERS, 0.0)
_PAID_TO = ({"player_0": 1.0, "player_1": -1.0}, {"player_0": -1.0, "player_1": 1.0})
_NEITHER, _BOTH = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, True)


class ResetOptions(NamedTuple):
    """The `options` of a reset, checked."""

    server: int | None = None
    decks: Sequence[str] = ()


NO_OPTIONS = ResetOptions()


def seat_of(name: str, player: object) -> int:
    """Return the seat of "player_0" or "player_1". Any other value is refused under this option's name."""
    return PLAYERS.index(one_of(name, player, PLAYERS))


def reset_options(options: Mapping[str, Any] | None, rules: Rules) -> ResetOptions:
    """Check the `options` of a reset. An unknown one only warns, as PettingZoo's own test demands."""
    if options is None:
        return NO_OPTIONS
    if not isinstance(options, Mapping):
        raise CardTennisError(f'options must be a dict, such as {{"server": "player_1"}}, not {options!r}.')
    for name in options.keys() - {*ResetOptions._fields, _PETTINGZOOS_PROBE}:
        warnings.warn(f"reset() ignores the option {name!r}. {suggestion(name, ResetOptions._fields)}", stacklevel=3)
    server, decks = options.get("server"), options.get("decks", ())
    parse_decks(decks, rules)  # so that a bad one is refused before anything is reset
    return ResetOptions(None if server is None else seat_of("server", server), tuple(decks))


class CardTennisEnv(AECEnv):  # type: ignore[misc]
    """Card Tennis for two agents who take turns. Every option of `Rules` is a keyword.

    It checks actions and the order of calls itself, so it needs none of PettingZoo's wrappers.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "card_tennis_v0",
        "render_modes": ["ansi", "human", "rgb_array"],
        "render_fps": 1,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        *,
        reward: str = "match",
        max_cycles: int | None = None,
        info: str = "full",
        last_point: bool = False,
        render_mode: str | None = None,
        render_view: str = "player_0",
        **options: Any,
    ) -> None:
        super().__init__()
        self.rules = Rules().replace(**options)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        self.last_point = true_or_false("last_point", last_point)
        modes = self.metadata["render_modes"]
        self.render_mode = None if render_mode is None else one_of("render_mode", render_mode, modes)
        self._viewer = one_of("render_view", render_view, _VIEWERS)
        self._pays_points = one_of("reward", reward, REWARDS) == "point"
        info = one_of("info", info, ("full", "flat", "numeric"))
        self._full_info = info == "full"
        self.players_in_info = (0, 1) if info == "numeric" else PLAYERS
        self._match: CompiledMatch | None = None
        self.agents: list[str] = []

        self.possible_agents = list(PLAYERS)
        self.action_spaces = {agent: ActionSpace(self.rules) for agent in PLAYERS}
        self.observation_spaces = {agent: observation_space(self.rules, self.last_point) for agent in PLAYERS}
        self.state_space = state_space(self.rules)

    def view(self, agent: str) -> View:
        """The plain game as that agent, or "spectator", sees it."""
        return self._started().view(_VIEWERS[one_of("agent", agent, _VIEWERS)])

    def state(self) -> NDArray[np.float32]:
        """All the cards, for a central critic: what player_0 observes, and then what is hidden from it."""
        return self._started().central_state()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> ActionSpace:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        server, decks = reset_options(options, self.rules)
        match = self._match
        seed = random_bits(match.seed, NEXT_MATCH) if seed is None and match else checked_seed(seed)
        match = match or CompiledMatch(self.rules)
        match.start(seed, server, decks)

        self._match = match
        self.agents = list(PLAYERS)
        self.agent_selection = PLAYERS[match.mover]
        self.rewards, self._cumulative_rewards = _NO_REWARDS.copy(), _NO_REWARDS.copy()
        self.terminations, self.truncations = _NEITHER.copy(), _NEITHER.copy()
        self._begin_point(match, last_point=None)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        match = self._match or self._started()
        if agent == PLAYERS[match.mover] and not self.last_point:  # the busiest path, so it makes no call
            return {"observation": match.vector.copy(), "action_mask": match.mask.copy()}
        seat = _SEATS[agent] if agent in _SEATS else seat_of("agent", agent)
        return observe(match.view(seat), last_point=True) if self.last_point else match.observe(seat)

    def uncopied_observation(self) -> Observation:
        # The mover's, without the last point and without a copy: the next shot rewrites it.
        return (self._match or self._started()).movers_observation

    def agent_iter(self, max_iter: int = 2**63) -> "_Turns":
        self._started()
        return _Turns(self, max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._match is None:
            raise RuntimeError(_NO_MATCH_YET)
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def step(self, action: int | np.integer | None) -> None:
        match = self._match
        if match is None or not self.agents:
            raise RuntimeError("No match is in play. Call reset() to start one.")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return

        winner = match.play(action)
        self._cumulative_rewards[agent] = 0.0
        self.rewards = _NO_REWARDS.copy()
        self.agent_selection = PLAYERS[match.mover]
        if winner >= 0:
            self._end_point(match, winner, agent)
        if self.max_cycles and len(match.actions) >= 2 * self.max_cycles and not self.terminations[agent]:
            self.truncations = _BOTH.copy()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | NDArray[np.uint8] | None:
        if self.render_mode is None:
            logger.warn("render() draws nothing without a render_mode. Pass one to env().")
            return None
        view = self.view(self._viewer)
        if self.render_mode == "rgb_array":
            from .picture import paint  # Pillow loads only for those who ask for pictures

            return paint(view, PLAYERS)
        if self.render_mode == "ansi":
            return ansi(view, PLAYERS)
        print(ansi(view, PLAYERS), end="\n\n")
        return None

    def close(self) -> None:
        """There is nothing to release."""

    def _started(self) -> CompiledMatch:
        if self._match is None:
            raise RuntimeError(_NO_MATCH_YET)
        return self._match

    def _end_point(self, match: CompiledMatch, winner: int, hitter: str) -> None:
        over = match.standing.winner is not None
        if over or self._pays_points:
            self.rewards = _PAID_TO[winner].copy()
            self._accumulate_rewards()
        if over:
            self.terminations = _BOTH.copy()
            self.agent_selection = _OTHER[hitter]
        point = {
            "server": PLAYERS[self._server],
            "winner": PLAYERS[winner],
            "reason": "no_card" if PLAYERS[winner] == hitter else "miss",
            "cards": match.last_rally,
        }
        self._begin_point(match, point)

    def _begin_point(self, match: CompiledMatch, last_point: dict[str, Any] | None) -> None:
        self._server = server = match.mover
        _, _, _, games, sets, earlier_sets, winner = match.standing
        info: dict[str, Any] = {
            "points": match.points,
            "sets": sets,
            "server": self.players_in_info[server],
            "points_played": match.points_played,
            "games": [*earlier_sets, games],
            "winner": None if winner is None else PLAYERS[winner],
            "last_point": last_point,
        }
        if not self._full_info:  # these change their shape, which libraries that keep infos in arrays cannot take
            del info["games"], info["winner"], info["last_point"]
        self.infos = {"player_0": info, "player_1": info.copy()}


class _Turns:
    """PettingZoo's own iterable, as a generator, which takes a third of the time for each turn."""

    def __init__(self, env: CardTennisEnv, most: int) -> None:
        self._env, self._most = env, most

    def __iter__(self) -> Iterator[str]:
        env, left = self._env, self._most
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class ParallelCardTennisEnv(turn_based_aec_to_parallel_wrapper):  # type: ignore[misc]
    """PettingZoo's turn-based conversion: both seats observe at every step, and only the mover's action is played.

    The conversion names the mover in infos that the AEC environment reuses, and not at a reset or at the end.
    Here each step has new infos, which always name one.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observations, infos = super().reset(seed, options)
        return observations, self._naming_the_mover(infos)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.aec_env.agents:
            raise RuntimeError("No match is in play. Call reset() to start one.")
        if (mover := self.aec_env.agent_selection) not in actions:
            raise IllegalAction(f"It is {mover}'s turn, and there is no action for it.")
        observations, rewards, terminations, truncations, infos = super().step(actions)
        self.agents = list(self.aec_env.agents)
        return observations, rewards, terminations, truncations, self._naming_the_mover(infos)

    def _naming_the_mover(self, infos: ByAgent) -> ByAgent:
        mover = self.aec_env.players_in_info[PLAYERS.index(self.aec_env.agent_selection)]
        return {agent: {**info, "active_agent": mover} for agent, info in infos.items()}

"""The PettingZoo environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import logger, spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from ..batch.compiled_match import CompiledMatch
from ..batch.env import REWARDS
from ..encoding.observation import Observation
from ..encoding.spaces import action_space, observation_space
from ..game.chance import NEXT_MATCH, random_bits
from ..game.errors import one_of, whole_number
from ..game.rules import Rules
from ..game.score import Score
from ..game.view import View
from ..render.text import describe

PLAYERS = ("player_0", "player_1")
_SEATS = {"player_0": 0, "player_1": 1, "spectator": None}
_NO_REWARDS = dict.fromkeys(PLAYERS, 0.0)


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
        render_mode: str | None = None,
        render_view: str = "player_0",
        **options: Any,
    ) -> None:
        super().__init__()
        self.rules = Rules().replace(**options)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        modes = self.metadata["render_modes"]
        self.render_mode = None if render_mode is None else one_of("render_mode", render_mode, modes)
        self._viewer = one_of("render_view", render_view, _SEATS)
        self._pays_points = one_of("reward", reward, REWARDS) == "point"
        self._full_info = one_of("info", info, ("full", "flat")) == "full"
        self._match: CompiledMatch | None = None
        self.agents: list[str] = []

        self.possible_agents = list(PLAYERS)
        self.action_spaces = {agent: action_space(self.rules) for agent in PLAYERS}
        self.observation_spaces = {agent: observation_space(self.rules) for agent in PLAYERS}

    def view(self, agent: str) -> View:
        """The plain game as that agent, or "spectator", sees it."""
        return self._started().view(_SEATS[one_of("agent", agent, _SEATS)])

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        options = options or {}
        if seed is None and self._match:
            seed = random_bits(self._match.seed, NEXT_MATCH)
        server = options.get("server")
        if server is not None:
            server = PLAYERS.index(one_of("server", server, PLAYERS))
        self._match = CompiledMatch(self.rules, seed, server, options.get("decks", ()))

        self._shots = 0
        self.agents = list(PLAYERS)
        self.agent_selection = PLAYERS[self._match.score.server]
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self.infos = self._infos(self._match.score, self._match.score.server, None)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        return (self._match or self._started()).observe(PLAYERS.index(agent))

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._started()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        match, agent = self._match or self._started(), self.agent_selection
        seen = match.observe(PLAYERS.index(agent)) if observe else None
        return (
            seen,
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
        self._shots += 1
        self._cumulative_rewards[agent] = 0.0
        self.rewards = _NO_REWARDS.copy()
        if winner >= 0:
            reason = "no_card" if PLAYERS[winner] == agent else "miss"
            point = {"server": PLAYERS[self._server], "winner": PLAYERS[winner], "reason": reason, "cards": match.cards}
            self.infos = self._infos(match.score, match.score.server if match.mover is None else match.mover, point)
            if self._pays_points or match.mover is None:
                self.rewards[PLAYERS[winner]], self.rewards[PLAYERS[1 - winner]] = 1.0, -1.0
                self._accumulate_rewards()

        if match.mover is None:
            self.terminations = dict.fromkeys(PLAYERS, True)
            self.agent_selection = PLAYERS[1 - PLAYERS.index(agent)]
        else:
            self.agent_selection = PLAYERS[match.mover]
            if self.max_cycles and self._shots >= 2 * self.max_cycles:
                self.truncations = dict.fromkeys(PLAYERS, True)
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | NDArray[np.uint8] | None:
        if self.render_mode is None:
            logger.warn("render() draws nothing without a render_mode. Pass one to env().")
            return None
        view = self.view(self._viewer)
        if self.render_mode == "rgb_array":
            from ..render.picture import paint  # Pillow loads only for those who ask for pictures

            return paint(view, PLAYERS)
        if self.render_mode == "ansi":
            return describe(view, PLAYERS)
        print(describe(view, PLAYERS), end="\n\n")
        return None

    def close(self) -> None:
        """There is nothing to release."""

    def _started(self) -> CompiledMatch:
        if self._match is None:
            raise RuntimeError("There is no match yet. Call reset() first.")
        return self._match

    def _infos(self, score: Score, server: int, last_point: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
        self._server = server
        info: dict[str, Any] = {
            "points": score.points,
            "sets": score.sets,
            "server": PLAYERS[server],
            "points_played": self._started().points,
        }
        if self._full_info:  # these change their shape, which libraries that keep infos in arrays cannot take
            winner = None if score.winner is None else PLAYERS[score.winner]
            info |= {"games": score.games_by_set, "winner": winner, "last_point": last_point}
        return {PLAYERS[0]: info, PLAYERS[1]: info.copy()}

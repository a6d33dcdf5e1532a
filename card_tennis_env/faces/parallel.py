"""The PettingZoo parallel environment."""

from typing import Any

from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from ..game.errors import IllegalAction
from .options import PLAYERS

ByAgent = dict[str, Any]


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

"""The batch environment."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..encoding.layout import layout
from ..game.actions import action_count
from ..game.chance import NEXT_MATCH, checked_seed, parse_decks, random_bits
from ..game.errors import CardTennisError, IllegalAction, one_of, whole_number
from ..game.rules import Rules
from .state import GAME, NO_SERVER, SET_DEAL
from .tables import rule_book, score_table

MAX_ENVS = 2**24
REWARDS = ("match", "point")


class BatchStep(NamedTuple):
    """What `reset` and `step` return: new arrays each time, with a row for each game."""

    observation: NDArray[np.float32]  # [games, size]: the mover's
    action_mask: NDArray[np.int8]  # [games, actions]: the mover's
    player: NDArray[np.int8]  # [games]: the seat that moves next
    rewards: NDArray[np.float32]  # [games, seat]: what this step paid
    done: NDArray[np.bool_]  # [games]: a match ended, and the fields above `rewards` show the next one
    point_server: NDArray[np.int8]  # [games]: who served the point that this step ended, or -1
    point_winner: NDArray[np.int8]  # [games]: who won it, or -1
    point_length: NDArray[np.int8]  # [games]: its shots, a miss included, or 0


class BatchEnv:
    """Many matches stepped at once. Every option of `Rules` is a keyword.

    `threads` splits each step among that many of Numba's threads. The results are the same for any number.
    """

    def __init__(
        self, num_envs: int, seed: int | None = 0, *, reward: str = "match", threads: int = 1, **options: Any
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.rules = Rules().replace(**options)
        self._seed = checked_seed(seed)
        self._threads = whole_number("threads", threads, 1)
        self._book = rule_book(self.rules, one_of("reward", reward, REWARDS) == "point")
        self._scores = score_table(self.rules)
        self._widths = layout(self.rules).size, action_count(self.rules)
        self._games = np.zeros(0, GAME)
        self._set_deals: NDArray[np.void] = np.zeros((self.num_envs, 0), SET_DEAL)
        self._legal = np.zeros(self.num_envs, np.uint64)
        self._everyone = np.ones(self.num_envs, bool)

    def reset(
        self,
        seed: int | Sequence[int] | NDArray[np.integer] | None = None,
        *,
        servers: ArrayLike | None = None,
        decks: Sequence[Sequence[str]] | None = None,
        mirrored: ArrayLike = False,
    ) -> BatchStep:
        """Start every game afresh.

        `seed` is one number for the batch, or one a game: that game then deals what `Match` and the AEC
        environment deal from it. `servers` replaces the toss of every match with seat 0 or 1. `decks` has
        a list of set deals for each game's first match. In `mirrored` games the two seats swap cards and
        serves. `servers` and `mirrored` take one value for all games, or one a game.
        """
        from . import kernel  # Numba takes a moment to load, so it waits for the first use

        games = np.zeros(self.num_envs, GAME)
        games["first_server"] = NO_SERVER if servers is None else self._flags("servers", servers)
        games["mirrored"] = self._flags("mirrored", mirrored)
        set_deals = self._stacked(games, decks)
        if isinstance(seed, Sequence | np.ndarray):
            fits = isinstance(seed, np.ndarray) and seed.dtype == np.uint64
            seeds = seed if fits else np.array([checked_seed(one) for one in seed], np.uint64)
            games["seed"] = self._per_game("seed", seeds)
        else:
            batch_seed = self._seed if seed is None else checked_seed(seed)
            games["seed"] = kernel.seeds_from(np.uint64(batch_seed), self.num_envs)
            self._seed = random_bits(batch_seed, NEXT_MATCH)
        kernel.start(games, self._book, self._scores, set_deals)
        self._games, self._set_deals = games, set_deals
        return self._look()

    def step(self, actions: ArrayLike, where: ArrayLike | None = None) -> BatchStep:
        """Play one shot in every game, or only in those `where` says. A finished match restarts at once."""
        from . import kernel

        self._require_games()
        shots = self._per_game("actions", actions)
        if shots.dtype.kind not in "iu":
            raise IllegalAction(f"Actions are whole numbers, not {shots.dtype}.")
        shots = np.require(shots, np.int64, ["C", "W"])
        moving = self._everyone if where is None else np.require(self._per_game("where", where), bool, ["C", "W"])
        if (game := kernel.first_illegal(self._legal, shots, moving)) >= 0:
            legal = [action for action in range(self._widths[1]) if int(self._legal[game]) >> action & 1]
            raise IllegalAction(f"Action {shots[game]} is illegal in game {game}, which allows {legal}.")
        return self._advance(shots, moving)

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of the whole state, generators included, as plain arrays that `numpy.savez` takes."""
        self._require_games()
        return {
            **{name: self._games[name].copy() for name in GAME.names or ()},
            **{f"set_deal_{name}": self._set_deals[name].copy() for name in SET_DEAL.names or ()},
            "batch_seed": np.array(self._seed, np.uint64),
            "made_for": np.array(self._signature()),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> BatchStep:
        """Go back to what `state()` gave, in a batch of the same size and rules."""
        if str(state.get("made_for")) != self._signature():
            raise CardTennisError(f"That state is for {state.get('made_for')}, not {self._signature()}.")
        games = np.zeros(self.num_envs, GAME)
        set_deals = np.zeros(state["set_deal_stock_set"].shape, SET_DEAL)
        for name in GAME.names or ():
            games[name] = state[name]
        for name in SET_DEAL.names or ():
            set_deals[name] = state[f"set_deal_{name}"]
        self._games, self._set_deals, self._seed = games, set_deals, int(state["batch_seed"])
        return self._look()

    def _abandon(self, where: NDArray[np.bool_]) -> None:
        """Skip to the next match in these games."""
        from . import kernel

        games = self._games[where]
        games["seed"], games["set_deals"] = [random_bits(seed, NEXT_MATCH) for seed in games["seed"].tolist()], 0
        kernel.start(games, self._book, self._scores, self._set_deals[where])
        self._games[where] = games

    def _look(self) -> BatchStep:
        return self._advance(np.zeros(self.num_envs, np.int64), ~self._everyone)

    def _advance(self, actions: NDArray[np.int64], moving: NDArray[np.bool_]) -> BatchStep:
        from . import kernel

        count, (size, choices) = self.num_envs, self._widths
        player, server, winner, length = np.empty((4, count), np.int8)
        observation, mask = np.empty((count, size), np.float32), np.empty((count, choices), np.int8)
        rewards, done = np.empty((count, 2), np.float32), np.empty(count, bool)
        result = observation, mask, player, rewards, done, server, winner, length
        state = self._kernel_state()
        if self._threads == 1:
            kernel.advance(0, count, state, actions, moving, result)
        else:
            kernel.advance_in_parts(self._threads, state, actions, moving, result)
        return BatchStep(*result)

    def _kernel_state(self) -> tuple[NDArray[Any], ...]:
        return self._games, self._book, self._scores, self._set_deals, self._legal

    def _stacked(self, games: NDArray[np.void], decks: Sequence[Sequence[str]] | None) -> NDArray[np.void]:
        """Each set deal as a stock, which is drawn from its end."""
        if decks is not None and len(decks) != self.num_envs:
            raise CardTennisError(f"decks needs a list of deals for each of the {self.num_envs} games.")
        tops = [parse_decks(deals, self.rules) for deals in decks or ()]
        set_deals = np.zeros((self.num_envs, max(map(len, tops), default=0)), SET_DEAL)
        for game, deals in enumerate(tops):
            games["set_deals"][game] = len(deals)
            for deal, top in enumerate(deals):
                cards = [card for card in self.rules.deck if card not in top] + top[::-1]
                set_deals["stock"][game, deal, : len(cards)] = list(map(self.rules.deck.index, cards))
                set_deals["stock_set"][game, deal] = len(top)
        return set_deals

    def _per_game(self, name: str, values: ArrayLike) -> NDArray[Any]:
        array = np.asarray(values)
        if array.shape != (self.num_envs,):
            raise CardTennisError(f"{name} needs the shape ({self.num_envs},), not {array.shape}.")
        return array

    def _flags(self, name: str, values: ArrayLike) -> NDArray[Any]:
        array = self._per_game(name, values) if np.ndim(values) else np.asarray(values)
        if not np.isin(array, (0, 1)).all():
            raise CardTennisError(f"{name} takes only 0 and 1.")
        return array

    def _require_games(self) -> None:
        if not len(self._games):
            raise RuntimeError("There are no games yet. Call reset() first.")

    def _signature(self) -> str:
        return f"version 1, {self.num_envs} games of {self.rules}"

"""One Classic point as a pure JAX environment, with Pgx's interface. See docs/train/many-games.md.

What beats what, and the values in an observation, come from the plain game's tables. A test plays the two side by side.
Hands are packed into integers, and short loops are unrolled, because XLA is slow on a CPU with small arrays.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .agent import checked_rules
from .engine.tables import rule_book
from .game.actions import action_count, aim_of, hand_of, rank_index_of
from .game.cards import SUITS
from .game.errors import CardTennisError, one_of, with_install_advice
from .game.rules import TASKS, Rules
from .game.score import Score
from .observation import DIRECTIONS_AHEAD, SCORE_PIECES, layout, score_values
from .text import position

with with_install_advice():
    import jax
    import jax.numpy as jnp
    import pgx
    import svgwrite
    from jax import Array
    from pgx._src import api_test, struct

__all__ = ["CardTennis", "State", "make"]

_ID = "card_tennis"
# Pgx has no registry, and its api_test refuses any id but those of its own games. This adds ours, for that test alone.
api_test.EnvId = Literal[api_test.EnvId, _ID]


@struct.dataclass
class State(pgx.State):  # type: ignore[misc]
    """Pgx's state. Its `observation` is the vector that the other environments give the current player."""

    _rules: Rules = struct.field(pytree_node=False)
    _server: Array
    _winner: Array  # or -1 while the point goes on
    _hands: Array  # [player, hand]: four bits for each card dealt, which hold its rank index + 1, or 0 once played
    _ball: Array  # its rank index, or -1 before the serve
    _rally: Array  # [piece, age]: the observation's shot_ranks, shot_hands and shot_aims

    @property
    def env_id(self) -> str:
        return _ID

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """Each game as a line of text, which says what the current player sees."""
        games = np.ravel(self.current_player), np.ravel(self._winner), np.atleast_2d(np.asarray(self.observation))
        lines = [
            f"player {player} {position(self._rules, vector)}" if winner < 0 else f"player {winner} won the point"
            for player, winner, vector in zip(*games, strict=True)
        ]
        em, (ink, paper) = 14 * (scale or 1), ("white", "black") if color_theme == "dark" else ("black", "white")
        size = em * (0.62 * max(map(len, lines)) + 2), em * (1.5 * len(lines) + 1)
        drawing = svgwrite.Drawing(size=size, style=f"font: {em}px monospace; fill: {ink}; background: {paper}")
        for number, line in enumerate(lines, start=1):
            drawing.add(drawing.text(line, (em, 1.5 * em * number)))
        return str(drawing.tostring())

    def save_svg(self, filename: str | Path, **style: Any) -> None:
        Path(filename).write_text(self.to_svg(**style), encoding="utf-8")


class CardTennis(pgx.Env):  # type: ignore[misc]
    """What `make` returns. An episode is one point under its `rules`. The winner gets 1, and the loser -1."""

    id, version, num_players = _ID, "v0", 2

    def __init__(self, rules: Rules) -> None:
        if not (rules.classic and rules.independent_points):
            raise CardTennisError("The JAX environment plays only Classic without refill. Use BatchEnv instead.")
        if rules.match != "point":
            raise CardTennisError(f'The JAX environment plays one point, not {rules.match}. Add match="point".')
        self.rules, self._layout = rules, layout(rules)
        book = rule_book(rules, pays_points=False)[0]
        self._book = {name: jnp.asarray(book[name]) for name in ("direction", "good", "height", "side", "share")}
        self._won_and_lost = [jnp.float32(score_values(Score(rules, 0).after(0), seat)) for seat in (0, 1)]
        self._actions = np.arange(action_count(rules), dtype=np.int32)
        self._places = 4 * np.arange(rules.hand_size, dtype=np.int32)  # where each card's bits begin

    def _init(self, key: Array) -> State:
        rules, words = self.rules, jax.random.bits(key, (2 * self.rules.hand_size + 1,), jnp.uint32)
        server = jnp.int32(words[-1] % 2)
        dealt = _drawn(words[:-1], len(rules.deck)).reshape(2, 2, -1) // len(SUITS)
        hands = ((dealt + 1) << self._places[None, None]).sum(axis=2, dtype=jnp.int32)
        return State(
            current_player=server,
            observation=jnp.zeros(self._layout.size, jnp.float32),  # which Pgx fills in
            rewards=jnp.zeros(2, jnp.float32),
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
            legal_action_mask=self._copies(hands[server], self._actions) > 0,
            _step_count=jnp.int32(0),
            _rules=rules,
            _server=server,
            _winner=jnp.int32(-1),
            _hands=hands,
            _ball=jnp.int32(-1),
            _rally=jnp.zeros((3, *self._layout.pieces["shot_ranks"].shape), jnp.float32),
        )

    def _step(self, state: State, action: Array, key: Array | None) -> Any:
        rules, book, action = self.rules, self._book, jnp.int32(action)
        hitter, receiver = state.current_player, 1 - state.current_player
        hand, rank_index, aim = hand_of(rules, action), rank_index_of(rules, action), aim_of(action)
        legal = (action >= 0) & (action < len(self._actions)) & state.legal_action_mask[action]  # JAX clips an index
        place = jnp.argmax(state._hands[hitter, hand] >> self._places & 15 == rank_index + 1)
        source = legal & (jnp.arange(4).reshape(2, 2) == 2 * hitter + hand)

        direction = book["direction"][state._step_count - 1]  # Pgx has counted this shot already
        good = legal & (book["good"][direction + 1, jnp.maximum(state._ball, 0), rank_index] > 0)
        aimed_at = jnp.where(jnp.arange(2) == aim, state._hands[receiver], 0)
        over, winner = ~(good & aimed_at.any()), jnp.where(good, hitter, receiver)
        shot = jnp.stack([book["height"][rank_index], book["side"][hand], book["side"][aim]])
        return state.replace(
            current_player=receiver,
            rewards=jnp.float32(over * jnp.where(jnp.arange(2) == winner, 1, -1)),
            terminated=over,
            legal_action_mask=self._copies(aimed_at, self._actions) > 0,
            _winner=jnp.where(over, winner, -1),
            _hands=state._hands - source * jnp.int32((rank_index + 1) << 4 * place),
            _ball=jnp.where(over, -1, rank_index),
            _rally=jnp.where(over, 0, jnp.hstack([shot[:, None], state._rally[:, :-1]])),
        )

    def _observe(self, state: State, player_id: Array) -> Array:
        hands, over = jnp.where(player_id, state._hands[::-1], state._hands), state._winner >= 0  # its own first
        pieces = {
            "hands": self._copies(hands[0], self._actions[::2]),
            "opponent_hands": self._copies(hands[1], self._actions[::2]),
            "ball": jnp.arange(self.rules.ranks) == state._ball,
            "sizes": self._book["share"][sum(hands >> place & 15 > 0 for place in self._places)],
            "to_move": ~over & (state.current_player == player_id),
            "serving": state._server == player_id,
            "directions": self._book["direction"][jnp.where(over, 0, state._step_count) + jnp.arange(DIRECTIONS_AHEAD)],
            **dict(zip(("shot_ranks", "shot_hands", "shot_aims"), state._rally, strict=True)),
        }
        score = over * jnp.where(state._winner == player_id, *self._won_and_lost)  # all 0 until the end
        parts = [pieces[name] for name in self._layout.pieces if name not in SCORE_PIECES]
        return jnp.concatenate([jnp.float32(part).ravel() for part in (*parts, score)])

    def _copies(self, hands: Array, actions: NDArray[np.int32]) -> Array:
        """For each action, how many cards of its rank there are in its hand, of these two."""
        hand = jnp.where(hand_of(self.rules, actions), hands[1], hands[0])
        return sum(hand >> place & 15 == rank_index_of(self.rules, actions) + 1 for place in self._places)


def make(task: str | Rules = "full", **options: Any) -> CardTennis:
    """The environment for a task's name (small, medium or full) or for `Rules`, with any rule options on top.

    The rules must be Classic, without `refill`, and with `match="point"`.
    """
    rules = TASKS[one_of("task", task, TASKS)] if isinstance(task, str) else checked_rules(task)
    return CardTennis(rules.replace(**options))


def _drawn(words: Array, deck: int) -> Array:
    """Two cards for each random 32-bit word, as different places in the deck. A shuffle would take a slow sort."""
    picks: list[Array] = []  # each is a place among the cards that are left by then
    for word in words:
        left = deck - len(picks)
        picks += [jnp.int32(word % left), jnp.int32(word // left % (left - 1))]
    for earlier in reversed(range(len(picks))):  # put each card back, which moves up those that lay after it
        picks[earlier + 1 :] = [later + (later >= picks[earlier]) for later in picks[earlier + 1 :]]
    return jnp.stack(picks)

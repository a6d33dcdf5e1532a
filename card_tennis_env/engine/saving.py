"""A batch as plain arrays, and back. The kernel checks no index, so only a state that play can reach may get to it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agent import Flags
from ..game.cards import SUITS
from ..game.errors import CardTennisError
from ..game.rules import OPTIONS, Rules
from .state import GAME, NO_SERVER, SET_DEAL, count_values, in_piles, in_use
from .stepping import Engine, LastPoints
from .tables import DECK, cards_dealt, good_replies, score_table, unpacked_shot

Checks = Iterator[tuple[str, Flags]]  # what would be wrong, and [game, ...] where it is right
_FIRST_OPTIONS = OPTIONS[:10]  # always named in `made_for`; later ones only when set, so that old states still fit


def saved(engine: Engine, seed: int) -> dict[str, NDArray[Any]]:
    """Return a copy of the engine's games, and the seed of the batch's next reset."""
    return {
        **{name: engine.games[name].copy() for name in GAME.names or ()},
        **{f"set_deal_{name}": engine.set_deals[name].copy() for name in SET_DEAL.names or ()},
        **{name: array.copy() for name, array in _arrays_of(engine.last_points).items()},
        "batch_seed": np.array(seed, np.uint64),
        "made_for": np.array(_made_for(engine, len(engine.games))),
    }


def restore(engine: Engine, count: int, state: Mapping[str, NDArray[Any]]) -> int:
    """Load `count` saved games into the engine, and return the seed. A state that is refused changes nothing."""
    if not isinstance(state, Mapping) or "made_for" not in state:
        raise CardTennisError("restore() takes the arrays that BatchEnv.state() gave, by their names.")
    if str(state["made_for"]) != (wanted := _made_for(engine, count)):
        raise CardTennisError(f"That state is for {state['made_for']}, not {wanted}.")
    deals = np.size(state.get("set_deal_stock_set", ())) // count
    games, set_deals, seed = np.zeros(count, GAME), np.zeros((count, deals), SET_DEAL), np.zeros((), np.uint64)
    for name in GAME.names or ():
        _fill(games[name], state, name)
    for name in SET_DEAL.names or ():
        _fill(set_deals[name], state, f"set_deal_{name}")
    _fill(seed, state, "batch_seed")
    last_points = LastPoints(engine.rules, count) if engine.last_points else None
    for name, array in _arrays_of(last_points).items():
        _fill(array, state, name)
    for fault, sound in _checks(engine.rules, games, set_deals):
        if not sound.all():
            raise _damaged(f"game {np.argwhere(~sound)[0, 0]} has {fault}")
    engine.load(games, set_deals)
    engine.last_points = last_points
    return int(seed)


def _arrays_of(points: LastPoints | None) -> dict[str, NDArray[Any]]:
    return {"last_points": points.compact, "in_this_match": points.in_this_match.view(np.uint8)} if points else {}


def _made_for(engine: Engine, count: int) -> str:
    options = engine.rules.options.items()
    named = {name: value for name, value in options if name in _FIRST_OPTIONS or value != getattr(Rules, name)}
    games = f"{count} games of Rules({', '.join(f'{name}={value!r}' for name, value in named.items())})"
    return f"version 1, {games}{' with last_point=True' if engine.last_points else ''}"


def _damaged(fault: str) -> CardTennisError:
    return CardTennisError(f"That state is impossible: {fault}. Restore one just as state() gave it.")


def _fill(field: NDArray[Any], state: Mapping[str, NDArray[Any]], name: str) -> None:
    if name not in state:
        raise _damaged(f"{name} is missing")
    values, limits = np.asarray(state[name]), np.iinfo(field.dtype)
    if values.shape != field.shape or values.dtype.kind not in "iu":
        raise _damaged(f"{name} needs whole numbers in the shape {field.shape}")
    if int(values.min(initial=0)) < limits.min or int(values.max(initial=0)) > limits.max:
        raise _damaged(f"{name} is out of range")
    field[...] = values


def _checks(rules: Rules, games: NDArray[np.void], set_deals: NDArray[np.void]) -> Checks:
    """Each may rely on those before it."""
    yield from _in_range(rules, games)
    yield from _every_card_once(rules, games)
    yield from _a_real_rally(rules, games)
    yield from _whole_set_deals(rules, games, set_deals)


def _in_range(rules: Rules, games: NDArray[np.void]) -> Checks:
    deck, dealt = len(rules.deck), cards_dealt(rules)
    highest = {
        "score": np.count_nonzero(~score_table(rules)["over"]) - 1,
        "first_server": NO_SERVER,
        "sizes": dealt,
        "length": deck - 1,
        "stock_set": games["stock_size"],
        "unplayed": 0 if rules.classic else 2**dealt - 1,
        "stock": DECK - 1,
        **dict.fromkeys(("mirrored", "mover"), 1),
        **dict.fromkeys(("stock_size", "discard_size"), deck),
        **dict.fromkeys(("last_cards", "missed_balls"), rules.ranks),
        **dict.fromkeys(("hands", "piles", "shots", "played", "discards"), deck - 1),
    }
    for name, most in highest.items():
        yield f"{name} out of range", np.abs(games[name].astype(np.int64)) <= most


def _every_card_once(rules: Rules, games: NDArray[np.void]) -> Checks:
    counts = np.zeros((len(games), DECK), np.intp)
    for cards, size in (("stock", "stock_size"), ("played", "length"), ("discards", "discard_size")):
        counts += count_values(games[cards], in_use(games[size], DECK), DECK)
    if rules.classic:
        counts += count_values(games["hands"], in_use(games["sizes"], games["hands"].shape[-1]), DECK).sum(axis=1)
    else:
        counts += count_values(games["piles"], in_piles(games), DECK).sum(axis=1)
        yield "a pile of the wrong size", in_piles(games).sum(axis=2) == games["sizes"][:, ::2]
    yield "a card missing, or twice", counts == in_use(np.array(len(rules.deck)), DECK)


def _a_real_rally(rules: Rules, games: NDArray[np.void]) -> Checks:
    rows, length, shots = np.arange(len(games)), games["length"].astype(np.intp), games["shots"]
    unplayed = ~in_use(length, DECK)
    rank_indices, hands, aims = unpacked_shot(shots)
    servers = score_table(rules)["server"][games["score"]]
    yield "the wrong player to move", games["mover"] == (servers + length) % 2
    yield "a shot that is not its card", unplayed | (rank_indices == games["played"] // len(SUITS))
    yield "a reply from the wrong hand", unplayed[:, 1:] | (hands[:, 1:] == aims[:, :-1])
    ways = np.array([rules.direction(shot) for shot in range(1, DECK)])
    good = good_replies(rules)[ways + 1, rank_indices[:, :-1], rank_indices[:, 1:]]
    yield "a rally that goes on after a miss", unplayed[:, 1:] | good

    aimed_at = 2 * games["mover"] + np.where(length > 0, aims[rows, length - 1], 0)
    yield "no card to play", games["sizes"][rows, aimed_at] > 0
    slots = 2 * ((servers[:, None] + np.arange(DECK)) % 2) + hands
    played = count_values(slots, ~unplayed, 4)
    full = np.array([1, 1, 1, 1] if rules.classic else [1, 0, 1, 0]) * cards_dealt(rules)
    if rules.independent_points:
        yield "a hand of the wrong size", games["sizes"] + played == full
        yield "discards", games["discard_size"] == 0
    else:  # draws make up for some shots
        yield "a hand of the wrong size", games["sizes"] + played >= full


def _whole_set_deals(rules: Rules, games: NDArray[np.void], set_deals: NDArray[np.void]) -> Checks:
    deck = len(rules.deck)
    yield "a set deal missing", games["set_deals"] <= set_deals.shape[1]
    unused = ~in_use(games["set_deals"], set_deals.shape[1])
    whole = (np.sort(set_deals["stock"][..., :deck]) == np.arange(deck)).all(axis=-1)
    yield "a set deal that is no deck", unused | (whole & (set_deals["stock_set"] <= deck))

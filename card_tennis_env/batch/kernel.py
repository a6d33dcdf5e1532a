"""The compiled twin of `Match` and `observe`. A test plays the two side by side.

Numba's cache notices edits to this file alone, so all that is compiled lives here, and the rules come in
as arguments: `game` is a GAME record, `book` a RULE_BOOK record and `scores` an array of SCORE.
Indices are unsigned where speed matters, which spares a test for negative ones on every access.
"""

from typing import Any

import numba
import numpy as np
from numba import uint64 as u

from ..encoding.layout import DIRECTIONS_AHEAD
from ..game import chance
from .compiled import Array, compiled, inlined
from .state import NO_SERVER
from .tables import DECK, SCORE_VALUES

Record = Any

# Frozen into the cache, which is safe: changing any would change what a seed means.
_GOLDEN, _MIX_1, _MIX_2 = np.uint64(chance.GOLDEN), np.uint64(chance.MIX_1), np.uint64(chance.MIX_2)
_MULTIPLIER, _INCREMENT = np.uint64(chance.MULTIPLIER), np.uint64(chance.INCREMENT)


@inlined
def _random_bits(seed: Any, index: Any) -> Any:
    bits = seed + u(index) * _GOLDEN
    bits = (bits ^ (bits >> u(30))) * _MIX_1
    bits = (bits ^ (bits >> u(27))) * _MIX_2
    return bits ^ (bits >> u(31))


@inlined
def _shuffle(game: Record, size: int) -> None:
    game.stock_size, game.stock_set = size, 0
    game.generator = _random_bits(game.seed, u(chance.FIRST_SHUFFLE) + game.shuffles)
    game.shuffles += u(1)


@inlined
def _draw(game: Record, cards: Array, start: int, stop: int) -> None:
    """Fill cards[start:stop] from the stock."""
    size, in_order, generator = u(game.stock_size), game.stock_set, game.generator
    for index in range(u(start), u(stop)):
        place = size - u(1)
        if in_order:
            in_order -= 1
        else:
            generator = generator * _MULTIPLIER + _INCREMENT
            place = (generator >> u(32)) * size >> u(32)
        size -= u(1)
        cards[index] = game.stock[place]
        game.stock[place] = game.stock[size]
    game.stock_size, game.stock_set, game.generator = size, in_order, generator


@inlined
def _deal(game: Record, book: Record, set_deals: Array) -> None:
    deal = game.shuffles
    _shuffle(game, 4 * book.ranks)
    if deal < game.set_deals:
        game.stock_set = set_deals[deal].stock_set
        for place in range(DECK):
            game.stock[place] = set_deals[deal].stock[place]
    else:
        for place in range(DECK):
            game.stock[place] = place
    if book.classic:
        for slot in range(4):
            _draw(game, game.hands[slot], 0, book.dealt)
            game.sizes[slot] = book.dealt
    else:
        for seat in range(2):
            _draw(game, game.piles[seat], 0, book.dealt)
            game.sizes[2 * seat], game.unplayed[seat] = book.dealt, (1 << book.dealt) - 1


@inlined
def _draw_into(game: Record, slot: int) -> None:
    if game.stock_size == 0 and game.discard_size:
        for place in range(game.discard_size):
            game.stock[place] = game.discards[place]
        _shuffle(game, game.discard_size)
        game.discard_size = 0
    if game.stock_size:
        _draw(game, game.hands[slot], game.sizes[slot], game.sizes[slot] + 1)
        game.sizes[slot] += 1


@inlined
def _open_match(game: Record) -> None:
    toss = _random_bits(game.seed, chance.TOSS) & u(1)
    game.score = toss if game.first_server == NO_SERVER else game.first_server
    game.shuffles = game.length = game.discard_size = 0
    for slot in range(4):
        game.last_cards[slot] = game.missed_balls[slot] = 0


@inlined
def _play(game: Record, book: Record, action: Any) -> int:
    """Play a legal action. Return who won the point, or -1 if the rally goes on."""
    hitter, length = u(game.mover), u(game.length)
    hand = aim = u(0)
    if book.classic:
        aim, hand = action & u(1), u(action >> u(1) >= book.ranks)
        rank = (action >> u(1)) - hand * u(book.ranks)
        slot = u(2) * hitter + hand
        card = found = u(0)
        for index in range(u(book.dealt)):  # a fixed count and no branch: this beats stopping early
            here = u(game.hands[slot, index])
            card = card if found else here
            found |= u(here >> u(2) == rank)
            game.hands[slot, index] = game.hands[slot, index + found]
    else:
        slot, card = u(2) * hitter, u(game.piles[hitter, action])
        rank = card >> u(2)
        game.unplayed[hitter] ^= u(1) << action
    game.sizes[slot] -= 1

    direction = book.direction[length]
    ball = u(game.shots[length - u(length > 0)] >> 2)
    good = book.good[u(direction + 1), ball, rank]
    game.shots[length], game.played[length] = rank * u(4) + hand * u(2) + aim, card
    game.length += 1
    if book.refill:
        game.last_cards[slot] = rank + u(1)
        game.missed_balls[slot] = 0 if good else np.int64(ball + u(1)) * direction
        _draw_into(game, slot)

    game.mover = hitter ^ u(1)
    if not good:
        return np.int64(game.mover)  # type: ignore[return-value]
    return -1 if game.sizes[u(2) * game.mover + aim] else np.int64(hitter)  # type: ignore[return-value]


@inlined
def _next_point(game: Record, book: Record, scores: Array, set_deals: Array, winner: int) -> bool:
    """Score the point and lay out the next, in a new match if need be. Return whether this one ended."""
    score = scores[game.score].after[u(winner)]
    done: bool = score < 0
    if done:
        game.seed, game.set_deals = _random_bits(game.seed, chance.NEXT_MATCH), 0
        _open_match(game)
    else:
        game.score = score
    if done or not book.refill:
        _deal(game, book, set_deals)
    else:
        for shot in range(game.length):
            game.discards[game.discard_size + shot] = game.played[shot]
        game.discard_size += game.length
        for slot in range(4):
            while game.sizes[slot] < book.dealt:
                _draw_into(game, slot)
    game.mover, game.length = scores[game.score].server, 0
    return done


@inlined
def _observe(game: Record, book: Record, scores: Array, vector: Array, mask: Array) -> Any:
    """Write the mover's observation and mask. Return the mask again, as bits."""
    for place in range(len(vector)):
        vector[place] = 0
    for action in range(len(mask)):
        mask[action] = 0
    seat, length, ranks = u(game.mover), u(game.length), u(book.ranks)
    own, legal = u(2) * seat, u(0)
    ball = u(game.shots[length - u(length > 0)])
    if book.classic:
        for place in range(u(4)):
            vector[book.sizes + place] = book.share[game.sizes[own ^ place]]
        for place in range(u(4 if book.open_hands else 2)):
            slot = own ^ place
            for index in range(u(game.sizes[slot])):
                vector[book.hands + place * ranks + u(game.hands[slot, index] >> 2)] += np.float32(1)
        for hand in range(ball & u(1) if length else u(0), (ball & u(1)) + u(1) if length else u(2)):
            for index in range(u(game.sizes[own + hand])):
                left = u(2) * (hand * ranks + u(game.hands[own + hand, index] >> 2))
                mask[left] = mask[left + u(1)] = 1
                legal |= u(3) << left
    else:
        vector[book.sizes] = book.share[game.sizes[own]]
        vector[book.sizes + 1] = book.share[game.sizes[own ^ u(2)]]
        legal = u(game.unplayed[seat])
        for action in range(len(mask)):
            mask[action] = legal >> u(action) & u(1)

    score = scores[game.score]
    vector[book.to_move] = 1
    vector[book.serving] = score.server == seat
    for ahead in range(u(DIRECTIONS_AHEAD)):
        vector[book.directions + ahead] = book.direction[length + ahead]
    for index in range(u(SCORE_VALUES)):
        vector[book.points + index] = score.values[seat, index]

    vector[book.ball + (ball >> u(2))] = length > 0
    for age in range(length):
        shot = game.shots[length - age - u(1)]
        if age >= book.kept_shots:
            vector[book.earlier_shots + u(shot >> 2)] += 1
            continue
        vector[book.shot_ranks + age] = book.height[u(shot >> 2)]
        if book.classic:
            vector[book.shot_hands + age] = np.int64(shot & 2) - 1
            vector[book.shot_aims + age] = np.int64(shot & 1) * 2 - 1

    if book.refill:
        for index in range(u(game.discard_size)):
            vector[book.discards + (game.discards[index] >> 2)] += 1
        for place in range(u(4)):
            last, missed = game.last_cards[own ^ place], game.missed_balls[own ^ place]
            if last:
                vector[book.last_cards + place] = book.height[last - 1]
            if missed:
                vector[book.missed_balls + place] = book.height[abs(missed) - 1] * np.sign(missed)
    return legal


@compiled
def start(games: Array, books: Array, scores: Array, set_deals: Array) -> None:
    for index in range(len(games)):
        game = games[index]
        _open_match(game)
        _deal(game, books[0], set_deals[index])
        game.mover = scores[game.score].server


@compiled
def seeds_from(seed: np.uint64, count: int) -> Array:
    """A seed for each game of a batch."""
    return np.array([_random_bits(_random_bits(seed, 0), index) for index in range(count)])


@compiled
def first_illegal(legal: Array, actions: Array, moving: Array) -> int:
    for index in range(len(legal)):
        action = u(actions[index])
        if moving[index] & ((action >= 64) | (legal[index] >> (action & u(63)) & u(1) == 0)):
            return index
    return -1


def _play_one(
    games: Array, books: Array, scores: Array, set_deals: Array, vector: Array, mask: Array, action: int
) -> int:
    """One shot in a batch of one. Return -1 if it is illegal, or else card * 8 + (winner + 1) * 2 + mover."""
    game, book = games[0], books[0]
    if not (0 <= action < len(mask) and mask[action]):
        return -1
    winner = _play(game, book, u(action))
    card = game.played[game.length - 1]
    if winner >= 0:
        _next_point(game, book, scores, set_deals[0], winner)
    _observe(game, book, scores, vector, mask)
    return np.int64(card) * 8 + (winner + 1) * 2 + np.int64(game.mover)  # type: ignore[return-value]


play_one = compiled(_play_one, _nrt=False, nogil=False)


def _advance(first: int, stop: int, state: Any, actions: Array, moving: Array, result: Any) -> None:
    games, books, scores, set_deals, legal = state
    observation, action_mask, player, rewards, done, point_server, point_winner, point_length = result
    book = books[0]
    for index in range(u(first), u(stop)):
        game, vector = games[index], observation[index]
        winner = _play(game, book, u(actions[index])) if moving[index] else -1
        rewards[index, 0] = rewards[index, 1] = done[index] = point_length[index] = 0
        point_server[index] = point_winner[index] = -1
        if winner >= 0:
            seat = winner ^ game.mirrored
            point_server[index] = scores[game.score].server ^ game.mirrored
            point_winner[index], point_length[index] = seat, game.length
            done[index] = _next_point(game, book, scores, set_deals[index], winner)
            if done[index] or book.pays_points:
                rewards[index, 0], rewards[index, 1] = 1 - 2 * seat, 2 * seat - 1
        legal[index] = _observe(game, book, scores, vector, action_mask[index])
        player[index] = game.mover ^ game.mirrored


advance = compiled(_advance, _nrt=False)


def _advance_in_parts(parts: int, state: Any, actions: Array, moving: Array, result: Any) -> None:
    games, books, scores, set_deals, legal = state  # a parallel loop takes arrays, but no tuples of them
    a, b, c, d, e, f, g, h = result
    for part in numba.prange(parts):
        first, stop = len(games) * part // parts, len(games) * (part + 1) // parts
        advance(first, stop, (games, books, scores, set_deals, legal), actions, moving, (a, b, c, d, e, f, g, h))


advance_in_parts = compiled(_advance_in_parts, parallel=True)

"""The compiled version of `Match` and `observe`. A test plays the two side by side.

Numba's cache notices edits to this file alone, so all that is compiled lives here, and the rules come in as
arguments: `game` is a GAME record, `book` a RULE_BOOK record, and `scores` an array of SCORE. state.py says how a card,
a shot and a slot are packed.

Two things keep the first run short. Numba does not compile a branch under `if argument is not None` when the argument
is None, so a game waits only for the rules that it has: see `kind_of` in tables.py. And calls nest no deeper than they
must, because Numba optimises a function again in every function above it.

Shots are close to random, so a branch that depends on one is often mispredicted, and costs as much as fifty
instructions. That is why loops run over a full hand whatever is left in it, and flags are used as numbers.
Such loops count to MAX_HAND_SIZE and test for `dealt` inside, as only a constant count is unrolled.
Indices are unsigned, which spares a test for negative ones on every access.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64 as u

from ..compiled import Array, compiled, fetch_and_add, inlined
from ..game import chance
from ..game.rules import MAX_HAND_SIZE, Rules
from ..observation import DIRECTIONS_AHEAD
from .state import NO_SERVER
from .tables import DECK, SCORE_VALUES, Flag, Kind, shape_of

Struct = Any

# Frozen into the cache, which is safe: changing any would change what a seed or an observation means.
_GOLDEN, _MIX_1, _MIX_2 = np.uint64(chance.GOLDEN), np.uint64(chance.MIX_1), np.uint64(chance.MIX_2)
_MULTIPLIER, _INCREMENT = np.uint64(chance.MULTIPLIER), np.uint64(chance.INCREMENT)
_NEXT_MATCH, _TOSS, _FIRST_SHUFFLE = map(np.uint64, (chance.NEXT_MATCH, chance.TOSS, chance.FIRST_SHUFFLE))
_DEFAULT_SHAPES = shape_of(Rules())

_PART = 128  # games that a thread takes at a time: more would leave the others idle at the end
_BLOCK = 32  # games stepped together: more would push their rows out of the fastest cache
_PATIENCE = 20_000  # looks at the bell before a helper goes to sleep: about a tenth of a millisecond
_GLANCE = 4_000  # looks for a step to begin: enough for a caller that is on its way in, on another core
_LEGAL, _ILLEGAL = 1, 2  # what the check of a step's actions found; 0 until it is done


@inlined
def _shape(shapes: Array | None) -> Struct:
    """The SHAPE record. That of the default rules is compiled in, so its sizes are constants."""
    return _DEFAULT_SHAPES[0] if shapes is None else shapes[0]


# Dealing


@inlined
def _random_bits(seed: Any, index: Any) -> Any:
    bits = seed + index * _GOLDEN
    bits = (bits ^ (bits >> u(30))) * _MIX_1
    bits = (bits ^ (bits >> u(27))) * _MIX_2
    return bits ^ (bits >> u(31))


@inlined
def _draw(stock: Array, size: Any, generator: Any) -> Any:
    """Draw at random from a stock of this size. Return the card, and the generator's next state."""
    generator = generator * _MULTIPLIER + _INCREMENT
    place = (generator >> u(32)) * size >> u(32)
    card = stock[place]
    stock[place] = stock[size - u(1)]
    return card, generator


@inlined
def _draw_one(game: Struct) -> Any:
    size = u(game.stock_size)
    game.stock_size -= 1
    if game.stock_set:
        game.stock_set -= 1
        return game.stock[size - u(1)]
    card, game.generator = _draw(game.stock, size, game.generator)
    return card


@inlined
def _deal(game: Struct, set_deals: Array, shapes: Array | None, piles: Flag) -> None:
    shape, stock, deal = _shape(shapes), game.stock, game.shuffles
    size, generator = u(4) * shape.ranks, _random_bits(game.seed, _FIRST_SHUFFLE + deal)
    game.stock_size, game.stock_set, game.generator = size, 0, generator
    game.shuffles += u(1)
    for place in range(DECK):
        stock[place] = place
    if shapes is not None and deal < game.set_deals:
        game.stock_set = set_deals[deal].stock_set
        for place in range(DECK):
            stock[place] = set_deals[deal].stock[place]

    if piles is not None:
        for seat in range(2):
            for position in range(shape.dealt):
                game.piles[seat, position] = _draw_one(game)
            game.sizes[2 * seat], game.unplayed[seat] = shape.dealt, (1 << shape.dealt) - 1
    elif shapes is not None and game.stock_set:
        for slot in range(4):
            for index in range(shape.dealt):
                game.hands[slot, index] = _draw_one(game)
            game.sizes[slot] = shape.dealt
    else:  # the same with no set cards, and with the stock's size and the generator held in registers
        for slot in range(4):
            for index in range(MAX_HAND_SIZE):
                if index < shape.dealt:
                    game.hands[slot, index], generator = _draw(stock, size, generator)
                    size -= u(1)
            game.sizes[slot] = shape.dealt
        game.stock_size, game.generator = size, generator


@inlined
def _draw_into(game: Struct, slot: Any) -> None:
    if game.stock_size == 0 and game.discard_size:
        for place in range(game.discard_size):
            game.stock[place] = game.discards[place]
        game.stock_size, game.discard_size = game.discard_size, 0
        game.generator = _random_bits(game.seed, _FIRST_SHUFFLE + game.shuffles)
        game.shuffles += u(1)
    if game.stock_size:
        game.hands[slot, game.sizes[slot]] = _draw_one(game)
        game.sizes[slot] += 1


# Playing


@inlined
def _open_match(game: Struct, refill: Flag) -> None:
    """Set up the match of the game's seed, all but its first deal."""
    toss = _random_bits(game.seed, _TOSS) & u(1)
    game.mover = toss if game.first_server == NO_SERVER else u(game.first_server)
    game.score = game.mover  # the first two scores are love all, with seat 0 or 1 to serve
    game.shuffles = game.length = 0
    if refill is not None:
        game.discard_size = 0
        for slot in range(4):
            game.last_cards[slot] = game.missed_balls[slot] = 0


@inlined
def _play(game: Struct, book: Struct, action: Any, shapes: Array | None, piles: Flag, refill: Flag) -> Any:
    """Play a legal action. Return who won the point, or -1 if the rally goes on."""
    hitter, length, sizes, shots = u(game.mover), u(game.length), game.sizes, game.shots
    ball = u(shots[length - u(length > 0)]) >> u(2)  # any card will do for a serve
    if piles is not None:
        slot, card = u(2) * hitter, u(game.piles[hitter, action])
        shot = card & ~u(3)
        game.unplayed[hitter] ^= u(1) << action
    else:
        shot = u(book.shot[action])
        slot = u(2) * hitter + (shot >> u(1) & u(1))
        card = _take(game.hands[slot], shot >> u(2), shapes)

    rank_index, aim, receiver = shot >> u(2), shot & u(1), hitter ^ u(1)
    direction = book.direction[length]
    good = np.int64(book.good[u(direction + 1), ball, rank_index])
    can_reply = np.int64(sizes[u(2) * receiver + aim] > 0)
    sizes[slot] -= 1
    shots[length], game.played[length] = shot, card
    game.mover, game.length = receiver, length + u(1)
    if refill is not None:
        game.last_cards[slot] = rank_index + u(1)
        game.missed_balls[slot] = 0 if good else np.int64(ball + u(1)) * direction
        _draw_into(game, slot)
    winner = np.int64(receiver) ^ good  # the receiver after a miss, and else the hitter
    return winner | -(good & can_reply)


@inlined
def _take(hand: Array, rank_index: Any, shapes: Array | None) -> Any:
    """Remove the hand's first card of this rank, and close the gap."""
    dealt = _shape(shapes).dealt
    found = u(dealt) - u(1)
    for index in range(MAX_HAND_SIZE - 2, -1, -1):
        if index + 1 < dealt:
            found = u(index) if u(hand[index]) >> u(2) == rank_index else found
    card = u(hand[found])
    for index in range(MAX_HAND_SIZE - 1):
        if index + 1 < dealt:
            hand[index] = hand[u(index) + u(u(index) >= found)]
    return card


@inlined
def _end_point(game: Struct, scores: Array, winner: Any, shapes: Array | None, refill: Flag) -> Struct:
    """Score the point, and return the new score. With refill, also fill the hands for the next point."""
    row = scores[game.score].after[u(winner)]
    if refill is not None:
        for shot in range(game.length):
            game.discards[game.discard_size + shot] = game.played[shot]
        game.discard_size += game.length
        for slot in range(4):
            for _ in range(game.sizes[slot], _shape(shapes).dealt):
                _draw_into(game, u(slot))
    score = scores[row]
    game.score, game.mover, game.length = row, score.server, 0
    return score


# Observing


@inlined
def _clear(vector: Array, mask: Array, shapes: Array | None) -> None:
    shape = _shape(shapes)
    for place in range(u(shape.size)):
        vector[place] = 0
    for action in range(u(shape.actions)):
        mask[action] = 0


@inlined
def _copy_four(source: Array, start: Any, target: Array, at: Any) -> None:
    """All are read before any is written, which lets the compiler move them as one."""
    values = source[start], source[start + u(1)], source[start + u(2)], source[start + u(3)]
    target[at], target[at + u(1)], target[at + u(2)], target[at + u(3)] = values


@inlined
def _observe(
    game: Struct, book: Struct, score: Struct, seat: Any, vector: Array, shapes: Array | None, piles: Flag, refill: Flag
) -> None:
    """Fill a cleared vector with what this seat sees, as if it were to move."""
    shape, sizes, shots = _shape(shapes), game.sizes, game.shots
    length, own = u(game.length), u(2) * seat
    if piles is not None:
        vector[shape.sizes] = book.share[sizes[own]]
        vector[shape.sizes + 1] = book.share[sizes[own ^ u(2)]]
    else:
        for hand in range(u(4)):
            slot = own ^ hand
            size = sizes[slot]
            vector[shape.sizes + hand] = book.share[size]
            if hand < shape.shown_hands:
                for place in range(MAX_HAND_SIZE):
                    if place < shape.dealt:
                        vector[hand * shape.ranks + u(game.hands[slot, place] >> 2)] += book.held[size, place]

    vector[shape.to_move] = 1
    vector[shape.serving] = score.serving[seat]
    for ahead in range(u(DIRECTIONS_AHEAD)):
        vector[shape.directions + ahead] = book.direction_value[length + ahead]
    for first in (0, SCORE_VALUES - 4):
        _copy_four(score.values[seat], u(first), vector, u(shape.points + first))

    if length:
        vector[shape.ball + u(shots[length - u(1)] >> 2)] = 1
    age = u(0)
    while age < length:
        shot = u(shots[length - age - u(1)])
        if age >= shape.kept_shots:
            vector[shape.earlier_shots + (shot >> u(2))] += 1
        else:
            vector[shape.shot_ranks + age] = book.height[shot >> u(2)]
            if piles is None:
                vector[shape.shot_hands + age] = book.side[shot >> u(1) & u(1)]
                vector[shape.shot_aims + age] = book.side[shot & u(1)]
        age += u(1)

    if refill is not None:
        for index in range(u(game.discard_size)):
            vector[shape.discards + u(game.discards[index] >> 2)] += 1
        for place in range(u(4)):
            last, missed = game.last_cards[own ^ place], game.missed_balls[own ^ place]
            if last:
                vector[shape.last_cards + place] = book.height[last - 1]
            if missed:
                vector[shape.missed_balls + place] = book.height[abs(missed) - 1] * np.sign(missed)


@inlined
def _allow(game: Struct, mask: Array, shapes: Array | None, piles: Flag) -> Any:
    """Fill a cleared mask with the mover's legal actions. Return them again, as bits."""
    shape, legal = _shape(shapes), u(0)
    if piles is not None:
        legal = u(game.unplayed[game.mover])
        for action in range(u(shape.actions)):
            mask[action] = legal >> action & u(1)
        return legal
    own, length = u(2) * game.mover, u(game.length)
    first_hand = last_hand = u(game.shots[length - u(length > 0)]) & u(1)
    if length == 0:
        first_hand, last_hand = u(0), u(1)
    for hand in range(first_hand, last_hand + u(1)):
        last = u(game.sizes[own + hand]) - u(1)
        for place in range(MAX_HAND_SIZE):
            if place < shape.dealt:
                card = u(game.hands[own + hand, min(u(place), last)])  # a short hand's last card is allowed again
                left = u(2) * (hand * shape.ranks + (card >> u(2)))
                mask[left] = mask[left + u(1)] = 1
                legal |= u(3) << left
    return legal


# A batch


class _Batch(NamedTuple):
    """What a step reads and keeps. It arrives as a plain tuple, which Numba takes sooner."""

    games: Array  # [game]: GAME
    books: Array  # [1]: RULE_BOOK
    scores: Array  # [score]: SCORE
    set_deals: Array  # [game, deal]: SET_DEAL
    legal: Array  # [game]: the mover's mask, as bits
    order: Array  # [game]: scratch space, for sorting a block's games


@compiled
def start(games: Array, set_deals: Array, shapes: Array | None, piles: Flag, refill: Flag) -> None:
    for index in range(len(games)):
        _open_match(games[index], refill)
        _deal(games[index], set_deals[index], shapes, piles)


@compiled
def look(games: Array, books: Array, scores: Array, kind: Kind, seats: Array, vectors: Array) -> None:
    """Fill cleared vectors with what one seat of each game sees."""
    for index in range(len(games)):
        game, seat = games[index], u(seats[index])
        _observe(game, books[0], scores[game.score], seat, vectors[index], *kind)
        vectors[index, _shape(kind[0]).to_move] = seat == game.mover


@inlined
def _first_illegal(legal: Array, actions: Array, moving: Array) -> int:
    """The first moving game whose action is not among its legal bits, or -1."""
    first = len(legal)
    for index in range(len(legal)):  # with no early exit, this checks several games at once
        action = u(actions[index])
        allowed = (action < u(64)) & (legal[index] >> (action & u(63)) & u(1) == u(1))
        first = min(first, index if moving[index] & ~allowed else len(legal))
    return first if first < len(legal) else -1


@inlined
def _advance_block(first: Any, stop: Any, batch: _Batch, kind: Kind, actions: Array, moving: Array, out: Any) -> None:
    """Play every shot, then sort the games by whether their point ended, so that the branches after come in runs."""
    games, books, scores, set_deals, legal, order = batch
    shapes, piles, refill = kind
    observation, action_mask, player, rewards, done, point_server, point_winner, point_length = out
    for index in range(first, stop):
        rewards[index, 0] = rewards[index, 1] = done[index] = point_length[index] = 0
        point_server[index] = -1

    book, ended, going = books[0], first, stop
    for index in range(first, stop):
        _clear(observation[index], action_mask[index], shapes)  # early, so that the rows are in the cache in time
        winner = _play(games[index], book, u(actions[index]), *kind) if moving[index] else -1
        point_winner[index] = winner
        order[ended] = order[going - u(1)] = index
        ended += u(winner >= 0)
        going -= u(winner < 0)

    for place in range(first, ended):
        index = order[place]
        game, winner = games[index], point_winner[index]
        seat, server, length = winner ^ game.mirrored, scores[game.score].server ^ game.mirrored, game.length
        match_over = _end_point(game, scores, winner, shapes, refill).over
        point_server[index], point_winner[index], point_length[index] = server, seat, length
        if match_over or book.pays_points:
            rewards[index, u(seat)], rewards[index, u(1 - seat)] = 1, -1
        if match_over:
            done[index] = True
            game.seed, game.set_deals = _random_bits(game.seed, _NEXT_MATCH), 0
            _open_match(game, refill)
        if match_over or refill is None:
            _deal(game, set_deals[index], shapes, piles)

    for place in range(first, stop):
        index = order[place]
        game = games[index]
        _observe(game, book, scores[game.score], u(game.mover), observation[index], *kind)
        legal[index] = _allow(game, action_mask[index], shapes, piles)
        player[index] = game.mover ^ game.mirrored


@inlined
def _next_part(thread: int, taken: Array, games: int) -> Any:
    """Claim games from this thread's share, or else from another's. The range is empty once none is left."""
    threads = len(taken)
    for turn in range(threads):
        share = (thread + turn) % threads
        first = games * share // threads + fetch_and_add(taken[share], _PART)
        end = games * (share + 1) // threads
        if first < end:
            return first, min(first + _PART, end)
    return games, games


@inlined
def _read(counter: Array) -> int:
    return fetch_and_add(counter, 0)  # a plain read could be moved out of a loop


@inlined
def _changes(counter: Array, value: int, looks: int) -> bool:
    for _ in range(looks):  # noqa: SIM110  # Numba has no any()
        if _read(counter) != value:
            return True
    return False


def _advance(
    thread: int, bell: Array, counters: Array, arrays: Any, kind: Kind, actions: Array, moving: Array, out: Any
) -> int:
    """Step the batch and fill `out`, with the threads that threads.py sends. The caller is number 0.

    To the caller it returns -1, or the first game with an illegal action, and then nothing has moved. `counters` has a
    row for the step, and then one for each thread's share, which counts the games that are taken from it. `bell` counts
    the steps that have helpers: one that has done its share watches it, and so is awake when the next such step begins.
    """
    batch = _Batch(*arrays)
    begun, legality, finished, taken = counters[0, 0:], counters[0, 1:], counters[0, 2:], counters[1:]
    if thread == 0:
        if len(taken) > 1:
            fetch_and_add(begun, fetch_and_add(bell, 1) + 1)  # the bell's new count, which is never 0
        illegal = _first_illegal(batch.legal, actions, moving)
        fetch_and_add(legality, _LEGAL if illegal < 0 else _ILLEGAL)
        if illegal >= 0:
            return illegal
    elif not _changes(begun, 0, _GLANCE):  # the caller was interrupted, or this thread has taken its core
        return -1
    while not _read(legality):
        pass
    if _read(legality) == _LEGAL:
        stepped = 0
        first, stop = _next_part(thread, taken, len(actions))
        while first < stop:
            for block in range(first, stop, _BLOCK):
                _advance_block(u(block), u(min(block + _BLOCK, stop)), batch, kind, actions, moving, out)
            stepped += stop - first
            first, stop = _next_part(thread, taken, len(actions))
        fetch_and_add(finished, stepped)
    if thread == 0:
        while _read(finished) < len(actions):
            pass
    else:
        _changes(bell, begun[0], _PATIENCE)
    return -1


advance = compiled(_advance, _nrt=False)


# One match, which stops at its end


def _start_one(
    games: Array, set_deals: Array, shapes: Array | None, piles: Flag, refill: Flag, seed: int, server: int
) -> None:
    game = games[0]
    game.seed, game.first_server, game.set_deals = seed, server, len(set_deals)
    _open_match(game, refill)
    _deal(game, set_deals, shapes, piles)


def _play_one(
    games: Array, books: Array, scores: Array, set_deals: Array, shapes: Array | None, piles: Flag, refill: Flag,
    vector: Array, mask: Array, action: int,
) -> Any:  # fmt: skip
    """Play the action if `mask` allows it. In either case, write the mover's `vector` and `mask`.

    Return the card (-1 if none was played), the point's winner or -1, the mover, and whether a game has ended.
    """
    game, book, card, winner = games[0], books[0], -1, -1
    if 0 <= action < len(mask) and mask[action]:
        winner = _play(game, book, u(action), shapes, piles, refill)
        card = game.played[game.length - 1]
    if winner >= 0:
        match_over = _end_point(game, scores, winner, shapes, refill).over
        if refill is None and not match_over:
            _deal(game, set_deals, shapes, piles)

    score = scores[game.score]
    _clear(vector, mask, shapes)
    _observe(game, book, score, u(game.mover), vector, shapes, piles, refill)
    if score.over:
        vector[_shape(shapes).to_move] = 0
    else:
        _allow(game, mask, shapes, piles)
    return card, winner, np.int64(game.mover), winner >= 0 and score.new_game


def _look_one(
    games: Array, books: Array, scores: Array, shapes: Array | None, piles: Flag, refill: Flag, vector: Array
) -> None:
    """Fill a cleared vector with what the seat that is not to move sees."""
    game = games[0]
    _observe(game, books[0], scores[game.score], u(game.mover ^ 1), vector, shapes, piles, refill)
    vector[_shape(shapes).to_move] = 0


# Each is over too soon to gain from releasing Python's lock.
start_one, play_one, look_one = (compiled(one, _nrt=False, nogil=False) for one in (_start_one, _play_one, _look_one))

"""The compiled twin of `Match` and `observe`. A test plays the two side by side.

Numba's cache notices edits to this file alone, so all that is compiled lives here, and the rules come in as
arguments: `game` is a GAME record, `shape` a SHAPE record, `book` a RULE_BOOK record, and `scores` an array of SCORE.
state.py says how a card, a shot and a slot are packed.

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
from .tables import DECK, SCORE_VALUES, shape_of

Struct = Any

# Frozen into the cache, which is safe: changing any would change what a seed means.
_GOLDEN, _MIX_1, _MIX_2 = np.uint64(chance.GOLDEN), np.uint64(chance.MIX_1), np.uint64(chance.MIX_2)
_MULTIPLIER, _INCREMENT = np.uint64(chance.MULTIPLIER), np.uint64(chance.INCREMENT)
# Frozen too, and safe because it is used only when its checksum is that of the shape passed in.
_DEFAULT_SHAPE = shape_of(Rules())
_PART = 128  # games that a thread takes at a time: more would leave the others idle at the end
_PATIENCE = 20_000  # looks at the bell before a helper goes to sleep: about a tenth of a millisecond
_GLANCE = 4_000  # looks for a step to begin: enough for a caller that is on its way in, on another core
_LEGAL, _ILLEGAL = 1, 2  # the verdict on a step's actions, which is 0 until they are checked
_BLOCK = 32  # games stepped together: more would push their rows out of the fastest cache


# Dealing


@inlined
def _random_bits(seed: Any, index: Any) -> Any:
    bits = seed + u(index) * _GOLDEN
    bits = (bits ^ (bits >> u(30))) * _MIX_1
    bits = (bits ^ (bits >> u(27))) * _MIX_2
    return bits ^ (bits >> u(31))


@inlined
def _shuffle(game: Struct, size: int) -> None:
    game.stock_size, game.stock_set = size, 0
    game.generator = _random_bits(game.seed, u(chance.FIRST_SHUFFLE) + game.shuffles)
    game.shuffles += u(1)


@inlined
def _draw(game: Struct, size: Any, generator: Any) -> Any:
    """Draw at random from a stock of this size. Return the card, and the generator's next state."""
    generator = generator * _MULTIPLIER + _INCREMENT
    place = (generator >> u(32)) * size >> u(32)
    card = game.stock[place]
    game.stock[place] = game.stock[size - u(1)]
    return card, generator


@inlined
def _draw_one(game: Struct) -> Any:
    size = u(game.stock_size)
    game.stock_size -= 1
    if game.stock_set:
        game.stock_set -= 1
        return game.stock[size - u(1)]
    card, game.generator = _draw(game, size, game.generator)
    return card


@inlined
def _deal_hands(game: Struct, shape: Struct) -> None:
    """What `_draw_one` would do with no set cards, but with the stock's size and the generator held in registers."""
    size, generator = u(4) * u(shape.ranks), game.generator
    for slot in range(4):
        for index in range(MAX_HAND_SIZE):
            if index < shape.dealt:
                game.hands[slot, index], generator = _draw(game, size, generator)
                size -= u(1)
        game.sizes[slot] = shape.dealt
    game.stock_size, game.generator = size, generator


@inlined
def _deal(game: Struct, shape: Struct, set_deals: Array) -> None:
    deal = game.shuffles
    _shuffle(game, 4 * shape.ranks)
    if deal < game.set_deals:
        game.stock_set = set_deals[deal].stock_set
        for place in range(DECK):
            game.stock[place] = set_deals[deal].stock[place]
    else:
        for place in range(DECK):
            game.stock[place] = place
    if not shape.classic:
        for seat in range(2):
            for position in range(shape.dealt):
                game.piles[seat, position] = _draw_one(game)
            game.sizes[2 * seat], game.unplayed[seat] = shape.dealt, (1 << shape.dealt) - 1
    elif game.stock_set:
        for slot in range(4):
            for index in range(shape.dealt):
                game.hands[slot, index] = _draw_one(game)
            game.sizes[slot] = shape.dealt
    else:
        _deal_hands(game, shape)


@inlined
def _draw_into(game: Struct, slot: int) -> None:
    if game.stock_size == 0 and game.discard_size:
        for place in range(game.discard_size):
            game.stock[place] = game.discards[place]
        _shuffle(game, game.discard_size)
        game.discard_size = 0
    if game.stock_size:
        game.hands[slot, game.sizes[slot]] = _draw_one(game)
        game.sizes[slot] += 1


# Playing


@inlined
def _open_match(game: Struct, shape: Struct, scores: Array, set_deals: Array) -> None:
    toss = _random_bits(game.seed, chance.TOSS) & u(1)
    game.score = toss if game.first_server == NO_SERVER else game.first_server
    game.mover = scores[game.score].server
    game.shuffles = game.length = game.discard_size = 0
    for slot in range(4):
        game.last_cards[slot] = game.missed_balls[slot] = 0
    _deal(game, shape, set_deals)


@inlined
def _next_match(game: Struct, shape: Struct, scores: Array, set_deals: Array) -> None:
    game.seed, game.set_deals = _random_bits(game.seed, chance.NEXT_MATCH), 0
    _open_match(game, shape, scores, set_deals)


@inlined
def _take(hand: Array, dealt: Any, rank_index: Any) -> Any:
    """Remove the hand's first card of this rank, and close the gap."""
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
def _play(game: Struct, shape: Struct, book: Struct, action: Any) -> Any:
    """Play a legal action. Return who won the point, or -1 if the rally goes on."""
    hitter, length = u(game.mover), u(game.length)
    if shape.classic:
        shot = u(book.shot[action])
        slot = u(2) * hitter + (shot >> u(1) & u(1))
        card = _take(game.hands[slot], shape.dealt, shot >> u(2))
    else:
        slot, card = u(2) * hitter, u(game.piles[hitter, action])
        shot = card & ~u(3)
        game.unplayed[hitter] ^= u(1) << action
    game.sizes[slot] -= 1

    rank_index, aim = shot >> u(2), shot & u(1)
    ball = u(game.shots[length - u(length > 0)] >> 2)  # any card will do for a serve
    direction = book.direction[length]
    good = np.int64(book.good[u(direction + 1), ball, rank_index])
    game.shots[length], game.played[length] = shot, card
    game.length = length + u(1)
    if shape.refill:
        game.last_cards[slot] = rank_index + u(1)
        game.missed_balls[slot] = 0 if good else np.int64(ball + u(1)) * direction
        _draw_into(game, slot)

    receiver = hitter ^ u(1)
    game.mover = receiver
    can_reply = np.int64(game.sizes[u(2) * receiver + aim] > 0)
    winner = np.int64(receiver) ^ good  # the receiver after a miss, and else the hitter
    return winner | -(good & can_reply)


@inlined
def _next_point(game: Struct, shape: Struct, scores: Array, set_deals: Array, winner: Any) -> Any:
    """Score the point and lay out the next. Return whether the match is over."""
    game.score = scores[game.score].after[u(winner)]
    score = scores[game.score]
    if shape.refill:
        for shot in range(game.length):
            game.discards[game.discard_size + shot] = game.played[shot]
        game.discard_size += game.length
        for slot in range(4):
            for _ in range(game.sizes[slot], shape.dealt):
                _draw_into(game, u(slot))
    elif not score.over:
        _deal(game, shape, set_deals)
    game.mover, game.length = score.server, 0
    return score.over


# Observing


@inlined
def _clear(shape: Struct, vector: Array, mask: Array) -> None:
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
def _count_hands(game: Struct, shape: Struct, book: Struct, left_slot: Any, vector: Array, start: Any) -> None:
    for hand in range(u(2)):
        cards, held = game.hands[left_slot + hand], book.held[game.sizes[left_slot + hand]]
        for index in range(MAX_HAND_SIZE):
            if index < shape.dealt:
                vector[start + hand * u(shape.ranks) + u(cards[index] >> 2)] += held[index]


@inlined
def _observe(game: Struct, shape: Struct, book: Struct, scores: Array, seat: Any, vector: Array) -> None:
    """Fill a cleared vector with what this seat sees, as if it were to move."""
    length, own = u(game.length), u(2) * seat
    if shape.classic:
        for place in range(u(4)):
            vector[shape.sizes + place] = book.share[game.sizes[own ^ place]]
        _count_hands(game, shape, book, own, vector, u(shape.hands))
        if shape.open_hands:
            _count_hands(game, shape, book, own ^ u(2), vector, u(shape.opponent_hands))
    else:
        vector[shape.sizes] = book.share[game.sizes[own]]
        vector[shape.sizes + 1] = book.share[game.sizes[own ^ u(2)]]

    score = scores[game.score]
    vector[shape.to_move] = 1
    vector[shape.serving] = score.serving[seat]
    for ahead in range(u(DIRECTIONS_AHEAD)):
        vector[shape.directions + ahead] = book.direction_value[length + ahead]
    for first in (0, SCORE_VALUES - 4):
        _copy_four(score.values[seat], u(first), vector, u(shape.points + first))

    if length:
        vector[shape.ball + u(game.shots[length - u(1)] >> 2)] = 1
    age = u(0)
    while age < length:
        shot = u(game.shots[length - age - u(1)])
        if age >= shape.kept_shots:
            vector[shape.earlier_shots + (shot >> u(2))] += 1
        else:
            vector[shape.shot_ranks + age] = book.height[shot >> u(2)]
            if shape.classic:
                vector[shape.shot_hands + age] = book.side[shot >> u(1) & u(1)]
                vector[shape.shot_aims + age] = book.side[shot & u(1)]
        age += u(1)

    if shape.refill:
        for index in range(u(game.discard_size)):
            vector[shape.discards + u(game.discards[index] >> 2)] += 1
        for place in range(u(4)):
            last, missed = game.last_cards[own ^ place], game.missed_balls[own ^ place]
            if last:
                vector[shape.last_cards + place] = book.height[last - 1]
            if missed:
                vector[shape.missed_balls + place] = book.height[abs(missed) - 1] * np.sign(missed)


@inlined
def _allow_hand(game: Struct, shape: Struct, hand: Any, mask: Array) -> Any:
    slot, legal = u(2) * u(game.mover) + hand, u(0)
    last = u(game.sizes[slot]) - u(1)
    for index in range(MAX_HAND_SIZE):
        if index < shape.dealt:
            card = u(game.hands[slot, min(u(index), last)])  # a short hand's last card is simply allowed again
            left = u(2) * (hand * u(shape.ranks) + (card >> u(2)))
            mask[left] = mask[left + u(1)] = 1
            legal |= u(3) << left
    return legal


@inlined
def _allow(game: Struct, shape: Struct, mask: Array) -> Any:
    """Fill a cleared mask with the mover's legal actions. Return them again, as bits."""
    if not shape.classic:
        legal = u(game.unplayed[game.mover])
        for action in range(u(shape.actions)):
            mask[action] = legal >> action & u(1)
        return legal
    if game.length:
        aim = u(game.shots[u(game.length) - u(1)]) & u(1)
        return _allow_hand(game, shape, aim, mask)
    return _allow_hand(game, shape, u(0), mask) | _allow_hand(game, shape, u(1), mask)


@inlined
def _look(game: Struct, shape: Struct, book: Struct, scores: Array, seat: Any, vector: Array, mask: Array) -> None:
    """The observation and mask of either seat, in a finished match too."""
    _clear(shape, vector, mask)
    _observe(game, shape, book, scores, seat, vector)
    if seat == game.mover and not scores[game.score].over:
        _allow(game, shape, mask)
    else:
        vector[shape.to_move] = 0


# A batch


class _Batch(NamedTuple):
    """What a step reads and keeps. It arrives as a plain tuple, which Numba takes sooner."""

    games: Array  # [game]: GAME
    shapes: Array  # [1]: SHAPE
    books: Array  # [1]: RULE_BOOK
    scores: Array  # [score]: SCORE
    set_deals: Array  # [game, deal]: SET_DEAL
    legal: Array  # [game]: the mover's mask, as bits
    order: Array  # [game]: scratch space, for sorting a block's games


@compiled
def seeds_from(seed: np.uint64, seeds: Array) -> None:
    """Fill in a seed for each game of a batch."""
    for index in range(len(seeds)):
        seeds[index] = _random_bits(_random_bits(seed, 0), index)


@compiled
def start(games: Array, shapes: Array, scores: Array, set_deals: Array) -> None:
    for index in range(len(games)):
        _open_match(games[index], shapes[0], scores, set_deals[index])


@inlined
def _first_illegal(legal: Array, actions: Array, moving: Array) -> int:
    """The first moving game whose action is not among its legal bits, or -1."""
    first = len(legal)
    for index in range(len(legal)):  # with no early exit, this checks several games at once
        action = u(actions[index])
        allowed = (action < u(64)) & (legal[index] >> (action & u(63)) & u(1) == u(1))
        first = min(first, index if moving[index] & ~allowed else len(legal))
    return first if first < len(legal) else -1


@compiled
def look(games: Array, shapes: Array, books: Array, scores: Array, seats: Array, vectors: Array, masks: Array) -> None:
    for index in range(len(games)):
        _look(games[index], shapes[0], books[0], scores, u(seats[index]), vectors[index], masks[index])


@inlined
def _advance_block(
    first: Any, stop: Any, shape: Struct, batch: _Batch, actions: Array, moving: Array, out: Any
) -> None:
    """Play every shot, then sort the games by whether their point ended, so that the branches after come in runs."""
    games, scores, set_deals, order = batch.games, batch.scores, batch.set_deals, batch.order
    observation, action_mask, player, rewards, done, point_server, point_winner, point_length = out
    book, ended, going = batch.books[0], first, stop
    for index in range(first, stop):
        _clear(shape, observation[index], action_mask[index])
        winner = _play(games[index], shape, book, u(actions[index])) if moving[index] else -1
        point_winner[index] = winner
        order[ended] = order[going - u(1)] = index
        ended += u(winner >= 0)
        going -= u(winner < 0)

    for place in range(first, ended):
        index = order[place]
        game, winner = games[index], point_winner[index]
        seat = winner ^ game.mirrored
        point_server[index] = scores[game.score].server ^ game.mirrored
        point_winner[index], point_length[index] = seat, game.length
        if _next_point(game, shape, scores, set_deals[index], winner):
            done[index] = True
            _next_match(game, shape, scores, set_deals[index])
        if done[index] or book.pays_points:
            rewards[index, u(seat)], rewards[index, u(1 - seat)] = 1, -1

    for place in range(first, stop):
        index = order[place]
        game = games[index]
        _observe(game, shape, book, scores, u(game.mover), observation[index])
        batch.legal[index] = _allow(game, shape, action_mask[index])
        player[index] = game.mover ^ game.mirrored


@inlined
def _advance_blocks(
    first: Any, stop: Any, shape: Struct, batch: _Batch, actions: Array, moving: Array, out: Any
) -> None:
    while first < stop:
        _advance_block(first, min(first + u(_BLOCK), stop), shape, batch, actions, moving, out)
        first += u(_BLOCK)


@inlined
def _advance_part(first: int, stop: int, batch: _Batch, actions: Array, moving: Array, out: Any) -> None:
    _, _, _, rewards, done, point_server, _, point_length = out
    for index in range(u(first), u(stop)):
        rewards[index, 0] = rewards[index, 1] = done[index] = point_length[index] = 0
        point_server[index] = -1
    shape = batch.shapes[0]
    if shape.checksum == _DEFAULT_SHAPE[0].checksum:  # compiled a second time, with its sizes as constants
        _advance_blocks(u(first), u(stop), _DEFAULT_SHAPE[0], batch, actions, moving, out)
    else:
        _advance_blocks(u(first), u(stop), shape, batch, actions, moving, out)


@inlined
def _advance_shares(thread: int, taken: Array, batch: _Batch, actions: Array, moving: Array, out: Any) -> int:
    """Step this thread's share of the games, a part at a time, then what is left of the others'. Return how many."""
    threads, count, stepped = len(taken), len(actions), 0
    for turn in range(threads):
        share = (thread + turn) % threads
        start, end = count * share // threads, count * (share + 1) // threads
        first = start + fetch_and_add(taken[share], _PART)
        while first < end:
            stop = min(first + _PART, end)
            _advance_part(first, stop, batch, actions, moving, out)
            stepped += stop - first
            first = start + fetch_and_add(taken[share], _PART)
    return stepped


@inlined
def _read(counter: Array) -> int:
    return fetch_and_add(counter, 0)  # a plain read could be moved out of a loop


@inlined
def _changes(counter: Array, value: int, looks: int) -> bool:
    for _ in range(looks):  # noqa: SIM110  # Numba has no any()
        if _read(counter) != value:
            return True
    return False


def _advance(thread: int, bell: Array, counters: Array, arrays: Any, actions: Array, moving: Array, out: Any) -> int:
    """Step the batch and fill `out`, with the threads that threads.py sends. The caller is number 0.

    To the caller it returns -1, or the first game with an illegal action, and then nothing has moved. `counters` has a
    row for the step, and then one for each thread's share, which counts the games that are taken from it. `bell` counts
    the steps that have helpers: one that has done its share watches it, and so is awake when the next such step begins.
    """
    batch = _Batch(*arrays)
    begun, verdict, finished, taken = counters[0, 0:], counters[0, 1:], counters[0, 2:], counters[1:]
    if thread == 0:
        if len(taken) > 1:
            fetch_and_add(begun, fetch_and_add(bell, 1) + 1)  # the bell's new count, which is never 0
        illegal = _first_illegal(batch.legal, actions, moving)
        fetch_and_add(verdict, _LEGAL if illegal < 0 else _ILLEGAL)
        if illegal >= 0:
            return illegal
    elif not _changes(begun, 0, _GLANCE):  # the caller was interrupted, or this thread has taken its core
        return -1
    while not _read(verdict):
        pass
    if _read(verdict) == _LEGAL:
        fetch_and_add(finished, _advance_shares(thread, taken, batch, actions, moving, out))
    if thread == 0:
        while _read(finished) < len(actions):
            pass
    else:
        _changes(bell, begun[0], _PATIENCE)
    return -1


advance = compiled(_advance, _nrt=False)


# One match, which stops at its end. `vector` and `mask` are kept as the mover's.


def _start_one(
    games: Array, shapes: Array, books: Array, scores: Array, set_deals: Array, vector: Array, mask: Array,
    seed: int, server: int,
) -> Any:  # fmt: skip
    """Return the server."""
    game = games[0]
    game.seed, game.first_server, game.set_deals = seed, server, len(set_deals)
    _open_match(game, shapes[0], scores, set_deals)
    _look(game, shapes[0], books[0], scores, u(game.mover), vector, mask)
    return game.mover


def _play_one(
    games: Array, shapes: Array, books: Array, scores: Array, set_deals: Array, vector: Array, mask: Array, action: int
) -> Any:
    """Return the card (-1 if the action is illegal), the point's winner or -1, the mover, and if a game has ended."""
    game, shape, book = games[0], shapes[0], books[0]
    if not (0 <= action < len(mask) and mask[action]):
        return -1, -1, -1, False
    winner = _play(game, shape, book, u(action))
    card = np.int64(game.played[game.length - 1])
    if winner >= 0:
        _next_point(game, shape, scores, set_deals, winner)
    _look(game, shape, book, scores, u(game.mover), vector, mask)
    return card, winner, np.int64(game.mover), winner >= 0 and scores[game.score].new_game


def _look_one(games: Array, shapes: Array, books: Array, scores: Array, vector: Array, mask: Array, seat: int) -> None:
    _look(games[0], shapes[0], books[0], scores, u(seat), vector, mask)


# Each is over too soon to gain from releasing Python's lock.
start_one, play_one, look_one = (compiled(one, _nrt=False, nogil=False) for one in (_start_one, _play_one, _look_one))

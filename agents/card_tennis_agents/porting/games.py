"""Games that go where ordinary play seldom does: very long rallies, and very close matches."""

from random import Random
from typing import NamedTuple

from card_tennis_env import Card, Match, Point, Rules, Side, View, decode_action, encode_action

_LONGEST_RALLY = (
    26  # shots: beyond any rally without drawing, and far past the shots that an observation keeps in order
)
_TRIES = 50  # at finding cards for so long a rally; a small deck may have none
_LONGEST_GAME = 16  # points, and games in a set: enough to fold the score


class ScriptedShot(NamedTuple):
    seen: View  # before the shot, by the mover
    before: View  # and by a spectator
    after: View
    shot: str  # in the records' notation
    point: Point | None  # if it ended one


def long_rally(rules: Rules, seed: int) -> list[ScriptedShot]:
    """Return one point, from a deck that is set so that nobody need miss."""
    generator, size = Random(seed), rules.hand_size
    draws = not rules.independent_points
    longest = 4 * size if rules.classic and not draws else _LONGEST_RALLY
    length = min(longest, len(rules.deck) - (2 * size if draws else 0))
    cards = max((_good_replies(rules, length, generator) for _ in range(_TRIES)), key=len)
    spare = [card for card in generator.sample(rules.deck, len(rules.deck)) if card not in cards]
    if not rules.classic:
        piles = [cards[seat::2] for seat in (0, 1)]
        deck = [card for pile in piles for card in pile + [spare.pop() for _ in range(2 * rules.ranks - len(pile))]]
        return _played(rules, deck, [shot // 2 for shot in range(len(cards))])

    # Each player's hands, shot by shot. One who draws plays from the same hand, which the stock keeps filling.
    orders = [
        [generator.choice(list(Side))] * length if draws else generator.sample([*Side] * size, 2 * size)
        for _ in range(2)
    ]
    sides = [orders[shot % 2][shot // 2] for shot in range(len(cards))]
    dealt = 2 * size if draws else 4 * size
    deck = []
    for seat in (0, 1):
        for side in Side:
            hand = [card for shot, card in enumerate(cards[:dealt]) if (shot % 2, sides[shot]) == (seat, side)]
            deck += hand + [spare.pop() for _ in range(size - len(hand))]
    shots = zip(sides, cards, [*sides[1:], Side.LEFT], strict=True)
    actions = [encode_action(rules, side, card.rank, aim) for side, card, aim in shots]
    return _played(rules, deck + cards[dealt:], actions)


def close_match(rules: Rules, seed: int) -> list[ScriptedShot]:
    """Return a match in which whoever is ahead plays to lose, which brings deuces, tiebreaks and final sets."""
    match, generator, steps = Match(rules, seed, server=seed % 2), Random(seed), []
    while match.mover is not None:
        view, score, mover = match.view(match.mover), match.score, match.mover
        leads = (pair[mover] - pair[1 - mover] for pair in (score.sets, score.games, score.points))
        lead = next((lead for lead in leads if lead), 0)
        long_enough = sum(score.points) >= _LONGEST_GAME or sum(score.games) >= _LONGEST_GAME
        actions = match.legal_actions
        if rules.classic and not long_enough and generator.random() < 0.8:
            good = [action for action in actions if view.is_good(decode_action(rules, action)[1])]
            actions = ([action for action in actions if action not in good] if lead > 0 else good) or actions
        steps.append(_step(match, generator.choice(actions)))
    return steps


def _good_replies(rules: Rules, length: int, generator: Random) -> list[Card]:
    cards: list[Card] = []
    while len(cards) < length:
        ball, direction = cards[-1].rank if cards else 0, rules.direction(len(cards))
        good = [card for card in rules.deck if card not in cards and rules.beats(card.rank, ball, direction)]
        if not good:
            break
        cards.append(generator.choice(good))
    return cards


def _played(rules: Rules, deck: list[Card], actions: list[int]) -> list[ScriptedShot]:
    match = Match(rules, 0, server=0, decks=[" ".join(map(str, deck))])
    return [_step(match, action) for action in actions]


def _step(match: Match, action: int) -> ScriptedShot:
    seen, before, shot = match.view(match.mover), match.view(None), match.write_shot(action)
    point = match.play(action)
    return ScriptedShot(seen, before, match.view(None), shot, point)

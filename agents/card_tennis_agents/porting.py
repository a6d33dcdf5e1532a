"""The file of tests that goes with an exported Bot, for a port of the game. See docs/formats/test-positions.md."""

import json
from collections.abc import Callable, Hashable, Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np

from card_tennis_env import (
    Card,
    Match,
    Point,
    Rules,
    Score,
    Shot,
    Side,
    View,
    decode_action,
    encode_action,
    layout,
    observe,
)
from card_tennis_env.agent import Floats
from card_tennis_env.game import ACE, MATCH_FORMAT, LastCard

from .bot import PLAIN_VERSION, RECURRENT_VERSION, RecurrentBot
from .policy import Policy, turn_by_turn

_LONGEST_RALLY = 26  # shots: beyond any rally without drawing, and any that an observation keeps in order
_TRIES = 50  # at finding cards for so long a rally; a small deck may have none
_LONGEST_GAME = 16  # points, and games in a set: enough to fold the score
_RALLIES_SEARCHED, _MATCHES_SEARCHED = 12, 2  # more find little that is new
_SEEDS = 200  # to look through for a match that gets where it should
# Each format, and a score that its match must pass through.
_FORMATS: list[tuple[dict[str, Any], Callable[[Score], bool]]] = [
    ({"match": "best_of_3"}, lambda score: (7, 6) in score.earlier_sets or (6, 7) in score.earlier_sets),
    ({"match": "set", "no_ad": True, "final_set": "tiebreak_10"}, lambda score: {*score.points} == {9, 7}),
    ({"match": "set", "no_ad": True, "final_set": "advantage"}, lambda score: score.games == (7, 7)),
    ({"match": "tiebreak", "no_ad": True}, lambda score: score.points == (8, 8)),
    ({"match": "game"}, lambda score: score.points == (5, 5)),
]
_LONG_RALLIES = 4
_PLAYED_BY_THE_BOT = ("game", "tiebreak")  # long enough to test its memory, and short enough for the file


class ScriptedShot(NamedTuple):
    """One shot of a match that was played out for the file."""

    seen: View  # before the shot, by the mover
    before: View  # and by a spectator
    after: View
    shot: str  # in the records' notation
    point: Point | None  # if it ended one


def porting_tests(bot: Policy | RecurrentBot) -> bytes:
    """Return the content of the file of tests for this Bot."""
    recurrent = isinstance(bot, RecurrentBot)
    plan = layout(bot.rules, recurrent)
    content = {
        "version": RECURRENT_VERSION if recurrent else PLAIN_VERSION,
        "rules": bot.rules.card_rules,
        "layout": [{"start": plan.start[name], **piece._asdict()} for name, piece in plan.pieces.items()],
        "positions": [_position(bot, view) for view in telling_positions(bot.rules, recurrent)],
        "matches": [_match(bot, steps) for steps in _scripted_matches(bot.rules)],
    }
    return json.dumps(content).encode()


def _position(bot: Policy | RecurrentBot, view: View) -> dict[str, Any]:
    position, observation = _described(view), observe(view, isinstance(bot, RecurrentBot))
    vector, mask = observation["observation"], observation["action_mask"]
    if isinstance(bot, RecurrentBot):
        position["last_point"] = _described_last_point(view)
        (probabilities,) = _in_turn(bot, [view])
    else:
        probabilities = bot.probabilities(vector[None], mask[None])[0]
    arrays = {"observation": vector, "action_mask": mask, "probabilities": probabilities}
    return {"position": position, **{name: _rounded(array) for name, array in arrays.items()}}


def _match(bot: Policy | RecurrentBot, steps: list[ScriptedShot]) -> dict[str, Any]:
    if not isinstance(bot, RecurrentBot) or steps[0].seen.rules.match not in _PLAYED_BY_THE_BOT:
        return script(steps)
    turns = [step.seen for step in steps if step.seen.seat == 0]
    return {**script(steps), "probabilities": _rounded(_in_turn(bot, turns))}


def _in_turn(bot: RecurrentBot, views: list[View]) -> Floats:
    """Return its probabilities at each of these turns, from the start of a match."""
    seen = [observe(view, last_point=True) for view in views]
    observations = np.stack([one["observation"] for one in seen])
    masks = np.stack([one["action_mask"] for one in seen])
    return turn_by_turn(bot, observations[:, None], masks[:, None])[:, 0]


def _rounded(array: Any) -> Any:
    return np.round(array.astype(float), 7).tolist()


def _long_rally(rules: Rules, seed: int) -> list[ScriptedShot]:
    """Return one point, from a deck that is set so that nobody need miss."""
    generator, size = Random(seed), rules.hand_size
    draws = not rules.independent_points
    longest = 4 * size if rules.classic and not draws else _LONGEST_RALLY
    length = min(longest, len(rules.deck) - (2 * size if draws else 0))
    cards = _rally_cards(rules, length, generator)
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


def _rally_cards(rules: Rules, length: int, generator: Random) -> list[Card]:
    """Return so many cards that each beat the one before, or else the most that were found."""
    longest: list[Card] = []
    for _ in range(_TRIES):
        longest = max(longest, _good_replies(rules, length, generator), key=len)
        if len(longest) == length:
            break
    return longest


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


def telling_positions(rules: Rules, last_point: bool = False) -> list[View]:
    """Return the mover's views that each show something that none before them does."""
    games = [_long_rally(rules, seed) for seed in range(_RALLIES_SEARCHED)]
    games += [close_match(rules.replace(match="best_of_3"), seed) for seed in range(_MATCHES_SEARCHED)]
    views = [step.seen for game in games for step in game]
    if last_point:  # each long rally, as both players see it at the start of the next point
        for game in games[:_RALLIES_SEARCHED]:
            views += [step.seen._replace(last_point=game[-1].point) for step in game[:2]]
    seen: set[Hashable] = set()
    picked = []
    for view in views:
        if not seen.issuperset(traits := list(_traits(view, last_point))):
            seen.update(traits)
            picked.append(view)
    return picked


def _traits(view: View, last_point: bool) -> Iterator[Hashable]:
    vector = observe(view, last_point)["observation"]
    yield "shots", len(view.shots), view.forced_miss
    yield from (("input", place, bool(vector[place] > 0)) for place in np.flatnonzero(vector).tolist())
    yield "folded", view.score.tiebreak, view.score.points != view.score.folded().points
    if not view.rules.classic or view.mover is None:
        return
    own, other = view.hands[view.mover], view.hands[1 - view.mover]
    yield from (("empty", place) for place, hand in enumerate((*own, *other)) if not hand)
    ranks = [card.rank for side in view.playable for card in own[side] if card]
    yield "pair", len(set(ranks)) < len(ranks)
    if view.ball:
        ends = {view.rules.lowest, ACE}
        yield from (("wrap", rank, view.direction) for rank in ranks if {rank, view.ball.rank} == ends)
        yield "tie", view.ball.rank in ranks


def _described(view: View) -> dict[str, Any]:
    """Return the position as the test file has it. Whatever comes in pairs has the mover first."""
    seat = view.seat or 0
    score, seats = view.score.folded(), (seat, 1 - seat)
    return {
        "hands": [[[card and str(card) for card in hand] for hand in view.hands[one]] for one in seats if view.hands],
        "piles": [list(view.piles[one]) for one in seats if view.piles],
        "shots": _shots(view.shots),
        "discards": list(map(str, view.discards)),
        "last_cards": [list(map(_last_card, view.last_cards[one])) for one in seats if view.last_cards],
        "serving": score.server == seat,
        "tiebreak": score.tiebreak,
        **{name: [getattr(score, name)[one] for one in seats] for name in ("points", "games", "sets")},
    }


def _described_last_point(view: View) -> dict[str, Any] | None:
    """Return the point that has ended since the mover's last shot, if one has."""
    if (point := view.last_point) is None or len(view.shots) > 1:
        return None
    return {"served": point.server == view.seat, "won": point.winner == view.seat, "shots": _shots(point.shots)}


def _last_card(last: LastCard | None) -> dict[str, Any] | None:
    if last is None:
        return None
    return {"card": str(last.card), "missed": last.missed and str(last.missed), "direction": last.direction}


def _shots(shots: tuple[Shot, ...]) -> list[dict[str, Any]]:
    return [{"card": str(card), "hand": hand, "aim": aim} for card, hand, aim in shots]


def _scripted_matches(rules: Rules) -> list[list[ScriptedShot]]:
    games = [_passing_through(rules.replace(**options), wanted) for options, wanted in _FORMATS]
    rallies = [_long_rally(rules.replace(match="point"), seed) for seed in range(_LONG_RALLIES)]
    return [steps for steps in games + rallies if steps[-1].point]


def _passing_through(rules: Rules, wanted: Callable[[Score], bool]) -> list[ScriptedShot]:
    for seed in range(_SEEDS):
        steps = close_match(rules, seed)
        if any(wanted(step.before.score) for step in steps):
            break
    return steps


def script(steps: list[ScriptedShot]) -> dict[str, Any]:
    """Return the match as the test file has it."""
    start, points, shots = steps[0].before, [], []
    for step in steps:
        shots.append(step.shot)
        if point := step.point:
            score = step.after.score
            standing = {**_standing(score), "folded": _standing(score.folded())}
            points.append(
                {"server": point.server, "shots": shots, "winner": point.winner, "reason": point.reason, **standing}
            )
            shots = []
    return {
        "format": {name: getattr(start.rules, name) for name in MATCH_FORMAT},
        "drawn": [str(card) for card in (*_dealt(start), *(card for step in steps for card in _drawn(step)))],
        "points": points,
        "winner": steps[-1].after.score.winner,
    }


def _standing(score: Score) -> dict[str, Any]:
    return {"points": score.points, "games": score.games, "sets": score.sets}


def _dealt(view: View) -> list[Card | None]:
    hands = [card for seat in view.hands for hand in seat for card in hand]
    return hands + [card for pile in view.piles for card in pile.values()]


def _drawn(step: ScriptedShot) -> Iterator[Card | None]:
    """Yield the cards that leave the stock after this shot, in order."""
    before, after = step.before, step.after
    if before.rules.independent_points:
        if step.point and after.mover is not None:
            yield from _dealt(after)
        return
    shot = (step.point or after).shots[-1]
    held = {(seat, side): len(hand) for seat in (0, 1) for side, hand in enumerate(before.hands[seat])}
    can_draw = sum(held.values()) + len(before.shots) < len(before.rules.deck)
    played = before.mover or 0, shot.hand or 0
    held[played] -= 1
    if can_draw:
        yield after.hands[played[0]][played[1]][held[played]]
        held[played] += 1
    for (seat, side), count in held.items():  # short hands are filled before a serve
        yield from after.hands[seat][side][count:]

import random
from collections import Counter
from copy import deepcopy
from itertools import islice, permutations

import numpy as np
import pytest

from card_tennis_agents import Policy, determinize, load
from card_tennis_env import Card, CardTennisError, Match, Rules, Side, encode_action, layout, observe
from helpers import EACH_OPTION, dealt, hit, lively_action

SCARCE = {"refill": True, "ranks": 3, "hand_size": 2, "ties": "good"}  # the stock runs out every few shots
NO_STOCK = SCARCE | {"hand_size": 3}


class Choosy(Policy):
    """It likes its high cards, and aims left the more, the more aces it holds."""

    def probabilities(self, observations, masks):
        hands = layout(self.rules).part(observations, "hands")
        weights = masks.reshape(len(masks), 2, -1, 2) * 4.0 ** np.arange(self.rules.ranks)[:, None]
        weights[..., 0] *= 0.2 + 2 * hands[:, :, -1].sum(axis=1)[:, None, None]
        return weights.reshape(masks.shape) / weights.sum(axis=(1, 2, 3))[:, None]


def positions(rules, seed=0):
    """A match at each turn, and each seat's views of the turns before."""
    chance = random.Random(seed)
    while True:
        match, earlier = Match(rules, chance.getrandbits(32)), ([], [])
        while match.mover is not None:
            yield match, earlier
            for seat in (0, 1):
                earlier[seat].append(match.view(seat))
            match.play(lively_action(match, chance))


def held(match, seat):
    return {card for hand in match.view(None).hands[seat] for card in hand}


def ranks_held(match, seat):
    return tuple(tuple(sorted(card.rank for card in hand)) for hand in match.view(None).hands[seat])


def served_a_nine():
    match = dealt("4S KS AS 2H 7H KH 9D", server=1)
    hit(match, 9)
    return match.view(0)


@pytest.mark.parametrize("options", [*EACH_OPTION, SCARCE, NO_STOCK], ids=str)
def test_every_match_agrees_with_the_view_and_can_be_played_on(options):
    rules, chance = Rules(**options), random.Random(0)
    for number, (match, earlier) in enumerate(islice(positions(rules), 120)):
        seat = chance.choice([0, 1, None])
        view, before = match.view(seat), [] if seat is None else earlier[seat][chance.randrange(number + 1) :]
        opponent = load("random", rules) if number % 30 == 29 else None
        (guess,) = determinize(view, 1, opponent, number, earlier=before)
        assert guess.view(seat) == view
        for _ in range(4):
            whole = guess.view(None)
            cards = [card for pair in whole.hands for hand in pair for card in hand]
            cards += [card for pile in whole.piles for card in pile.values()]
            cards += [*whole.discards, *(shot.card for shot in whole.shots)]
            assert len(set(cards)) == len(cards) or guess.mover is None
            assert set(cards) <= set(rules.deck)
            if guess.mover is not None:
                guess.play(lively_action(guess, chance))


@pytest.mark.parametrize("options", [{}, {"refill": True}, {"mode": "random"}], ids=str)
def test_the_cards_to_come_are_new_in_each_match_and_fixed_by_the_seed(options):
    def later(match):
        for _ in range(6):
            match.play(match.legal_actions[0])
        return str(match.view(None))

    match = Match(Rules(**options), 1)
    first, again, other = ([*map(later, determinize(match.view(None), 20, seed=seed))] for seed in (1, 1, 2))
    assert first == again
    assert len({*first, *other, later(match)}) == 41


def test_with_no_opponent_every_unseen_card_is_as_likely_as_any_other():
    counts = Counter(card for guess in determinize(served_a_nine(), 4500, seed=0) for card in held(guess, 1))
    assert len(counts) == 45
    assert 410 < min(counts.values()) <= max(counts.values()) < 590  # 500, give or take 21


def test_in_random_mode_every_unseen_card_is_as_likely_at_a_place():
    guesses = determinize(Match(Rules(mode="random", ranks=3), 0).view(0), 2400, seed=0)
    counts = Counter(guess.view(None).piles[0][2] for guess in guesses)
    assert len(counts) == 12
    assert 140 < min(counts.values()) <= max(counts.values()) < 260  # 200, give or take 14


def test_the_hands_are_as_likely_as_playing_every_deal_makes_them():
    options, own = {"ranks": 3, "hand_size": 2, "ties": "good"}, "QS KS KH AS"
    opponent, rally = Choosy(Rules(**options)), ["QH LL", "KS LR", "KD RR"]

    def replayed(theirs):
        match, chance = dealt(f"{own} {' '.join(map(str, theirs))}", server=1, **options), 1.0
        for text in rally:
            action = match.read_shot(text)
            if match.mover == 1:
                seen = observe(match.view(1))
                chance *= opponent.probabilities(seen["observation"][None], seen["action_mask"][None])[0, action]
            match.play(action)
        return match, chance

    expected = Counter()
    for theirs in permutations(set(opponent.rules.deck) - set(map(Card.parse, own.split())), 4):
        if Card.parse("QH") in theirs[:2] and Card.parse("KD") in theirs[2:]:
            try:
                match, chance = replayed(theirs)
            except CardTennisError:  # another card of that rank would have been played
                continue
            expected[ranks_held(match, 1)] += chance

    for given, agrees in ((opponent, True), (None, False)):
        drawn = Counter(ranks_held(guess, 1) for guess in determinize(match.view(0), 8000, given, seed=0))
        gap = max(abs(drawn[hands] / 8000 - chance / expected.total()) for hands, chance in expected.items())
        assert (gap < 0.025) == agrees


def test_no_hand_is_dealt_that_the_opponent_would_have_played_otherwise():
    guesses = determinize(served_a_nine(), 500, load("heuristic"), seed=0)  # which serves its highest card
    assert max(card.rank for guess in guesses for card in held(guess, 1)) == 9
    assert len({ranks_held(guess, 1) for guess in guesses[:50]}) > 40


def test_a_shot_that_the_opponent_never_plays_tells_nothing():
    class AimsRight(Policy):
        def probabilities(self, observations, masks):
            weights = masks * (np.arange(masks.shape[1]) % 2)
            return weights / weights.sum(axis=1, keepdims=True)

    guesses = determinize(served_a_nine(), 200, AimsRight(Rules()), seed=0)
    assert len({card for guess in guesses for card in held(guess, 1)}) == 45


@pytest.mark.parametrize("options", [SCARCE | {"refill": False}, SCARCE, NO_STOCK], ids=str)
def test_the_opponent_is_asked_about_the_positions_that_it_really_had(options):
    rules, asked = Rules(**options), set()

    class Recorder(Choosy):
        def probabilities(self, observations, masks):
            asked.update(row.tobytes() for row in observations)
            return super().probabilities(observations, masks)

    for match, earlier in islice(positions(rules), 10, 100, 15):
        in_reach = earlier[1] if rules.refill else earlier[1][len(earlier[1]) - len(match.view(0).shots) :]
        theirs = [observe(view)["observation"].tobytes() for view in in_reach if view.mover == 1][-4:]
        asked.clear()
        determinize(match.view(0), 1, Recorder(rules), 0, earlier=earlier[0] if rules.refill else ())
        assert set(theirs) <= asked


def test_with_refill_the_view_alone_gives_the_shots_of_this_point():
    match = dealt("4S KS AS 2H 7H KH 9D", server=1, refill=True)
    hit(match, 9)
    guesses = determinize(match.view(0), 200, load("heuristic", match.rules), seed=0)
    assert {card.rank for guess in guesses for card in guess.view(None).hands[1][1]} <= set(range(2, 10))
    assert any(card.rank > 9 for guess in guesses for card in guess.view(None).hands[1][0])  # drawn since


@pytest.mark.parametrize("options", [{"refill": True}, SCARCE], ids=str)
def test_the_cards_that_the_opponent_held_at_a_shuffle_stay_with_them(options):
    known, held_before, checked = set(), set(), 0
    for match, (earlier, _) in islice(positions(Rules(**options)), 200):
        view = match.view(0)
        if view.shots and len(view.discards) < len(earlier[-1].discards):  # the last shot's draw needed a shuffle
            known = held_before
        known = known - {(view.shots or view.last_point.shots)[-1].card} if earlier else set()
        held_before = held(match, 1)
        for guess in determinize(view, 3, seed=0, earlier=[*earlier, view]):
            assert known <= held(guess, 1)
        checked += len(known)
    assert checked > 100


@pytest.mark.slow
def test_with_refill_the_chances_come_true():
    rules, guessed, real = Rules(**SCARCE), [], []
    opponent = Choosy(rules, seed=0)
    for seed in range(500):
        match, earlier = Match(rules, seed), []
        while sum(view.mover == 1 for view in earlier) < 4:
            earlier.append(match.view(0))
            match.play(opponent.act(observe(match.view(match.mover))))
        guesses = determinize(match.view(0), 100, opponent, seed, earlier=earlier)
        for side, rank in np.ndindex(2, 3):
            guessed.append(np.mean([rank + 12 in ranks_held(guess, 1)[side] for guess in guesses]))
            real.append(rank + 12 in ranks_held(match, 1)[side])
    guessed, real = np.array(guessed), np.array(real)
    for fifth in np.array_split(np.argsort(guessed), 5):
        assert abs(guessed[fifth].mean() - real[fifth].mean()) < 0.06


def changed_shot(view, **changes):
    return view._replace(shots=(view.shots[0]._replace(**changes),))


def two_shots(**changes):
    match = dealt("4S KS AS 2H 7H KH 9D", server=1)
    hit(match, 9)
    hit(match, "K")
    view = match.view(0)
    return view._replace(shots=(view.shots[0], view.shots[1]._replace(**changes)))


def finished():
    match = dealt("4S KS AS 2H 7H KH 9D", server=1, match="point")
    hit(match, 9)
    hit(match, 4)
    return match.view(0)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: dealt(""), "takes a View, such as match.view"),
        (finished, "match is over"),
        (lambda: changed_shot(served_a_nine(), card=Card.parse("KS")), "KS is in two places"),
        (lambda: served_a_nine()._replace(rules=Rules(ranks=9)), "no 4, as it starts at 6"),
        (lambda: changed_shot(served_a_nine(), hand=Side.RIGHT), "the opponent holds 3 and 2 cards, not 2 and 3"),
        (lambda: served_a_nine()._replace(mover=1), "player 0's turn"),
        (lambda: two_shots(card=Card.parse("3C")), "the 3 does not beat the 9"),
        (lambda: two_shots(hand=Side.RIGHT), "must come from the left hand"),
    ],
)
def test_an_impossible_position_is_refused(make, why):
    with pytest.raises(CardTennisError, match=why):
        determinize(make(), 1)


class OnlyActs:
    def act(self, observation):
        return observation["action_mask"].argmax()


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (lambda: {"count": 0}, "count must be a whole number of 1 or more"),
        (lambda: {"seed": -1}, "seed must be"),
        (lambda: {"opponent": "champion"}, "Get one from card_tennis_agents.load"),
        (lambda: {"opponent": OnlyActs()}, "OnlyActs has no probabilities"),
        (lambda: {"opponent": load("rival")}, "has no probabilities for a position alone"),
        (lambda: {"opponent": Choosy(Rules(surface="hard"))}, "surface=hard, not clay"),
        (lambda: {"earlier": served_a_nine()}, "list of views"),
        (lambda: {"earlier": ["9D LL"]}, r"does not follow from earlier\[0\]"),
    ],
)
def test_bad_arguments_are_refused(arguments, why):
    with pytest.raises(CardTennisError, match=why):
        determinize(served_a_nine(), **{"count": 1} | arguments())


def test_earlier_views_with_a_gap_or_of_the_other_seat_are_refused():
    match, (own, theirs) = next(islice(positions(Rules(refill=True)), 20, None))
    for earlier in (own[::2], own[:-1], own[::-1], theirs):
        with pytest.raises(CardTennisError, match="before every shot, the opponent's too"):
            determinize(match.view(0), 1, earlier=earlier)


def test_a_match_goes_on_from_a_spectators_view_and_from_no_other():
    match = dealt("4S KS AS 2H 7H KH 9D", server=1)
    second = Match.from_view(match.view(None), seed=5)
    for one in (match, second, deepcopy(second)):
        one.play(encode_action(match.rules, 0, 9, 0))
        assert one.view(None) == match.view(None)
    with pytest.raises(CardTennisError, match="determinize fills them in"):
        Match.from_view(match.view(0))

import random
import sys
import time
from decimal import Decimal

import pytest

from card_tennis_agents.coach.hints import Coach
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.review import (
    Review,
    Reviews,
    coach_for,
    decimals_for,
    hint,
    match_chance_in_words,
    verdict_in_words,
)
from card_tennis_app.matches.session import History, Session
from card_tennis_app.matches.store import Store
from card_tennis_app.terminal.play import Terminal
from card_tennis_app.terminal.screen import Keyboard
from card_tennis_app.translation import decimal, speaker
from card_tennis_env import Match, Rules, decode_action, encode_action
from helpers import dealt, lively_action, score_after
from plain_coach import recorded
from visits import connect, move, review_of

OWN = "4S KS AS 2H 7H KH"
# With open hands, the server wins this by force with the queen; and in the other deal has no way to win.
WON, LOST = "4S 5S 6S 7S 8S QS 2D 3D AD 9D 10D JD", "3S 3H 3D 4S 4H 4D AS AH AD AC KS KH"
OPEN_POINT = {"open_hands": True, "match": "point"}


def reviewed(history, seat):
    review = Review(history, seat)
    list(review.work())
    return review


def play_perfectly(history):
    while (mover := history.match.mover) is not None:
        history.play(hint(history, mover)[0].action)
    return history


@pytest.mark.parametrize("options", [{}, {"refill": True}], ids=str)
def test_redealing_hidden_cards_leaves_the_hint_unchanged(options):
    hints = []
    for hidden in ("9D 2D 3D 4D 5D 6D", "9D AD AH AC 10C 2S"):
        history = History(dealt(f"{OWN} {hidden}", server=1, seed=len(hidden), **options))
        history.play(encode_action(history.match.rules, 0, 9, 0))
        hints.append(hint(history, 0))
    assert hints[0] == hints[1]


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(("deal", "server_wins"), [(WON, True), (LOST, False)])
def test_with_perfect_play_and_open_hands_the_deal_explains_all(deal, server_wins, seat):
    history = play_perfectly(History(dealt(deal, **OPEN_POINT)))
    rate = coach_for(history.match.rules).serve_rate
    servers_luck = 1 - rate if server_wins else -rate
    luck = servers_luck if seat == 0 else -servers_luck
    total, deal_luck, mistakes, rest = (points for _, points in reviewed(history, seat).breakdown(str.format))
    assert (total, deal_luck, mistakes, rest) == (round(luck, 1), round(luck, 1), 0, 0)


def test_throwing_a_won_deal_away_is_one_whole_point_of_mistakes_and_a_gift_to_the_other():
    history = History(dealt(WON, **OPEN_POINT))
    history.play(hint(history, 0)[-1].action)
    play_perfectly(history)
    loser, winner = ([points for _, points in reviewed(history, seat).breakdown(str.format)] for seat in (0, 1))
    assert (loser[2:], winner[2:]) == (pytest.approx([-1, 0]), pytest.approx([0, 1]))


def test_the_mistakes_that_cost_most_of_the_match_come_first():
    history = History(Match(Rules(open_hands=True, match="tiebreak"), 3))
    while (mover := history.match.mover) is not None:
        history.play(hint(history, mover)[0 if mover == 0 or len(history.points) % 2 else -1].action)
    review = reviewed(history, 1)
    costs, turns = ([getattr(mistake, name) for mistake in review.mistakes] for name in ("match_cost", "turn"))
    assert (costs, turns != sorted(turns)) == (sorted(costs, reverse=True), True)
    assert {history.steps[turn].hitter for turn in turns} == {1}
    assert review.match_chances[-1] == (history.match.score.winner == 1)


def test_in_a_lost_position_a_good_shot_is_first_and_no_miss_is_recommended():
    history = History(dealt("9S KS KH AS AH AD 3D 10D 4D 5D 6D 7D", **OPEN_POINT))
    history.play(encode_action(history.match.rules, 0, 9, 0))
    advice = hint(history, 1)
    assert {shot.chance for shot in advice} == {0}
    assert [(shot.good, shot.mistake) for shot in advice] == [(True, False)] * 2 + [(False, True)] * 2
    assert verdict_in_words(advice[-1], advice[0], 0, str.format) == "A miss gains nothing here."


def test_at_match_point_no_card_is_worth_keeping():
    points = [
        "4C RL, 5C LR, 7C RL, 4S LL",
        "9C RL, JS LR, QD RL, KH LR, 9H RL",
        "KS RL, 5D LR",
        "8H RL, 6H LL",
        "4H LR, 8D RR, KC RL",
    ]
    history = History(Match(Rules(refill=True, match="game"), 1119), points)
    advice = hint(history, 0)
    assert [decode_action(history.match.rules, shot.action)[1] for shot in advice[:2]] == [14, 14]
    assert max(shot.chance for shot in advice[:2]) > 0.5  # the order of the two aims is within the noise
    assert all(shot.mistake for shot in advice if not shot.good)


@pytest.mark.parametrize(
    "options",
    [{"open_hands": True}, *(pytest.param({"refill": refill}, marks=pytest.mark.slow) for refill in (False, True))],
    ids=str,
)
def test_the_parts_add_up_as_shown_and_no_mistake_costs_more_than_there_was(options, monkeypatch):
    coach = coach_for(Rules(match="game", **options))
    monkeypatch.setattr(coach, "_effort", coach._effort._replace(rounds=(8, 16), most_batches=1))  # rough will do
    for seed in range(4):
        history, chance = History(Match(Rules(match="game", **options), seed)), random.Random(seed)
        while history.match.mover is not None:
            history.play(lively_action(history.match, chance))
        review = reviewed(history, 0)
        total, *parts = (Decimal(decimal(points, 1, str.format)) for _, points in review.breakdown(str.format))
        assert total == sum(parts)
        assert all(0 <= mistake.match_cost <= mistake.advice[0].match_chance <= 1 for mistake in review.mistakes)


def test_a_mistake_is_shown_below_every_starred_shot_even_where_a_point_matters_little():
    history = History(dealt("AS 3H 3D 4S 4H 4D", match="best_of_5"))
    advice = hint(history, 0)
    shown = [
        (float(match_chance_in_words(shot, decimals_for(advice), str.format)[:-1]), shot.mistake) for shot in advice
    ]
    assert max(figure for figure, mistake in shown if mistake) < min(figure for figure, mistake in shown if not mistake)
    close = [shot._replace(match_chance=0.9999 - shot.mistake / 10_000) for shot in advice]
    verdict = verdict_in_words(close[-1], close[0], decimals_for(close), speaker("ru"))
    assert verdict.endswith(": 99,99% после лучшего удара, 99,98% после вашего.")


def test_a_slim_chance_beside_a_certain_loss_is_shown_with_no_false_precision():
    shot = hint(History(dealt("AS 3H 3D 4S 4H 4D")), 0)[0]._replace(certain=False)
    miss = shot._replace(match_chance=0, cost=0.1, good=False, certain=True, starred=False, mistake=True)
    advice = [shot._replace(match_chance=0.0123), shot._replace(match_chance=1e-12), miss]
    assert [match_chance_in_words(one, decimals_for(advice), str.format) for one in advice] == ["1%", "<1%", "0%"]


@pytest.mark.parametrize(
    ("best", "other", "mistake", "shown", "verdict"),
    [
        (0.3342, 0.3338, False, ["33%", "33%"], "hardly changes"),
        (0.79, 0.76, False, ["79%", "76%"], "no clear mistake"),
        (0.3342, 0.3312, True, ["33.4%", "33.1%"], "falls from"),
        (1, 0.99999, True, ["100%", ">99%"], "falls from"),
    ],
)
def test_decimals_are_shown_only_where_a_mistake_needs_them(best, other, mistake, shown, verdict):
    star = hint(History(dealt("AS 3H 3D 4S 4H 4D")), 0)[0]._replace(match_chance=best)
    advice = [star, star._replace(match_chance=other, cost=0.1, starred=False, mistake=mistake)]
    assert [match_chance_in_words(one, decimals_for(advice), str.format) for one in advice] == shown
    assert verdict in verdict_in_words(advice[1], star, decimals_for(advice), str.format)


def test_shots_are_still_told_apart_when_the_match_is_all_but_decided():
    match = dealt(WON, open_hands=True, match="best_of_5")
    coach = Coach(match.rules)
    coach._playouts.serve_rate = 0.99
    advice = coach.hint(match.view(0)._replace(score=score_after("0" * 70, 1, **match.rules.options)), [])
    assert {(shot.chance, shot.cost, shot.mistake) for shot in advice} == {(1, 0, False), (0, 1, True)}
    assert "hardly changes" in verdict_in_words(advice[-1], advice[0], 0, str.format)


def test_luck_is_the_same_whoever_reviews_the_match(monkeypatch):
    history = History(*recorded("open-hands-finished"))
    coach = coach_for(history.match.rules)
    monkeypatch.setattr(coach, "_effort", coach._effort._replace(points=1, rounds=(10,)))
    first, second, spectators = (
        dict(reviewed(history, seat).breakdown(str.format))["The deal"] for seat in (0, 1, None)
    )
    assert first == -second == spectators
    assert 0 < abs(first) < 5


def test_one_review_shows_one_number_of_decimals():
    history = History(Match(Rules(open_hands=True, match="set"), 3))
    while (mover := history.match.mover) is not None:
        history.play(hint(history, mover)[-mover].action)
    review = reviewed(history, 1)
    needed = {decimals_for(mistake.advice) for mistake in review.mistakes}
    assert (len(needed) > 1, review.decimals) == (True, max(needed))


@pytest.fixture
def asked(monkeypatch):
    """The views that the coach is asked about."""
    views, coachs_hint = [], Coach.hint
    monkeypatch.setattr(Coach, "hint", lambda coach, view, past: views.append(view) or coachs_hint(coach, view, past))
    return views


def findings(review):
    return review.decisions, review.mistakes, review.breakdown(str.format), review.match_chances


def a_game_between(*players):
    """The second serves, and so has a choice in every point."""
    return Session.start(Record.new(Rules(match="game"), players, 3), Store().new_path())


def test_a_review_kept_up_in_play_finds_the_same_and_asks_about_each_turn_once(asked):
    session, chance = a_game_between(HUMAN, HUMAN), random.Random(0)
    reviews = Reviews(session)
    while (mover := session.match.mover) is not None:
        if len(session.steps) == 2:
            reviews.of(mover).hint(2)
        session.play(mover, lively_action(session.match, chance))
        reviews.catch_up(stopped=lambda: False)
    in_play = len(asked)
    for review in reviews.for_each_person():
        list(review.work())
    assert len(asked) - in_play <= session.steps[-1].number + 1 < in_play  # only the last point was left
    assert all(asked.count(view) == 1 for view in asked)
    assert reviews.of(1).mistakes
    assert all(findings(reviews.of(seat)) == findings(reviewed(session.history, seat)) for seat in (0, 1))


def test_a_review_that_failed_goes_on_as_if_it_had_not(monkeypatch):
    history = play_perfectly(History(Match(Rules(open_hands=True, match="game"), 1)))
    review = Review(history, 0)
    with monkeypatch.context() as patch:
        patch.setattr(Coach, "hint", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            list(review.work())
    list(review.work())
    assert findings(review) == findings(reviewed(history, 0))


def test_the_page_has_each_point_reviewed_as_it_asks_for_the_chance(asked):
    client = connect()
    state = client.get(f"api/matches/{a_game_between('champion', HUMAN).path.stem}").json()
    while state["winner"] is None:
        assert client.get(f"api/matches/{state['id']}/chance").json().keys() == {"chance", "seat"}
        assert "error" in client.get(f"api/matches/{state['id']}/review").json()
        state = move(client, state, pick=max)
    in_play = len(asked)
    assert review_of(client, state)["decisions"] == len(asked)
    assert in_play > 0
    assert len({view.score for view in asked[in_play:]}) <= 1  # only the last point was left


def test_the_terminal_reviews_while_the_person_thinks(asked, monkeypatch):
    session, chance = a_game_between("champion", HUMAN), random.Random(0)

    def think(*_):
        for _ in range(3000):
            if asked or len(session.history.points) < 3:
                break
            time.sleep(0.01)
        return lively_action(session.match, chance)

    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(Keyboard, "turn", think)
    monkeypatch.setattr(Keyboard, "yes", lambda *_: False)
    Terminal(Store(), session, "en").play()
    assert asked  # though the review was declined


def test_the_statistics_of_a_known_game():
    # Player 0 serves: an ace; a needless miss; a miss with no good card; and a win in four shots.
    decks = ["KS 3S 4S 5S 6S 7S 2H 3H 4H", "5S 3S AS 4S 6S 7S 9H", "5S 3S 4S 8S 6S 7S 9H", "5S 3S AS 4S 6S 7S 9H 3H 4H"]
    points = ["KS LL, 3H LL", "5S LL, 9H LL, 3S LL", "5S LL, 9H LL, 3S LL", "5S LL, 9H LL, AS LL, 3H LL"]
    history = History(Match(Rules(), 0, server=0, decks=decks), points)
    assert [row[1:] for row in Review(history, 0).statistics(str.format)] == [
        ("2", "2"),
        ("2/4 (50%)", "-"),
        ("-", "2/4 (50%)"),
        ("-", "-"),
        ("1", "0"),
        ("1", "0"),
        ("4", "3"),
    ]


def test_a_person_who_takes_over_a_seat_is_not_blamed_for_its_earlier_shots(command):
    command("play", "random", "--against", "random", "--match", "game", "--seed", 1, "--record", "match.json")
    review = command("play", "human", "--against", "random", "--resume", "--record", "match.json", text="y\n").out
    assert ("Review: random, then Player" in review, "Decisions" in review) == (True, False)

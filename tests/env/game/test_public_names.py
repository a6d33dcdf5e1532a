"""What the reference says of rules, scores and views, through public names alone."""

from card_tennis_env import Card, Match, Point, Rules, Score, Shot, Side


def test_card_rules_are_told_apart_from_the_match_format():
    rules = Rules(surface="grass", match="set", no_ad=True)
    assert rules.unusual == {"surface": "grass"}
    assert rules.cards_only == Rules(surface="grass")
    assert rules.options.keys() - rules.card_rules.keys() == {"match", "final_set", "no_ad"}


def test_open_hands_hide_nothing_unless_cards_are_drawn():
    each = Rules(), Rules(open_hands=True), Rules(open_hands=True, refill=True)
    assert [rules.nothing_hidden for rules in each] == [False, True, False]


def test_a_long_deuce_folds_and_keeps_its_break_point():
    score = Score(Rules(), opener=0, points=(6, 7))
    assert (score.folded().points, score.break_point, score.after(0).break_point) == ((3, 4), True, False)


def test_a_view_shows_a_forced_miss_only_to_those_who_see_the_hand():
    match = Match(Rules(hand_size=1), 0, server=0, decks=["9S 5S 3H KH"])
    match.play(match.read_shot("9S LL"))
    view = match.view(1)
    assert (view.playable, view.is_good(3), view.is_good(13)) == ((Side.LEFT,), False, True)
    assert [match.view(seat).forced_miss for seat in (0, 1, None)] == [False, True, True]

    shots = Shot(Card.parse("9S"), Side.LEFT, Side.LEFT), Shot(Card.parse("3H"), Side.LEFT, Side.RIGHT)
    assert match.play(match.read_shot("3H LR")) == Point(server=0, winner=0, reason="miss", shots=shots)

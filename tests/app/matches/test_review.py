import pytest

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.review import Review, hint
from card_tennis_app.matches.session import Session
from card_tennis_env import Match, Rules, encode_action

OWN = "4S KS AS 2H 7H KH"


def session_with(hidden, server, path, **options):
    session = Session.start(Record.new(Rules(match="point", **options), [HUMAN, "heuristic"], 0), path)
    session.match = Match(session.rules, len(hidden), server=server, decks=[f"{OWN} {hidden}"])
    return session


@pytest.mark.parametrize("options", [{}, {"refill": True}], ids=str)
def test_redealing_hidden_cards_leaves_the_hint_unchanged(tmp_path, options):
    hints = []
    for hidden in ("9D 2D 3D 4D 5D 6D", "9D AD AH AC 10C 2S"):
        session = session_with(hidden, 1, tmp_path / hidden, **options)
        session._apply(encode_action(session.rules, 0, 9, 0))
        hints.append(hint(session))
    assert hints[0] == hints[1]


@pytest.mark.parametrize("mistakes", [1, 0])
def test_a_needless_miss_is_a_mistake_and_the_best_shot_is_none(tmp_path, mistakes):
    session = session_with("9D 3H 3D 4D 5D 6D", 1, tmp_path / "match.json")
    session._apply(encode_action(session.rules, 0, 9, 0))
    best = hint(session)[0].action
    session.play(encode_action(session.rules, 0, 4, 0) if mistakes else best)
    while session.match.mover is not None:
        session.play()
    review = Review(session)
    list(review.work)
    assert (review.decisions, len(review.mistakes)) == (1, mistakes)
    total, *parts = (points for _, points in review.verdict(str.format))
    assert (total > 0, sum(parts)) == (not mistakes, pytest.approx(total))

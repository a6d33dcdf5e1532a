import numpy as np
import pytest

from card_tennis_agents import Policy, evaluate, exploit, load
from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_training import export_best_response, train_exploiter

RULES = Rules(ranks=5, hand_size=2, surface="hard", match="point")


class WeakRightHand(Policy):
    """Plays as `heuristic`, but any legal card from the right hand, which may be a needless miss."""

    def probabilities(self, observations, masks):
        careful = load("heuristic", self.rules).probabilities(observations, masks)
        from_the_right = layout(self.rules).part(observations, "shot_aims")[:, :1] > 0
        return np.where(from_the_right, masks / masks.sum(axis=1, keepdims=True), careful)


@pytest.mark.slow
def test_the_saved_bot_wins_nearly_all_of_the_figure_from_a_lopsided_agent(tmp_path):
    agent = WeakRightHand(RULES)
    saved = export_best_response(agent, RULES, tmp_path / "studied.onnx", steps=5e5).value
    played = evaluate(load(tmp_path / "studied.onnx"), agent, RULES, precision=0.004, matches=0).point_win_rate
    figure = exploit(agent, RULES).value.value
    assert 0.9 * figure < saved.low < figure
    assert played.value - 0.5 == pytest.approx(saved.value, abs=0.006)


@pytest.mark.slow
def test_a_trained_opponent_is_kept(tmp_path):
    rules = Rules(ranks=5, refill=True, match="game")
    result = train_exploiter(load("random"), rules, 1, precision=0.02, save=tmp_path / "trained.onnx")
    played = evaluate(load(tmp_path / "trained.onnx", rules), load("random"), rules, precision=0.02, matches=0)
    assert played.point_win_rate.value - 0.5 == pytest.approx(result.value.value, abs=0.01)


@pytest.mark.parametrize(
    ("rules", "file", "steps", "why"),
    [
        (Rules(mode="random"), "new.onnx", 1, "luck alone"),
        (Rules(refill=True), "new.onnx", 1, "train_exploiter"),
        (RULES, "new.onnx", 0, "steps must be"),
        (RULES, "old.onnx", 1, "would be lost"),
        (RULES.replace(open_hands=True), "old.onnx", 1, "would be lost"),
    ],
)
def test_what_cannot_be_saved_is_refused_before_any_work(rules, file, steps, why, tmp_path):
    (tmp_path / "old.onnx").write_bytes(b"a Bot")
    with pytest.raises(CardTennisError, match=why):
        export_best_response(load("random"), rules, tmp_path / file, steps)
    assert [path.read_bytes() for path in tmp_path.glob("*.onnx")] == [b"a Bot"]

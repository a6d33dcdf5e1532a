import numpy as np
import pytest
import torch

from card_tennis_agents import evaluate, load, match_odds
from card_tennis_env import BatchEnv, CardTennisError, Rules, Score, layout
from card_tennis_training import actor_critic
from card_tennis_training.network import NetworkPolicy
from card_tennis_training.recipes.config import Config
from card_tennis_training.recipes.recipe import Recipe
from card_tennis_training.run.loop import make_learner

RULES = Rules(refill=True, match="set")
SMALL = {"learner": "actor_critic", "rules": {"refill": True}, "hidden": [32], "critic_hidden": [32], "games": 64}


def learner_for(**settings):
    return make_learner(Recipe.from_config(Config(SMALL | settings)))


def replayed(learner, played):
    """The same shots in a batch with the recipe's own rules, as the steps before and after each."""
    rules = learner.recipe.rules.replace(match="set")
    batch = BatchEnv(learner.recipe.games, learner.recipe.seed, **rules.options)
    return [batch.reset(), *(batch.step(actions.numpy()) for actions in played.actions)]


@pytest.mark.parametrize("options", [{}, {"surface": "hard", "ranks": 6, "hand_size": 2}, {"open_hands": True}])
def test_the_policy_is_shown_just_what_a_player_sees(options):
    learner, shown = learner_for(rules={"refill": True, **options}), []
    learner._policy.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0].numpy()))
    steps = replayed(learner, learner.play(np.random.default_rng(0)))
    assert np.allclose(shown, [step.observation for step in steps])


def test_without_a_critic_a_target_is_the_sets_result_beyond_what_the_score_promised(monkeypatch):
    monkeypatch.setattr(actor_critic, "_RANDOM_SHARE", 0)
    learner = learner_for(games=8, rollout=300, gae_lambda=1.0, discount=1.0)
    learner._judge = lambda _, masks: (masks.log(), None, torch.zeros(masks.shape))
    played = learner.play(np.random.default_rng(0))
    steps, plan, checked = replayed(learner, played), layout(RULES), 0
    for game in range(8):
        ends = [number for number, step in enumerate(steps) if step.done[game]]
        for number, step in enumerate(steps[: max(ends, default=0)]):
            won = steps[next(end for end in ends if end > number)].rewards[game, step.player[game]] > 0
            points, games = (plan.part(step.observation[game], name) * 10 for name in ("points", "games"))
            score = Score(RULES, 0, tuple(map(round, points.tolist())), tuple(map(round, games.tolist())))
            gain = played.targets[number, game] * played.importance[number, game] / 2
            assert gain == pytest.approx(won - match_odds(score, (0.5, 0.5)), abs=1e-4)
            checked += 1
    assert checked > 1000


def test_a_shot_that_the_policy_never_plays_passes_nothing_back():
    learner = learner_for(rollout=8, gae_lambda=1.0, discount=1.0, games=512)
    # The policy always plays the first legal action.
    learner._judge = lambda _, masks: ((masks.cumsum(dim=1) * masks == 1).log(), None, torch.zeros(masks.shape))
    played = learner.play(np.random.default_rng(0))
    at_random = (played.actions != played.masks.argmax(dim=2))[1:]
    assert at_random.sum() > 30
    assert set(played.targets[:-1][at_random].tolist()) == {-1, 0}  # the shot before it either missed or did not
    assert len(played.targets[:-1][~at_random].unique()) > 3


def test_a_restored_learner_goes_on_exactly():
    learner, other = learner_for(batch_size=256), learner_for(batch_size=256)
    done, _ = learner.learn(0)
    other.restore(learner.state())
    learner.learn(done)
    other.learn(done)
    first, second = learner.state(), other.state()
    assert all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.slow
def test_a_few_rounds_teach_it_to_beat_the_heuristic():
    learner, done = learner_for(games=512, batch_size=512, steps=300_000, learning_rate=0.006, gae_lambda=0.5), 0
    while done < learner.recipe.steps:
        done, _ = learner.learn(done)
    result = evaluate(NetworkPolicy(learner.network), load("heuristic", RULES), RULES, precision=0.5, matches=200)
    assert result.match_win_rate.low > 0.7


@pytest.mark.parametrize("change", [{"rules": {}}, {"opponent": "heuristic"}])
def test_it_needs_self_play_with_refill(change):
    with pytest.raises(CardTennisError, match="needs self-play with refill"):
        learner_for(**change)

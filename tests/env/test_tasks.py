import pytest

from card_tennis_env import TASKS


def test_a_name_keeps_its_rules():
    assert {name: (rules.match, rules.unusual) for name, rules in TASKS.items()} == {
        "small": ("point", {"ties": "good", "ranks": 4, "hand_size": 2}),
        "medium": ("point", {"ties": "good", "ranks": 7, "hand_size": 2}),
        "full": ("point", {"ties": "good"}),
        "default": ("best_of_3", {}),
        "refill": ("best_of_3", {"refill": True}),
    }


def test_the_tasks_cannot_be_changed():
    with pytest.raises(TypeError):
        TASKS["small"] = TASKS["full"]

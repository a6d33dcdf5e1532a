from card_tennis_env import TASKS

DEFAULTS = {
    "mode": "classic",
    "surface": "clay",
    "match": "best_of_3",
    "final_set": "tiebreak",
    "no_ad": False,
    "ties": "miss",
    "ranks": 13,
    "hand_size": 3,
    "open_hands": False,
    "refill": False,
}


def test_a_name_keeps_its_rules():
    """Every option is spelled out, so that a change of a default fails here too."""
    one_point = DEFAULTS | {"match": "point", "ties": "good"}
    assert {name: rules.options for name, rules in TASKS.items()} == {
        "small": one_point | {"ranks": 4, "hand_size": 2},
        "medium": one_point | {"ranks": 7, "hand_size": 2},
        "full": one_point,
        "default": DEFAULTS,
        "refill": DEFAULTS | {"refill": True},
    }

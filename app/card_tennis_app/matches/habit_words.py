"""A habit in a player's words."""

from card_tennis_env.game.umpire import Say


def habit_in_words(name: str, say: Say) -> str:
    """Return a sentence with no full stop, so that how often can follow."""
    return {
        "serves_strongest": say("You serve your strongest card"),
        "serves_second_strongest": say("You serve your second strongest card"),
        "serves_weakest": say("You serve your weakest card"),
        "serves_from_left": say("You serve from the left hand"),
        "serves_from_right": say("You serve from the right hand"),
        "replies_strongest": say("You reply with your strongest good card"),
        "replies_weakest": say("You reply with your weakest good card"),
        "aims_left": say("You aim left"),
        "aims_right": say("You aim right"),
        "aims_at_shorter": say("You aim at the hand with fewer cards"),
        "aims_at_longer": say("You aim at the hand with more cards"),
        "aims_straight": say("You aim at the side that you play from"),
        "aims_across": say("You aim away from the side that you play from"),
        "slips": say("You miss with a good card in hand"),
    }[name]


def how_often(kept: int, chances: int, say: Say) -> str:
    """Return the nearest plain fraction. Only what has no exception is "every time"."""
    if kept == chances:
        return say("every time")
    fractions = {
        1 / 10: say("one time in ten"),
        1 / 5: say("one time in five"),
        1 / 3: say("one time in three"),
        2 / 5: say("two times in five"),
        1 / 2: say("half the time"),
        3 / 5: say("three times in five"),
        2 / 3: say("two times in three"),
        3 / 4: say("three times in four"),
        4 / 5: say("four times in five"),
        9 / 10: say("nine times in ten"),
        1: say("nearly every time"),
    }
    return fractions[min(fractions, key=lambda share: abs(share - kept / chances))]

"""The rules in a minute, for the options in play."""

from card_tennis_env import Rules
from card_tennis_env.game.cards import RANK_NAMES
from card_tennis_env.game.umpire import Say


def primer(rules: Rules, say: Say) -> list[str]:
    surfaces = {
        "clay": say("On clay, each card must be higher than the last."),
        "hard": say("On a hard court, each card must be lower than the last."),
        "grass": say("On grass, two replies go higher, the next two lower, and so on."),
    }
    lines = [
        say("The server plays any card. Then you take turns, and whoever cannot beat the last card loses the point."),
        surfaces[rules.surface],
        say(
            "The ace is the top card, but the {} counts as higher than the ace. Suits do not matter.",
            say(RANK_NAMES[rules.lowest]),
        ),
        say("A card of the same rank is good.") if rules.ties == "good" else say("A card of the same rank is a miss."),
    ]
    if not rules.classic:
        lines.append(say("You pick your cards from a face-down pile, so it is all luck."))
    else:
        lines.append(
            say(
                "You hold a left hand and a right hand. Aim each shot at one of your opponent's: "
                "they must answer from that hand."
            )
        )
        refill = say("You draw after every shot, and keep your hands from point to point.")
        lines.append(refill if rules.refill else say("Every point has a fresh deal."))
    return [*lines, say("Scoring is as in tennis: 15, 30, 40, game; six games take a set.")]

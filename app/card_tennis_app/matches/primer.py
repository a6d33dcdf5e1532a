"""The rules in a minute, for the options in play."""

from card_tennis_env import Rules
from card_tennis_env.game.cards import RANK_NAMES
from card_tennis_env.game.rules import MAX_RANKS
from card_tennis_env.game.umpire import Say


def rules_in_a_minute(rules: Rules, say: Say) -> list[str]:
    return [*_cards(rules, say), *_hands(rules, say), *_scoring(rules, say)]


def _cards(rules: Rules, say: Say) -> list[str]:
    surfaces = {
        "clay": say("On clay, each card must be higher than the last."),
        "hard": say("On a hard court, each card must be lower than the last."),
        "grass": say("On grass, two replies go higher, the next two lower, and so on."),
    }
    lowest = say(RANK_NAMES[rules.lowest])
    small_deck = say("The deck is small: it has only the ranks from {} to the ace.", lowest)
    return [
        *([small_deck] if rules.ranks < MAX_RANKS else []),
        say("The server plays any card. Then you take turns, and whoever cannot beat the last card loses the point."),
        surfaces[rules.surface],
        say("The ace is the top card, but the {} counts as higher than the ace. Suits do not matter.", lowest),
        say("A card of the same rank is good.") if rules.ties == "good" else say("A card of the same rank is a miss."),
    ]


def _hands(rules: Rules, say: Say) -> list[str]:
    if not rules.classic:
        return [say("You pick your cards from a face-down pile, so it is all luck. An empty pile loses the point.")]
    lines = [
        say("You hold a left hand and a right hand. Aim each shot at one of your opponent's: they answer from it."),
        say("A good shot aimed at an empty hand wins the point at once."),
    ]
    if rules.open_hands:
        lines.append(say("All four hands lie face up."))
    if rules.refill:
        return [*lines, say("You draw after every shot, and keep your hands from point to point.")]
    return [*lines, say("Every point has a fresh deal.")]


def _scoring(rules: Rules, say: Say) -> list[str]:
    if rules.match == "point":
        return [say("One point decides the match.")]
    if rules.match == "tiebreak":
        return [
            say("The match is one tiebreak: the first to 7 points wins, two points clear."),
            say("The serve changes after the first point, and then after every two."),
        ]
    lines = [say("A game is scored as in tennis: 15, 30, 40, game.")]
    if rules.no_ad:
        lines.append(say("40-40 is deuce, and the next point takes the game."))
    else:
        lines.append(say("40-40 is deuce: from there it takes two points in a row."))
    if rules.match == "game":
        return [*lines, say("One game decides the match.")]
    return [*lines, say("The serve changes every game. Six games take a set, two games clear."), *_sets(rules, say)]


def _sets(rules: Rules, say: Say) -> list[str]:
    at_six_all = {
        "tiebreak": say("a tiebreak to 7 points"),
        "tiebreak_10": say("a tiebreak to 10 points"),
        "advantage": say("play until someone is two games clear"),
    }
    if rules.match == "set":
        return [say("At 6-6: {}.", at_six_all[rules.final_set]), say("One set decides the match.")]
    lines = [say("At 6-6: {}.", at_six_all["tiebreak"])]
    if rules.final_set != "tiebreak":
        lines.append(say("At 6-6 in the final set: {}.", at_six_all[rules.final_set]))
    return [*lines, say("The first to win {} sets takes the match.", 2 if rules.match == "best_of_3" else 3)]

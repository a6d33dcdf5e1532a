"""Test positions for those who play a Bot from another language. docs/bots.md describes the file."""

import json
from typing import Any

import numpy as np

from card_tennis_env import Match, View, layout, observe

from .players.bot import Bot

FORMAT_VERSION = 1
_POSITIONS, _EVERY = 40, 7


def sample_positions(bot: Bot) -> bytes:
    positions, match, plan = [], Match(bot.rules, 0), layout(bot.rules)
    bot.reset(0)
    for shot in range(_POSITIONS * _EVERY):
        match = Match(bot.rules, shot) if match.mover is None else match
        view = match.view(match.mover)
        observation = observe(view)
        if shot % _EVERY == 0:
            vector, mask = observation["observation"], observation["action_mask"]
            arrays = {
                "observation": vector,
                "action_mask": mask,
                "probabilities": bot.probabilities(vector[None], mask[None])[0],
            }
            numbers = {name: np.round(array.astype(float), 7).tolist() for name, array in arrays.items()}
            positions.append({"position": _described(view, view.seat or 0), **numbers})
        match.play(bot.act(observation))
    pieces = [{"start": plan.start[name], **piece._asdict()} for name, piece in plan.pieces.items()]
    content = {"version": FORMAT_VERSION, "rules": bot.rules.card_rules, "layout": pieces, "positions": positions}
    return json.dumps(content).encode()


def _described(view: View, seat: int) -> dict[str, Any]:
    """Whatever comes in pairs has the mover first."""
    score, seats = view.score.folded(), (seat, 1 - seat)
    return {
        "hands": [[[card and str(card) for card in hand] for hand in view.hands[one]] for one in seats if view.hands],
        "piles": [list(view.piles[one]) for one in seats if view.piles],
        "shots": [{"card": str(card), "hand": hand, "aim": aim} for card, hand, aim in view.shots],
        "discards": list(map(str, view.discards)),
        "last_cards": [
            [
                last
                and {"card": str(last.card), "missed": last.missed and str(last.missed), "direction": last.direction}
                for last in view.last_cards[one]
            ]
            for one in seats
            if view.last_cards
        ],
        "serving": score.server == seat,
        "tiebreak": score.tiebreak,
        **{name: [getattr(score, name)[one] for one in seats] for name in ("points", "games", "sets")},
    }

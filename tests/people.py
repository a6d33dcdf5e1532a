"""People with a habit, and the matches that they leave."""

from card_tennis_agents import load
from card_tennis_agents.habits.model import Habitual
from card_tennis_app.matches import opening
from card_tennis_app.matches.store import Store
from card_tennis_env import observe

LEFTY = {"aims_left": 1}


def play_on(session, style, until=lambda session: False):
    """The person's shots follow from the position alone, so a match that is opened again gets the same."""
    base = "heuristic" if session.rules.refill else "champion"  # the model of a player has no place for shedding a card
    person = Habitual(load(base, session.rules), style)
    while session.match.mover is not None and not until(session):
        if session.match.mover == session.owner:
            person.reset(len(session.steps))
            session.play(session.owner, person.act(observe(session.view(session.owner))))
        else:
            session.let_agent_play()
    return session


def played(rules, named, style, seed=0, until=lambda session: False):
    return play_on(opening.start(Store(), rules, named, seed, None), style, until)

"""adapt: a face on the function of that name in `card_tennis_agents`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from ..console import progress
from .options import AGENT, Json, Seed


def adapt(
    agent: Annotated[str, Argument(help=f"{AGENT}.")],
    held_out: Annotated[bool, Option(help="Also meet the held-out half. Leave it out while you tune.")] = True,
    matches: Annotated[int, Option(min=16, max=10**6, help="Against each player of the population.")] = 1024,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Score how well an agent learns its opponents' habits, on clay with ties=good."""
    import card_tennis_agents as agents
    from card_tennis_agents.habits.opponents import RULES

    from ..reports import adaptation

    with redirect_stdout(sys.stderr), progress("Playing") as update:  # a user's agent may print
        player = agents.load(agent, RULES, seed)
        result = agents.adapt(player, held_out=held_out, matches=matches, seed=seed, on_progress=update)
    adaptation.report(result, agent, RULES).show(json)

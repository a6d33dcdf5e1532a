"""How strong an agent is, by play: against another, against many, and against players with habits."""

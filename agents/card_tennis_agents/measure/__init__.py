"""How strong an agent is: against another, against many, and against its best response."""

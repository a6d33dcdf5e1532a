"""Importing this module registers the game with OpenSpiel, as `card_tennis`."""

from .faces.openspiel import CardTennisGame, CardTennisState

__all__ = ["CardTennisGame", "CardTennisState"]

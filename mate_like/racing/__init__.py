"""Races between agents on the racetrack."""

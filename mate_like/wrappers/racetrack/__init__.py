"""Wrappers for the racetrack."""

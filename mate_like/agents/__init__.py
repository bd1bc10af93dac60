"""Agents, and the ways that a seat runs a team of them. Knows no game."""

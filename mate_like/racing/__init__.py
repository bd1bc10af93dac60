"""Races between agents, on the public names."""

"""The tracking game's agents."""

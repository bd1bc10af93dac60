"""Wrappers for the tracking game."""

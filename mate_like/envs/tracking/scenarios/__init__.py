"""Scenarios: their keys, the presets, and new ones of any size."""

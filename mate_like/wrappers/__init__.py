"""Wrappers. Those for one game are in a folder named after it."""

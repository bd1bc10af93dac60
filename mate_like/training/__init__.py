"""Learners, runs and populations. They reach games only through the public names."""

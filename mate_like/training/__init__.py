"""Learners, runs and populations. They stand on the public names alone."""

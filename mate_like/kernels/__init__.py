"""Compiling, vector instructions, threads, randomness and geometry."""

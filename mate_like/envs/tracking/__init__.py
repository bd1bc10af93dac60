"""Cameras against targets: the game of MATE (Pan et al., NeurIPS 2022)."""

"""The rules of the game, as kernels."""

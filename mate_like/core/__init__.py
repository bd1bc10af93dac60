"""The `Simulator` contract and the environment on top of it. Knows no game."""

"""The rules that ship with the game. Each uses only what a user's rule can."""

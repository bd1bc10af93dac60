"""Trains cameras with stock PPO, and saves them as an agent. The recipe is in training.py."""

from training import main

if __name__ == "__main__":
    main("camera")

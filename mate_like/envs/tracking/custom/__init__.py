"""Rules that users add to the game: their base class, what they see, and how they are run."""

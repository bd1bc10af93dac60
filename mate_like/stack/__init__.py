"""The base environment, the bases of wrappers, messages, and showing frames to the user."""

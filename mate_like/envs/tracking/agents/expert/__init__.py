"""The best agents that we know: cameras that plan ahead, and a league's targets."""

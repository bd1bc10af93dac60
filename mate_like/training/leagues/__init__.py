"""Policy-space response oracles: both teams keep training best responses to each other."""

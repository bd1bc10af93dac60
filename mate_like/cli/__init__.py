"""The `mate-like` command."""

"""The expert agents, which plan ahead."""

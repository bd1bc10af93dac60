"""Trained networks behind one interface: live models, their frozen copies, and their files."""

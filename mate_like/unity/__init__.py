"""Both ends of the Unity ML-Agents protocol, and its demonstration files."""

from mate_like.unity.demos import Demo, load_demo

__all__ = ["Demo", "load_demo"]

"""Motion on one canonical body: reading it, measuring it and describing it. Nothing here needs torch."""

from mocaption.motion.motion import Motion

__all__ = ["Motion"]

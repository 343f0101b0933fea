"""Finding the canonical body in any rig: which joint is which, and where the missing ones would be."""

"""How one caption is chosen among those that were written and retrieved."""

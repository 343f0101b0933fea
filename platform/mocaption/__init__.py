"""Turn 3D human motion into words."""

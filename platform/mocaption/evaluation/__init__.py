"""Caption metrics and scoring protocols."""

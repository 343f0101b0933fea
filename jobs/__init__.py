"""What runs on Ray or from a terminal."""

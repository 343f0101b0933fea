"""What a caption says, and whether it may be said of a measured motion. Free of torch."""

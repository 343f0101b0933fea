"""Examples, losses and the training step, free of any cluster."""

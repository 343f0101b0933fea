"""Training on Ray Train and DeepSpeed. `driver.train` is the way in."""

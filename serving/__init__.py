"""The pipeline as Ray Serve deployments."""

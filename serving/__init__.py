"""The HTTP service: a gateway, which leads each request through a model's stages on Ray Serve."""

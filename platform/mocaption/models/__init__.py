"""Networks. They know nothing of Ray, DeepSpeed or Qdrant."""

"""From source data to a center, and from a center and target data to a model."""

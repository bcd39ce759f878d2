"""From a center and a few data to a model, and the questions that it answers. It never imports `source`."""

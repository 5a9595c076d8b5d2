"""Training: one loop for every model. Only `tasks` and `reader` import TensorFlow."""

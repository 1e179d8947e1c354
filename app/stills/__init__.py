"""One moment of a meal: a still with depth, or a photo."""

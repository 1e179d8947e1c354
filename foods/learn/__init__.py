"""New foods, learned from photos with noisy tags."""

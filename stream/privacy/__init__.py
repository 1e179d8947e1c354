"""What may be saved of a frame."""

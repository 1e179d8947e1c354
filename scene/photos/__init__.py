"""Where a photo was taken from, told by a thing of known size in it."""

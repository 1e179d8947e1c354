"""A dish seen from above, as layers of square cells."""

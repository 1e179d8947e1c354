"""A food's shape from its outline in one photo or two."""

"""The unseen side of each food: a closed shape, its volume and an interval."""
